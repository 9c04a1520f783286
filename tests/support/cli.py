"""Runners for the `agentkit` CLI, in-process or as a subprocess."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from agentkit.cli.main import cli

CLI_EXECUTABLE = str(Path(sys.executable).with_name("agentkit"))


@dataclass
class CliResult:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def run_cli(*arguments, stdin=""):
    result = CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False)
    return CliResult(result.exit_code, result.stdout, result.stderr)


def run_cli_subprocess(*arguments, stdin="", **options):
    process = subprocess.run(
        [CLI_EXECUTABLE, *arguments],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    return CliResult(process.returncode, process.stdout, process.stderr)

"""Tests of the slash commands that plugins add to the REPL."""

import os
import sys

import pytest

from support.cli import run_cli_subprocess
from support.terminal import PseudoTerminal
from support.workspace_files import write_file

PLUGIN_SOURCE = """
from agentkit.plugins import Command, Plugin

PLUGIN = Plugin(slash_commands={
    "/echo-text": Command("echo_handlers:echo_text", "Print the argument.", "[TEXT]"),
    "/panel": Command("echo_handlers:render_panel", "Print a panel."),
    "/silent": Command("echo_handlers:return_none", "Print no output."),
    "/verbose": Command("echo_handlers:echo_text", "Replaced summary."),
})
"""
HANDLER_SOURCE = """
from rich.panel import Panel

def echo_text(ctx, argument):
    return f"[bold]{argument}[/bold] in {ctx.workspace.name}\\x1b[2J"

def render_panel(ctx, argument):
    return Panel.fit("inside")

def return_none(ctx, argument):
    return None
"""


@pytest.fixture
def plugin_path(endpoint, tmp_path):
    """Return a PYTHONPATH that contains an installed plugin."""
    directory = tmp_path / "site"
    write_file(directory / "echo_plugin.py", PLUGIN_SOURCE)
    write_file(directory / "echo_handlers.py", HANDLER_SOURCE)
    write_file(directory / "echo-1.dist-info/METADATA", "Name: echo\nVersion: 1\n")
    write_file(
        directory / "echo-1.dist-info/entry_points.txt",
        "[agentkit.plugins]\necho = echo_plugin:PLUGIN\n",
    )
    return os.pathsep.join(filter(None, [str(directory), os.environ.get("PYTHONPATH")]))


def test_plugin_commands_print_output_and_keep_builtins(plugin_path, workspace, endpoint):
    endpoint.queue_responses("It is.")
    cli_result = run_cli_subprocess(
        stdin="/echo-text a b\n/panel\n/silent\n/verbose\n/help\n/etc/hosts is a file\n",
        env=os.environ | {"PYTHONPATH": plugin_path},
    )
    output = cli_result.stdout
    assert (cli_result.exit_code, cli_result.stderr) == (0, "")
    assert f"[bold]a b[/bold] in {workspace.name}" in output and "\x1b" not in output
    assert "│ inside │" in output and "None" not in output.partition("Verbose is on.")[0]
    assert "/echo-text [TEXT]" in output and "Print the argument." in output
    assert "Verbose is on." in output and "Replaced summary." not in output
    assert endpoint.requests[-1]["messages"][-1]["content"].startswith("/etc/hosts is a file")


@pytest.mark.skipif(sys.platform == "win32", reason="Requires a pseudo-terminal.")
def test_plugin_command_is_completed_and_loaded_after_first_prompt(
    plugin_path, tmp_path, monkeypatch
):
    write_file(tmp_path / "site/echo_plugin.py", f"print('plugin loaded')\n{PLUGIN_SOURCE}")
    monkeypatch.setenv("PYTHONPATH", plugin_path)
    terminal = PseudoTerminal()
    try:
        terminal.wait_for_prompt()
        terminal.child.send("/echo")
        terminal.wait_for_text("Print the argument.")
        terminal.wait_until(lambda: "plugin loaded" in terminal.raw_output)
        assert "> " in terminal.raw_output.partition("plugin loaded")[0]
    finally:
        terminal.child.close(force=True)

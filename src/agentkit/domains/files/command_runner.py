"""Execution of allow-listed programs without a shell, with a timeout and filtered environment."""

import atexit
import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from agentkit.errors import AgentkitError
from agentkit.settings import SettingsSection
from agentkit.workspace.os_errors import translate_os_errors

MAX_OUTPUT_BYTES = 60_000
# An allow-list, because any other environment variable may contain a secret.
_INHERITED_VARIABLES = re.compile(
    r"PATH|HOME|USER|LOGNAME|LANG|LC_(ALL|CTYPE|COLLATE|MESSAGES|NUMERIC|TIME)|TZ|TMPDIR"
    r"|VIRTUAL_ENV|SYSTEMROOT|PATHEXT|TEMP|USERPROFILE"
)
# Reads a process group ID, and kills that group at end of input. The kernel closes the pipe when
# agentkit exits for any reason, including SIGKILL, which no signal handler could intercept.
_WATCHDOG_SCRIPT = 'read group_id || exit; read _; kill -s KILL -- "-$group_id"'


class CommandsConfig(SettingsSection):
    allow: list[str] = Field(
        default=[],
        description="Programs that `run_command` may start. "
        '"git status" allows only that subcommand.',
    )
    timeout: float = Field(
        default=60,
        gt=0,
        le=3600,
        description="Seconds before a command and its child processes are killed.",
    )
    env: list[str] = Field(
        default=[],
        description="Environment variables to pass, in addition to basics such as PATH, HOME "
        "and the locale.",
    )


@dataclass(frozen=True)
class CommandResult:
    command: str
    exit_code: int
    output: str


def resolve_argv(command: str, config: CommandsConfig, working_directory: Path) -> list[str]:
    """Parse `command` and return its argument vector, with the program as an absolute path.

    Raises:
        AgentkitError: If `command` is malformed, is not in `config.allow`, contains a shell
            operator or names a program that is not installed.
    """
    try:
        argv = shlex.split(command)
        allowed_prefixes = [shlex.split(entry) for entry in config.allow if entry.strip()]
    except ValueError as error:
        raise AgentkitError(f"Cannot parse command: {error}. Check its quotes.") from error
    if not argv or "\0" in command:
        raise AgentkitError("command is empty or contains NUL. Pass one such as: git status")
    if not any(argv[: len(entry)] == entry for entry in allowed_prefixes):
        allow_list_hint = (
            f"Allowed: {', '.join(config.allow)}" if allowed_prefixes else "It is empty"
        )
        raise AgentkitError(
            f"{shlex.join(argv)[:200]} is not on the allow-list. {allow_list_hint}. Only the user"
            " can add "
            f'to it, in agentkit.toml: [commands] allow = ["{argv[0]}"]'
        )
    unquoted_text = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "", command.strip())
    if operator_match := re.search(r"[|&;<>`\n]+|\$\(", unquoted_text):
        raise AgentkitError(
            f"Commands run without a shell, so {operator_match[0]!r} is not supported. "
            "Run one program per call, or quote the operator to pass it as an argument."
        )
    # A relative entry in PATH would let a workspace file shadow an allowed program.
    search_path = os.pathsep.join(
        entry for entry in os.get_exec_path() if Path(entry).is_absolute()
    )
    program = shutil.which(
        working_directory / argv[0] if "/" in argv[0] else argv[0], path=search_path
    )
    if not program:
        raise AgentkitError(f"Program {argv[0]} was not found. Install it, or fix PATH.")
    return [str(program), *argv[1:]]


def execute_command(
    command: str, config: CommandsConfig, working_directory: Path, environ: Mapping[str, str]
) -> CommandResult:
    """Run `command` in `working_directory` and capture its combined stdout and stderr.

    Raises:
        AgentkitError: If `resolve_argv` rejects `command`, or it exceeds `config.timeout` seconds.
    """
    argv = resolve_argv(command, config, working_directory)
    inherited_variables = {
        name: value
        for name, value in environ.items()
        if _INHERITED_VARIABLES.fullmatch(name) or name in config.env
    }
    output = _HeadTailBuffer()
    with (
        translate_os_errors(f"start {argv[0]}"),
        _start_process_group(
            argv, working_directory, {"TERM": "dumb", "NO_COLOR": "1"} | inherited_variables
        ) as process,
    ):
        reader_thread = threading.Thread(target=output.read_output, args=(process,), daemon=True)
        reader_thread.start()
        try:
            exit_code = process.wait(config.timeout)
        except subprocess.TimeoutExpired:
            exit_code = None
    # A child outside the process group may keep the pipe open indefinitely.
    reader_thread.join(1)
    if exit_code is None:
        raise AgentkitError(
            f"{command} timed out after {config.timeout:g} s and was killed, so its effects may "
            f"be partial. Increase timeout in [commands]. Last output: {str(output)[-2000:]}"
        )
    return CommandResult(command, exit_code, str(output))


@contextmanager
def _start_process_group(
    argv: list[str], working_directory: Path, environ: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """Start `argv` in a process group that is killed when the block or this process ends."""
    with ExitStack() as stack:
        watchdog = None
        if os.name == "posix":
            # Its own session keeps it running when the terminal signals agentkit's group.
            watchdog = stack.enter_context(
                subprocess.Popen(  # noqa: S603 - a constant script
                    ["/bin/sh", "-c", _WATCHDOG_SCRIPT],
                    env={},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    start_new_session=True,
                )
            )
            stack.callback(watchdog.kill)
        process = subprocess.Popen(  # noqa: S603 - allowed by the user, and approved
            argv,
            cwd=working_directory,
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )

        def kill_process_group() -> None:
            with suppress(ProcessLookupError, PermissionError):
                if hasattr(os, "killpg"):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()

        stack.callback(process.wait)
        stack.callback(kill_process_group)
        stack.callback(atexit.unregister, atexit.register(kill_process_group))
        if watchdog and watchdog.stdin:
            watchdog.stdin.write(b"%d\n" % process.pid)
        yield process


class _HeadTailBuffer:
    """Bounded buffer that retains the first and last bytes of a stream."""

    def __init__(self) -> None:
        self.buffer = bytearray()
        self.dropped_byte_count = 0

    def read_output(self, process: subprocess.Popen[bytes]) -> None:
        while process.stdout and (block := process.stdout.read(65536)):
            self.buffer += block
            if (excess_byte_count := len(self.buffer) - MAX_OUTPUT_BYTES) > 0:
                del self.buffer[MAX_OUTPUT_BYTES // 2 : MAX_OUTPUT_BYTES // 2 + excess_byte_count]
                self.dropped_byte_count += excess_byte_count

    def __str__(self) -> str:
        omission_marker = (
            f"\n… {self.dropped_byte_count:,} bytes left out …\n".encode()
            if self.dropped_byte_count
            else b""
        )
        head_size = MAX_OUTPUT_BYTES // 2
        return (self.buffer[:head_size] + omission_marker + self.buffer[head_size:]).decode(
            errors="replace"
        )

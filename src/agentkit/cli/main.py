"""Entry point of the `agentkit` command, with lazily imported subcommands."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from agentkit import __version__
from agentkit.cli import options
from agentkit.cli.terminal import (
    ExitCode,
    format_error,
    print_json,
    print_stderr,
)
from agentkit.gc_tuning import defer_collection, skip_final_collection
from agentkit.plugins import merge_plugin_field, resolve_reference

# Command name: (module, summary). Summaries are declared here so that `--help` imports no module.
COMMANDS = {
    "ask": ("turns", "Send one message and print the answer."),
    "call": ("turns", "Run one tool without a model."),
    "resume": ("turns", "Resume a turn that was interrupted or needs approval."),
    "undo": ("undo", "Revert the last turn's changes."),
    "history": ("history", "List conversations, or show one."),
    "trace": ("history", "Show a turn's call tree with durations."),
    "usage": ("usage", "Show tokens and cost by day, model and tool."),
    "tools": ("tools", "List the tools, or generate a new one."),
    "record": ("scripts", "Save a conversation as a test script."),
    "replay": ("scripts", "Run conversation scripts as tests, without a model."),
    "eval": ("scripts", "Score a real model on conversation scripts."),
    "serve": ("serve", "Serve the HTTP API, and run background tasks."),
    "worker": ("serve", "Run background tasks."),
    "task": ("tasks", "Submit, list, approve and cancel background tasks."),
    "token": ("tokens", "Create, list and revoke a server's tokens."),
    "mcp": ("mcp", "Serve the tools over MCP."),
    "model": ("model", "Show, stop or download the embedded model."),
    "trust": ("trust", "Enable this workspace's settings, tools and prompts."),
    "doctor": ("doctor", "Check the settings, database, tools and model."),
}


def _get_command_summaries() -> dict[str, str]:
    """Return the summary of each command by name: the core's first, then the plugins'."""
    summaries = {name: summary for name, (_, summary) in COMMANDS.items()}
    for name, command in merge_plugin_field("commands").items():
        summaries.setdefault(name, command.summary)
    return summaries


class LazyCommandGroup(click.Group):
    """Click group that imports subcommands on demand and maps exceptions to exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_get_command_summaries())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            plugin_command = merge_plugin_field("commands").get(cmd_name)
            return resolve_reference(plugin_command.target) if plugin_command else None
        module = import_module(f"agentkit.cli.commands.{COMMANDS[cmd_name][0]}")
        return next(
            command
            for command in vars(module).values()
            if isinstance(command, click.Command) and command.name == cmd_name
        )

    def get_help(self, ctx: click.Context) -> str:
        # Click would import shutil for the width, which is a tenth of the time of `--help`.
        column_count = 0
        with suppress(OSError):
            column_count = os.get_terminal_size().columns
        ctx.terminal_width = max(min(column_count or 80, 80) - 2, 50)
        return super().get_help(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_get_command_summaries().items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, BrokenPipeError:
            raise
        except KeyboardInterrupt, click.Abort:
            message, exit_code = "Interrupted.", ExitCode.INTERRUPTED
        except Exception as error:
            if os.environ.get("AGENTKIT_DEBUG"):
                raise
            message, exit_code = format_error(error), ExitCode.ERROR
        if ctx.meta.get("json"):
            print_json({"status": "error", **_build_error_fields(ctx.invoked_subcommand, message)})
        print_stderr(message)
        sys.exit(exit_code)


def _build_error_fields(command_name: str | None, message: str) -> dict[str, Any]:
    """Return the JSON fields for the error `message`, in the output schema of `command_name`."""
    if command_name == "call":
        return {"tool": None, "args": {}, "result": None, "message": message}
    usage = {"model_calls": 0, "input_tokens": 0, "output_tokens": 0}
    turn_fields: dict[str, Any] = {"conversation": None, "calls": [], "usage": usage}
    return {
        "output": message,
        "message": message,
        **(turn_fields if command_name in ("ask", "resume") else {}),
    }


@click.group(
    cls=LazyCommandGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@options.conversation_options
@options.agent_options
@options.approval_options
@options.server_option
@click.version_option(__version__, message="agentkit %(version)s", help="Show the version.")
@click.pass_context
def cli(ctx: click.Context, /, **option_values: Any) -> None:
    """Chat with an assistant that handles files, meeting rooms and service scaling.

    Without a command, start the REPL.
    """
    if ctx.invoked_subcommand is None:
        from agentkit.cli.repl.loop import run_repl

        run_repl(options.Flags(**option_values))
    elif any(option_values.values()):
        raise click.UsageError(
            f"Options must follow the command: agentkit {ctx.invoked_subcommand} [OPTIONS]"
        )


def _configure_standard_streams() -> None:
    """Replace a closed stdin or stderr with the null device, and exit if stdout is closed."""
    if sys.stdout is None:
        sys.exit("Cannot print the result: stdout is closed. To discard it, use >/dev/null.")
    for name, mode in (("stdin", "r"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8"))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _discard_unwritable_output() -> None:
    """Prevent the interpreter from reporting a failed write to stdout again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except ValueError:
        # The MCP transport closes the stream.
        return


def main() -> None:
    defer_collection()
    _configure_standard_streams()
    try:
        cli(prog_name="agentkit")
    except OSError as error:
        # Commands report their own errors, so this is a failed write of help or of a JSON error.
        sys.exit(format_error(error))
    finally:
        _discard_unwritable_output()
        skip_final_collection()

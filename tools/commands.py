"""Running a program from the user's allow-list."""

import os
import shlex
from typing import TYPE_CHECKING, Any

from agentkit import Preview, View, context, tool

if TYPE_CHECKING:
    from agentkit.domains.files.command_runner import CommandResult


def preview_command(command: str) -> Preview:
    from agentkit.domains.files.command_runner import CommandsConfig, resolve_argv
    from agentkit.domains.files.command_scope import get_command_scope

    ctx = context()
    argv = resolve_argv(
        command, ctx.settings.get_section("commands", CommandsConfig), ctx.workspace
    )
    scope = get_command_scope(shlex.split(command))
    return Preview(f"Run {shlex.join(argv)}", state=argv[0], consent="allow", scope=scope)


def render_command_result(result: CommandResult) -> View:
    status_text = f"failed with exit code {result.exit_code}" if result.exit_code else "succeeded"
    suffix = ":" if result.output else ", with no output."
    return View(f"{result.command} {status_text}{suffix}", body=result.output)


@tool(
    external=True,
    preview=preview_command,
    show=render_command_result,
    timeout=3610,
    rerun=True,
    examples={"Run git status": {"command": "git status"}, "Execute ls -l": {"command": "ls -l"}},
)
def run_command(command: str) -> Any:
    """Run a program on the user's allow-list, without a shell: no pipes or redirects."""
    from agentkit.domains.files.command_runner import CommandsConfig, execute_command

    ctx = context()
    return execute_command(
        command, ctx.settings.get_section("commands", CommandsConfig), ctx.workspace, os.environ
    )

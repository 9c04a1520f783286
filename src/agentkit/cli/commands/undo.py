"""The `undo` command, which previews and reverts the last turn's changes."""

import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agentkit.cli import options
from agentkit.cli.clients import create_client
from agentkit.cli.clients.protocol import Client, UndoPlan
from agentkit.cli.terminal import (
    ExitCode,
    is_interactive_terminal,
    print_json,
    print_stderr,
    print_stdout,
)
from agentkit.errors import AgentkitError

if TYPE_CHECKING:
    from agentkit.store.events import ChangePreviewEvent


@click.command("undo")
@click.option(
    "--only",
    "selected_numbers",
    type=click.IntRange(1),
    multiple=True,
    metavar="N",
    help="Revert only change N of the list. Repeatable.",
)
@click.option(
    "--skip",
    "skip_count",
    type=click.IntRange(0, 1_000_000),
    default=0,
    metavar="N",
    help="Leave the last N turns applied, and revert the one before.",
)
@click.option(
    "--from",
    "previous_workspace",
    type=click.Path(resolve_path=True, path_type=Path),
    metavar="DIR",
    help="The path of this workspace before it was renamed.",
)
@options.conversation_name_option
@options.tools_option
@options.approval_options
@options.server_option
@options.json_option
def undo_last_turn(
    selected_numbers: Sequence[int],
    skip_count: int,
    previous_workspace: Path | None,
    **option_values: Any,
) -> None:
    """Revert the changes of your last turn that made any in this workspace: all or none."""
    from agentkit.cli.line_renderer import LineRenderer

    flags = options.Flags(**option_values)
    client = create_client(flags, LineRenderer(verbose=False, quiet=True))

    def confirm_changes(changes: Sequence[ChangePreviewEvent]) -> bool:
        return _is_approved_by_flags(changes, flags) or (
            is_interactive_terminal(flags.as_json) and click.confirm("Undo?", err=True)
        )

    report = _confirm_and_revert(
        client.preview_undo(flags.conversation, skip_count, previous_workspace),
        confirm_changes,
        print_stderr,
        selected_numbers=selected_numbers,
        skip_count=skip_count,
        is_interactive=is_interactive_terminal(flags.as_json),
    )
    if flags.as_json:
        print_json(report)
    else:
        print_stdout(report["output"])
    sys.exit(
        {"done": ExitCode.DONE, "error": ExitCode.ERROR}.get(
            report["status"], ExitCode.NOT_APPROVED
        )
    )


def run_repl_undo(client: Client, conversation_name: str | None, argument_text: str) -> None:
    """Run `/undo`, whose `argument_text` may contain the options `--only` and `--skip`."""
    parameters = [
        parameter
        for parameter in undo_last_turn.params
        if parameter.name in ("selected_numbers", "skip_count")
    ]
    command = click.Command("/undo", params=parameters, add_help_option=False)
    try:
        option_values = command.make_context("/undo", argument_text.split()).params
    except click.UsageError as error:
        raise AgentkitError(
            f"{error.format_message()} /undo takes --only N and --skip N."
        ) from None

    def confirm_changes(changes: Sequence[ChangePreviewEvent]) -> bool:
        try:
            return (
                click.confirm("Undo?", default=True)
                if is_interactive_terminal()
                else _is_approved_by_flags(changes, client.flags)
            )
        except click.Abort:
            return False

    report = _confirm_and_revert(
        client.preview_undo(conversation_name, option_values["skip_count"]),
        confirm_changes,
        print_stdout,
        is_interactive=is_interactive_terminal(),
        **option_values,
    )
    print_stdout(report["output"])


def _is_approved_by_flags(changes: Sequence[ChangePreviewEvent], flags: options.Flags) -> bool:
    """Return whether `flags` approve undoing `changes`, which needs the original consent level."""
    from agentkit.toolkit.approval import ApprovalPolicy

    approvals = ApprovalPolicy(auto_approve=flags.yes, allowed_tools=flags.allow)
    return all(
        approvals.is_preapproved(change) or (flags.yes and not change.undoable)
        for change in changes
    )


def _confirm_and_revert(
    plan: UndoPlan,
    confirm_changes: Callable[[Sequence[ChangePreviewEvent]], bool],
    print_line: Callable[[str], None],
    *,
    selected_numbers: Sequence[int],
    skip_count: int,
    is_interactive: bool,
) -> dict[str, Any]:
    """Preview `plan`, revert it if `confirm_changes` returns true, and return the JSON report."""
    if not plan.changes:
        return {"status": "done", "output": _format_empty_plan(plan), "changes": []}
    if max(selected_numbers, default=0) > len(plan.changes):
        raise AgentkitError(
            f"--only {max(selected_numbers)} exceeds the turn's change count, {len(plan.changes)}."
        )
    changes = []
    print_line("To undo, newest first:")
    for number, change in enumerate(plan.changes, 1):
        if not selected_numbers or number in selected_numbers:
            changes.append(change)
            label = f"{number}. " if len(plan.changes) > 1 else ""
            suffix = "" if change.undoable else " (cannot be undone)"
            print_line(f"  {label}{change.preview}{suffix}")
    change_summaries = [
        {"tool": change.tool, "args": change.args, "preview": change.preview} for change in changes
    ]
    if not confirm_changes(changes):
        hint = "" if is_interactive else f" {_format_approval_hint(changes)}"
        output = f"Nothing was undone.{hint}"
        return {"status": "needs_approval", "output": output, "changes": change_summaries}
    results = plan.revert_changes([change.id for change in changes])
    output_lines = [result.message for result in results]
    if any(
        change.undoable and not result.undone
        for change, result in zip(changes, results, strict=True)
    ):
        output_lines.append(
            ("" if any(result.undone for result in results) else "Nothing was undone. ")
            + "Resolve the conflict and undo again, "
            + ("select changes with --only N, " if len(plan.changes) > 1 else "")
            + f"or go to the previous turn with --skip {skip_count + 1}."
        )
    return {
        "status": "done" if all(result.undone for result in results) else "error",
        "output": "\n".join(output_lines),
        "changes": [
            summary | {"undone": result.undone, "message": result.message}
            for summary, result in zip(change_summaries, results, strict=True)
        ],
    }


def _format_empty_plan(plan: UndoPlan) -> str:
    lines = [f"Nothing to undo from the last {plan.retention_days} days."]
    for workspace in plan.other_workspaces:
        location_hint = "; undo them there" if workspace.is_dir() else ", which no longer exists"
        lines.append(
            f"There are changes in {workspace}{location_hint}. If it was renamed to this "
            f"directory, run: agentkit undo --from {shlex.quote(str(workspace))}"
        )
    return "\n".join(lines)


def _format_approval_hint(changes: Sequence[ChangePreviewEvent]) -> str:
    if any(change.consent == "ask" for change in changes):
        return "Run it in a terminal."
    tool_names = sorted({change.tool for change in changes if change.consent == "allow"})
    flags = " ".join(["--yes", *(f"--allow {name}" for name in tool_names)])
    return f"Run it in a terminal, or add {flags}."

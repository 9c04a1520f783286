"""The `ask`, `resume` and `call` commands, each of which runs one turn."""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from agentkit.cli import options
from agentkit.cli.clients import create_client
from agentkit.cli.options import Flags
from agentkit.cli.terminal import (
    ExitCode,
    create_console,
    is_interactive_terminal,
    print_json,
    print_stderr,
    print_stdout,
)
from agentkit.errors import AgentkitError
from agentkit.gc_tuning import resume_collection

if TYPE_CHECKING:
    from agentkit.store.events import ChangePreviewEvent, EphemeralEvent
    from agentkit.toolkit.approval import Approver
    from agentkit.toolkit.turn import EventListener

_EXIT_CODES = {
    "done": ExitCode.DONE,
    "ok": ExitCode.DONE,
    "needs_approval": ExitCode.NOT_APPROVED,
    "denied": ExitCode.NOT_APPROVED,
    "limit": ExitCode.LIMIT,
}


@click.command("ask")
@click.argument("text", nargs=-1)
@options.conversation_options
@options.agent_options
@options.approval_options
@options.server_option
@options.json_option
def send_message(text: tuple[str, ...], **option_values: Any) -> None:
    """Send one message and print the answer. Piped input and @path files are attached."""
    from agentkit.cli.attachments import read_piped_input

    message, piped_attachments = " ".join(text), read_piped_input()
    if not message.strip():
        message, piped_attachments = piped_attachments.get("stdin", ""), {}
    if not message.strip():
        raise click.UsageError("TEXT is required. Example: agentkit ask 'how is web doing?'")
    flags = Flags(**option_values)
    with _open_renderer(flags) as (listener, approver):
        result = create_client(flags, listener, approver).send_message(message, piped_attachments)
    _print_result_and_exit(result, flags)


@click.command("resume")
@click.argument("conversation", metavar="[NAME]", required=False)
@click.option(
    "--preview",
    "preview_digest",
    metavar="DIGEST",
    help="With --yes, approve only the preview that was printed with DIGEST.",
)
@options.agent_options
@options.approval_options
@options.server_option
@options.json_option
def resume_turn(preview_digest: str | None, **option_values: Any) -> None:
    """Resume a turn that was interrupted or needs approval.

    --yes approves the pending change, and any ordinary changes later in the turn.
    """
    flags = Flags(**option_values)
    with _open_renderer(flags) as (listener, approver):
        client = create_client(flags, listener, approver)
        is_unspecified = flags.yes and not (flags.conversation or preview_digest)
        if is_unspecified and len(names := client.list_pending_conversations()) > 1:
            raise AgentkitError(
                f"Conversations {' and '.join(names)} both have a change pending approval. "
                "Pass the NAME of the one to approve."
            )
        client.switch_conversation(client.resolve_conversation(flags.conversation))
        result = client.resume_turn(approve_waiting=flags.yes, preview_digest=preview_digest)
    _print_result_and_exit(result, flags)


def _print_result_and_exit(result: dict[str, Any], flags: Flags) -> None:
    status = result["status"]
    if flags.as_json:
        print_json(result)
    if not _is_rendered_live(flags):
        if status == "error":
            print_stderr(result["output"])
        elif not flags.as_json:
            print_stdout(result["output"])
    if status == "needs_approval":
        from agentkit.store.events import ChangePreviewEvent

        changes = [ChangePreviewEvent(**fields) for fields in result.get("waiting", ())]
        _print_pending_changes(changes, result["conversation"], flags)
    has_denied_call = status == "done" and any(
        tool_call["status"] == "denied" for tool_call in result["calls"]
    )
    sys.exit(_EXIT_CODES.get("denied" if has_denied_call else status, ExitCode.ERROR))


@click.command("call")
@click.argument("tool")
@click.argument("pairs", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--args", "args_json", metavar="JSON", help="The arguments as a JSON object.")
@options.conversation_name_option
@options.model_option
@options.tools_option
@options.verbose_option
@options.approval_options
@options.json_option
def run_tool(
    tool: str, pairs: tuple[str, ...], args_json: str | None, **option_values: Any
) -> None:
    """Run one tool without a model. Separate list items with commas."""
    from agentkit.cli.session import Session
    from agentkit.store.events import JournalEntry
    from agentkit.store.turn_state import TurnState
    from agentkit.toolkit.direct_call import call_tool
    from agentkit.toolkit.threads import run_sync

    flags, args, string_args = (
        Flags(**option_values),
        _parse_json_arguments(args_json),
        _parse_key_value_pairs(pairs),
    )
    if duplicate_keys := args.keys() & string_args.keys():
        raise click.UsageError(
            f"Argument {min(duplicate_keys)} is set in both --args and KEY=VALUE."
        )
    turn_state = TurnState()
    with _open_renderer(flags, quiet=True) as (listener, approver):

        def handle_event(event: JournalEntry | EphemeralEvent) -> None:
            if isinstance(event, JournalEntry):
                turn_state.apply_entry(event)
            listener(event)

        session = Session(flags, listener)
        approvals = session.create_approvals(approver)
        parameter_schemas = (
            session.tools[tool].parameters["properties"] if tool in session.tools else {}
        )
        for key, value in string_args.items():
            is_list = parameter_schemas.get(key, {}).get(
                "type"
            ) == "array" and not value.startswith("[")
            args[key] = (
                [element.strip() for element in value.split(",") if element] if is_list else value
            )
        ctx = session.create_lazy_context()
        conversation = ctx.journal.open_conversation(flags.conversation, ctx.workspace)
        resume_collection()
        tool_result = run_sync(
            call_tool(ctx, session.tools, tool, args, approvals, conversation, handle_event)
        )
    needs_approval = tool_result.status == "needs_approval"
    if flags.as_json:
        summary = tool_result.to_summary() | {"conversation": conversation.name}
        waiting = [vars(change) for change in turn_state.pending_changes]
        print_json(summary | ({"waiting": waiting} if waiting else {}))
    elif not _is_rendered_live(flags) and tool_result.view:
        print_stdout(str(tool_result.view))
    elif not _is_rendered_live(flags) or needs_approval:
        print_stderr(
            f"Waiting for approval: {tool_result.message}"
            if needs_approval
            else tool_result.message
        )
    if needs_approval:
        _print_pending_changes(turn_state.pending_changes, conversation.name, flags)
    sys.exit(_EXIT_CODES.get(tool_result.status, ExitCode.ERROR))


def _parse_json_arguments(text: str | None) -> dict[str, Any]:
    try:
        value = json.loads(text or "{}")
    except ValueError as error:
        raise click.UsageError(f"--args is not valid JSON: {error}.") from error
    if not isinstance(value, dict):
        raise click.UsageError('--args must be a JSON object, such as {"path": "a.txt"}.')
    return value


def _parse_key_value_pairs(pairs: tuple[str, ...]) -> dict[str, str]:
    string_args: dict[str, str] = {}
    for pair in pairs:
        key, separator, value = pair.partition("=")
        if not (key and separator):
            raise click.UsageError(
                f"{pair!r} is not in KEY=VALUE format. Quote values with spaces."
            )
        if string_args.setdefault(key, value) != value:
            raise click.UsageError(f"Argument {key} has conflicting values. Pass it once.")
    return string_args


def _print_pending_changes(
    changes: Sequence[ChangePreviewEvent], conversation_name: str, flags: Flags
) -> None:
    """Print the diffs of `changes` and the command that approves exactly those changes."""
    from agentkit.cli.line_renderer import format_change_details
    from agentkit.toolkit.approval import compute_preview_digest

    for details in filter(None, map(format_change_details, changes)):
        print_stderr(details)
    print_stderr(_format_approval_hint(conversation_name, compute_preview_digest(changes), flags))


def _format_approval_hint(conversation_name: str, preview_digest: str, flags: Flags) -> str:
    option_pairs = [("--tools", directory) for directory in flags.tools]
    option_pairs += [("--allow", tool_name) for tool_name in flags.allow]
    option_pairs += [("--model", flags.model or ""), ("--server", flags.server or "")]
    option_pairs += [("--max-iterations", str(flags.max_iterations or ""))]
    option_pairs += [("--preview", preview_digest)]
    option_arguments = [argument for pair in option_pairs if pair[1] for argument in pair]
    return (
        "To approve it:"
        f" {shlex.join(['agentkit', 'resume', conversation_name, '--yes', *option_arguments])}"
    )


def _is_rendered_live(flags: Flags) -> bool:
    """Return whether `LiveRenderer` streams the answer, so that it must not be printed again."""
    return not flags.as_json and sys.stdout.isatty() and sys.stderr.isatty()


@contextmanager
def _open_renderer(
    flags: Flags, *, quiet: bool = False
) -> Iterator[tuple[EventListener, Approver | None]]:
    """Yield a listener that writes to stderr, and an approver if the terminal is interactive."""
    from agentkit.cli.line_renderer import LineRenderer

    if flags.as_json or not sys.stderr.isatty():
        yield LineRenderer(verbose=flags.verbose, quiet=quiet or flags.as_json), None
        return
    from agentkit.cli.live_renderer import LiveRenderer

    renderer = LiveRenderer(
        create_console(stderr=True), verbose=flags.verbose, show_answers=_is_rendered_live(flags)
    )
    with renderer.show_live_region():
        yield renderer, renderer.create_approver() if is_interactive_terminal() else None

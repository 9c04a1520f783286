"""The `history` and `trace` commands, and the conversation actions that the REPL shares.

Each action returns its `--json` report, whose "output" key holds the human-readable message.
"""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agentkit.agent.trace import Tracer
from agentkit.cli import options
from agentkit.cli.clients.protocol import JsonObject
from agentkit.cli.input_history import InputHistoryFile
from agentkit.cli.line_renderer import STATUS_SYMBOLS, format_arguments, summarize_tool_result
from agentkit.cli.output_files import confirm_replacement
from agentkit.cli.terminal import (
    ExitCode,
    format_local_time,
    is_interactive_terminal,
    print_json,
    print_stdout,
    print_table,
)
from agentkit.errors import AgentkitError
from agentkit.memory.transcripts import group_by_turn, iter_visible_events
from agentkit.store.events import (
    JournalEntry,
    ModelReplyEvent,
    ToolResultEvent,
    TurnEndedEvent,
    UndoEvent,
    UserMessageEvent,
    encode_event,
)
from agentkit.text.sanitize import escape_control_characters, format_single_line

if TYPE_CHECKING:
    from datetime import tzinfo

    from agentkit.memory.conversations import ConversationMatch
    from agentkit.store.journal import Conversation
    from agentkit.toolkit.contexts import Context


@click.command("history")
@click.argument("name", required=False)
@options.conversation_name_option
@click.option("-n", "--limit", type=click.IntRange(1), default=20, help="Maximum results [20].")
@click.option("--search", metavar="WORDS", help="List conversations that contain WORDS.")
@click.option("--export", metavar="FILE", help="Export as Markdown to FILE, or - for stdout.")
@click.option("--fork", metavar="NEW", help="Copy to the new conversation NEW.")
@click.option("--turn", type=click.IntRange(1), help="With --fork: the last turn to copy.")
@click.option("--delete", is_flag=True, help="Delete the conversation permanently.")
@options.yes_option
@options.json_option
def manage_history(
    name: str | None,
    conversation: str | None,
    limit: int,
    turn: int | None,
    yes: bool,
    as_json: bool,
    **action_options: Any,
) -> None:
    """List or search conversations, or show, export, fork or delete the conversation NAME."""
    from agentkit.toolkit.contexts import Context

    name = name or conversation
    action = _select_action(action_options, name, turn)
    ctx = Context.open()
    if not name:
        _list_conversations(ctx, action_options["search"], limit, as_json)
        return
    if action == "export":
        report = export_conversation(ctx, name, action_options["export"], overwrite=yes)
    elif action == "fork":
        report = fork_conversation(ctx, name, turn, action_options["fork"])
    elif action == "delete":
        report = delete_conversation(ctx, name, yes=yes, as_json=as_json)
    else:
        entries = ctx.journal.list_entries(ctx.journal.get_conversation(name).id)
        if as_json:
            print_json([*map(_serialize_entry, entries)])
        else:
            print_stdout("\n".join(format_transcript(entries)))
        return
    if as_json:
        print_json(report)
    else:
        print_stdout(report["output"])
    sys.exit(ExitCode.DONE if report["status"] == "done" else ExitCode.NOT_APPROVED)


def _select_action(
    action_options: dict[str, Any], name: str | None, turn: int | None
) -> str | None:
    """Return the key of the one option set in `action_options`, or None.

    Raises:
        click.UsageError: If the options conflict with each other, `name` or `turn`.
    """
    selected_actions = [key for key, value in action_options.items() if value not in (None, False)]
    if len(selected_actions) > 1:
        raise click.UsageError(
            f"Pass --{selected_actions[0]} or --{selected_actions[1]}, not both."
        )
    if turn and selected_actions != ["fork"]:
        raise click.UsageError("--turn requires --fork. To show one turn, use agentkit trace.")
    if selected_actions == ["search"] and name:
        raise click.UsageError(
            f"--search does not accept NAME ({name!r}). Quote a multi-word query."
        )
    if selected_actions and selected_actions != ["search"] and not name:
        raise click.UsageError(f"NAME is required: agentkit history NAME --{selected_actions[0]} …")
    return selected_actions[0] if selected_actions else None


def _list_conversations(ctx: Context, query: str | None, limit: int, as_json: bool) -> None:
    if query is None:
        summaries = [*map(_serialize_conversation, ctx.journal.list_conversations(limit))]
        if as_json:
            print_json(summaries)
        else:
            print_conversations(summaries, ctx.settings.zone)
        return
    from agentkit.memory.conversations import search_conversations

    matches = search_conversations(ctx, query, limit)
    if as_json:
        print_json(
            [
                _serialize_conversation(match.conversation)
                | {"turn": match.turn, "match": match.excerpt}
                for match in matches
            ]
        )
    else:
        print_search_matches(matches, ctx.settings.zone)


def _serialize_conversation(conversation: Conversation) -> JsonObject:
    fields = {key: getattr(conversation, key) for key in ("name", "title", "workspace")}
    return fields | {"updated": conversation.updated.isoformat()}


def print_conversations(summaries: Sequence[JsonObject], zone: tzinfo | None) -> None:
    """Print a table of `summaries`, each with `name`, `updated` and `title`."""
    if not summaries:
        print_stdout("There are no conversations yet.")
        return
    rows = (
        (summary["name"], format_local_time(summary["updated"], zone), summary["title"])
        for summary in summaries
    )
    print_table(["Name", "Last used", "First message"], rows)


def print_search_matches(matches: Sequence[ConversationMatch], zone: tzinfo) -> None:
    if not matches:
        print_stdout("No conversation has all those words in one place.")
        return
    rows = (
        (
            match.conversation.name,
            format_local_time(match.conversation.updated, zone),
            match.turn,
            match.excerpt,
        )
        for match in matches
    )
    print_table(["Name", "Last used", "Turn", "Match"], rows)


def export_conversation(
    ctx: Context, name: str, output_path: str, *, overwrite: bool
) -> JsonObject:
    """Export the conversation `name` as Markdown to the file `output_path`.

    If `output_path` is "-", return the Markdown as the report's "output" instead.

    Raises:
        AgentkitError: If `output_path` exists, and neither `overwrite` nor the user allows it.
    """
    from agentkit.memory.transcripts import format_markdown_transcript
    from agentkit.workspace.atomic_writer import write_output_file

    text = format_markdown_transcript(
        name, ctx.journal.list_entries(ctx.journal.get_conversation(name).id), ctx.settings.zone
    )
    if output_path == "-":
        return {"status": "done", "output": text}
    data = escape_control_characters(text).encode()
    write_output_file(
        Path(output_path).expanduser(), data, overwrite=overwrite, confirm=confirm_replacement
    )
    return {"status": "done", "output": f"Wrote {name} to {output_path}.", "path": output_path}


def fork_conversation(
    ctx: Context, name: str, last_turn: int | None, new_name: str | None
) -> JsonObject:
    """Copy the conversation `name` to `new_name`, up to `last_turn` (all turns if None)."""
    from agentkit.memory import conversations

    forked_conversation = conversations.fork_conversation(
        ctx, ctx.journal.get_conversation(name), last_turn, new_name
    )
    copied_range = f"{name} up to turn {last_turn}" if last_turn else f"all of {name}"
    output = (
        f"{forked_conversation.name} starts with {copied_range}. What {name} changed stays"
        " changed.\nTo continue it: agentkit --conversation"
        f" {shlex.quote(forked_conversation.name)}"
    )
    return {"status": "done", "output": output, "conversation": forked_conversation.name}


def delete_conversation(ctx: Context, name: str, *, yes: bool, as_json: bool = False) -> JsonObject:
    """Delete the conversation `name`, after confirmation unless `yes` is true."""
    from agentkit.memory import conversations

    conversation = ctx.journal.get_conversation(name)
    confirmation_prompt = (
        f"Delete {name} ({format_single_line(conversation.title, 40)}) for good? "
        "Its changes stay, and can no longer be undone"
    )
    if not yes and not is_interactive_terminal(as_json):
        return {
            "status": "needs_approval",
            "output": f"{confirmation_prompt}. To do it, add --yes.",
        }
    if not yes and not click.confirm(f"{confirmation_prompt}.", err=True):
        return {"status": "denied", "output": f"{name} is kept."}
    messages = {
        entry.event.text.strip()
        for entry in ctx.journal.list_entries(conversation.id, UserMessageEvent)
        if isinstance(entry.event, UserMessageEvent)
    }
    # This comes first because it needs the messages, so a failure must leave them stored.
    InputHistoryFile(ctx.settings.home).remove_conversation(conversation.name, messages)
    conversations.delete_conversation(ctx, conversation)
    return {"status": "done", "output": f"Deleted {name}."}


def format_transcript(entries: Sequence[JournalEntry]) -> Iterator[str]:
    """Yield the transcript lines for `entries`, with the turn numbers that --turn accepts."""
    for turn_number, turn in enumerate(group_by_turn(entries), 1):
        for event in iter_visible_events(turn):
            match event:
                case UserMessageEvent(text):
                    if turn_number > 1:
                        yield ""
                    yield f"[{turn_number}] > {text}"
                case ModelReplyEvent(text) | TurnEndedEvent(message=text) | UndoEvent(message=text):
                    yield text
                case ToolResultEvent(tool=tool, args=args, status=status):
                    yield (
                        f"{STATUS_SYMBOLS[status]} {tool} {format_arguments(args)}:"
                        f" {summarize_tool_result(event)}"
                    )


@click.command("trace")
@click.argument("name", required=False)
@options.conversation_name_option
@click.option("--turn", type=click.IntRange(1), help="Turn number, from 1. Default: the last.")
@options.json_option
def show_trace(name: str | None, conversation: str | None, turn: int | None, as_json: bool) -> None:
    """Show a turn's call tree with durations, from NAME or this workspace's latest conversation."""
    from agentkit.toolkit.contexts import Context

    ctx = Context.open()
    journal, name = ctx.journal, name or conversation
    matching_conversations = (
        [journal.get_conversation(name)]
        if name
        else journal.list_conversations(1, ctx.workspace, include_direct=True)
    )
    user_messages = [
        entry
        for stored_conversation in matching_conversations
        for entry in journal.list_entries(stored_conversation.id, UserMessageEvent)
        if entry.parent is None
    ]
    if len(user_messages) < (turn or 1):
        source = name or "this workspace"
        raise AgentkitError(
            f"Turn {turn or 1} does not exist: {source} has {len(user_messages)} turn(s)."
        )
    first_entry = user_messages[(turn or 0) - 1]
    entries = [
        entry
        for entry in journal.list_entries(first_entry.conversation, start_sequence=first_entry.turn)
        if entry.turn == first_entry.turn
    ]
    if as_json:
        print_json({"trace_id": first_entry.trace_id, "events": [*map(_serialize_entry, entries)]})
        return
    tracer = Tracer(print_stdout)
    for entry in entries:
        tracer(entry)


def _serialize_entry(entry: JournalEntry) -> dict[str, Any]:
    metadata = {"turn": entry.turn, "parent": entry.parent, "at": entry.at.isoformat()}
    return {
        "kind": entry.event.serialized_name.lower(),
        **metadata,
        **json.loads(encode_event(entry.event)),
    }

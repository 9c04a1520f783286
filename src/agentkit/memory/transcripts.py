"""Text transcripts of turns for summarization, search and Markdown export."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo

from agentkit.store.events import (
    JournalEntry,
    ModelReplyEvent,
    ToolResultEvent,
    TurnEndedEvent,
    UndoEvent,
    UserMessageEvent,
)
from agentkit.store.turn_state import collect_tool_results
from agentkit.text.sanitize import format_single_line

MAX_TEXT_CHARACTERS = 8000
MAX_RESULT_CHARACTERS = 800


def group_by_turn(entries: Iterable[JournalEntry]) -> list[list[JournalEntry]]:
    turns: dict[int, list[JournalEntry]] = {}
    for entry in entries:
        turns.setdefault(entry.turn, []).append(entry)
    return list(turns.values())


def iter_visible_events(
    turn: Sequence[JournalEntry],
) -> Iterator[UserMessageEvent | ModelReplyEvent | ToolResultEvent | TurnEndedEvent | UndoEvent]:
    """Yield the user-visible events of `turn`: final call results only, and no sub-agent events."""
    results_by_id = collect_tool_results(turn)
    for entry in turn:
        match entry.event if entry.parent is None else None:
            case UserMessageEvent() | UndoEvent() as event:
                yield event
            case ModelReplyEvent(text) | TurnEndedEvent(message=text) as event if text:
                yield event
            case ToolResultEvent() as event if results_by_id[event.id] is event:
                yield event


def format_turn_transcript(turn: Sequence[JournalEntry]) -> str:
    """Return a plain-text transcript of `turn`, with long messages and results truncated."""
    lines = []
    for event in iter_visible_events(turn):
        match event:
            case UserMessageEvent(text, attachments=attachments):
                lines.append(f"User: {text[:MAX_TEXT_CHARACTERS]}")
                lines += [f"Attached: {name}" for name in attachments]
            case ModelReplyEvent(text, rendered=False):
                lines.append(f"Assistant: {text[:MAX_TEXT_CHARACTERS]}")
            case ToolResultEvent():
                result_text = format_single_line(
                    str(event.view or event.message), MAX_RESULT_CHARACTERS
                )
                lines.append(
                    f"{format_single_line(_format_call(event))} [{event.status}] {result_text}"
                )
            case TurnEndedEvent(message=message) | UndoEvent(message=message):
                lines.append(format_single_line(message, MAX_RESULT_CHARACTERS))
    return "\n".join(lines)


def format_markdown_transcript(name: str, entries: Iterable[JournalEntry], zone: tzinfo) -> str:
    """Return `entries` as Markdown. All text except the model's answers is in code fences."""
    name = re.sub(r"([^\w\s-]|_)", r"\\\1", name)
    parts = [f"# Conversation {name}"]
    for turn_number, turn in enumerate(group_by_turn(entries), 1):
        parts.append(f"## Turn {turn_number}, {turn[0].at.astimezone(zone):%Y-%m-%d %H:%M %Z}")
        for event in iter_visible_events(turn):
            match event:
                case UserMessageEvent(text, attachments=attachments):
                    attachment_lines = (f"[attached: {name}]" for name in attachments)
                    parts += ["**You**", _wrap_in_code_fence("\n".join([text, *attachment_lines]))]
                case ModelReplyEvent(text, rendered=False):
                    parts += ["**agentkit**", _sanitize_markdown(text)]
                case ToolResultEvent():
                    call_text = f"{_format_call(event)}\n\n{event.view or event.message}"
                    parts += [f"**Call** ({event.status})", _wrap_in_code_fence(call_text)]
                case TurnEndedEvent(message=message) | UndoEvent(message=message):
                    parts.append(_wrap_in_code_fence(message))
    return "\n\n".join(parts) + "\n"


def _format_call(call_result: ToolResultEvent) -> str:
    return f"{call_result.tool} {json.dumps(call_result.args, ensure_ascii=False)}"


def _wrap_in_code_fence(text: str) -> str:
    fence = "`" * max([3, *(len(backtick_run) + 1 for backtick_run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _sanitize_markdown(answer: str) -> str:
    """Return `answer`, in a code fence if it contains HTML, an image or an unclosed block."""
    from markdown_it import MarkdownIt

    # The appended horizontal rule detects an unclosed fence, which would contain it.

    blocks = MarkdownIt().parse(f"{answer}\n\n---")
    token_types = {token.type for block in blocks for token in (block, *(block.children or ()))}
    is_unsafe = token_types & {"html_block", "html_inline", "image"} or blocks[-1].type != "hr"
    return _wrap_in_code_fence(answer) if is_unsafe else answer

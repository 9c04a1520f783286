"""Pagination of tool results for the model. The journal stores each result in full."""

import json

from agentkit.errors import AgentkitError
from agentkit.store.events import ToolResultEvent, UserMessageEvent
from agentkit.store.turn_state import collect_tool_results
from agentkit.toolkit.contexts import Context

MAX_PAGE_CHARACTERS = 20_000


def compute_page_size(context_window: int) -> int:
    """Return the page length in characters: at most half of `context_window` tokens.

    This assumes one token per character, as in Chinese text.
    """
    return min(MAX_PAGE_CHARACTERS, context_window // 2)


def format_first_page(tool_result: ToolResultEvent, page_length: int) -> str:
    if tool_result.status != "ok":
        return _to_compact_json({"status": tool_result.status, "message": tool_result.message})
    text = truncate_to_page(tool_result.id, _format_result_text(tool_result), page_length)
    return f"{text}\n[{tool_result.message}]" if tool_result.message else text


def truncate_to_page(result_id: str, text: str, page_length: int) -> str:
    """Truncate `text` to `page_length`, appending the `read_result` call for the next page."""
    if len(text) <= page_length:
        return text
    return (
        f"{text[:page_length]}\n[Cut at {page_length:,} of {len(text):,} characters. For more, call"
        f" read_result with id {result_id} and offset {page_length}.]"
    )


async def read_result_page(ctx: Context, result_id: str, offset: int) -> tuple[str, int | None]:
    """Return the page of `result_id` at `offset`, and the next offset or None at the end."""
    text = _load_full_text(ctx, result_id)
    page_length = max_page_length = compute_page_size(await ctx.get_context_window())
    # The page is JSON-encoded again as a tool result, which must also fit the page length.
    while (
        page_length > 1
        and len(_to_compact_json(text[offset : offset + page_length])) + 50 > max_page_length
    ):
        page_length = page_length * 9 // 10
    end_offset = offset + page_length
    return text[offset:end_offset], end_offset if end_offset < len(text) else None


def _load_full_text(ctx: Context, result_id: str) -> str:
    entries = (
        ctx.journal.list_entries(ctx.turn.conversation_id, UserMessageEvent, ToolResultEvent)
        if ctx.turn
        else []
    )
    if (tool_result := collect_tool_results(entries).get(result_id)) and tool_result.status == "ok":
        return _format_result_text(tool_result)
    for entry in reversed(entries):
        if isinstance(entry.event, UserMessageEvent) and result_id in entry.event.attachments:
            return entry.event.attachments[result_id]
    raise AgentkitError(f"This conversation has no result with the id {result_id!r}.")


def _format_result_text(tool_result: ToolResultEvent) -> str:
    return (
        tool_result.result
        if isinstance(tool_result.result, str)
        else _to_compact_json(tool_result.result)
    )


def _to_compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

"""Active resource ids, tracked in code so that a model's summary cannot drop or corrupt one."""

import re
from collections.abc import Iterable, Mapping, Sequence

from agentkit.store.events import JournalEntry, ToolResultEvent, UndoEvent, UserMessageEvent
from agentkit.text.sanitize import estimate_tokens, format_single_line

MAX_PINNED_TOKENS = 3000
CHECKLIST_TOOL = "checklist"
_ID_IN_USER_TEXT = re.compile(r"(?<![A-Za-z0-9])[A-Z]{2,10}-[0-9]{2,}")
_UNPIN_TOOL_PREFIXES = ("cancel", "delete", "remove", "close")


def update_pinned_ids(
    ids: Mapping[str, str], turns: Iterable[Sequence[JournalEntry]]
) -> dict[str, str]:
    """Return `ids`, a mapping from id to description, updated with the events of `turns`."""
    ids = dict(ids)
    for entries in turns:
        events = [entry.event for entry in entries]
        undone_call_ids = {
            event.id for event in events if isinstance(event, UndoEvent) and event.undone
        }
        for event in events:
            if isinstance(event, UserMessageEvent) and not event.direct:
                for match in list(_ID_IN_USER_TEXT.finditer(event.text))[:10]:
                    excerpt = event.text[max(match.start() - 60, 0) : match.end() + 60]
                    ids.setdefault(match[0], f'"{format_single_line(excerpt)}"')
            elif (
                isinstance(event, ToolResultEvent)
                and event.status == "ok"
                and event.id not in undone_call_ids
            ):
                _apply_call_result(ids, event)
    return trim_pinned_ids(ids, MAX_PINNED_TOKENS)


def _apply_call_result(ids: dict[str, str], call_result: ToolResultEvent) -> None:
    result = call_result.result if isinstance(call_result.result, dict) else {}
    if call_result.tool == CHECKLIST_TOOL:
        ids.pop(CHECKLIST_TOOL, None)
        if result.get("open"):
            ids[CHECKLIST_TOOL] = format_single_line(
                "still open: " + "; ".join(result["open"]), 1000
            )
    elif isinstance(result.get("id"), str | int):
        resource_id = format_single_line(str(result["id"]), 80)
        if call_result.tool.startswith(_UNPIN_TOOL_PREFIXES):
            ids.pop(resource_id, None)
        else:
            ids[resource_id] = format_single_line(
                call_result.view.text if call_result.view else call_result.tool, 160
            )


def trim_pinned_ids(ids: Mapping[str, str], max_tokens: int) -> dict[str, str]:
    """Return the entries of `ids` that fit in `max_tokens`.

    Middle entries are dropped first, to keep the oldest and the newest.
    """
    keys = list(ids)
    token_counts = [estimate_tokens(key + ids[key]) + 2 for key in keys]
    used_tokens = sum(token_counts)
    while used_tokens > max_tokens:
        drop_index = len(keys) // 3
        used_tokens -= token_counts.pop(drop_index)
        del keys[drop_index]
    return {key: ids[key] for key in keys}

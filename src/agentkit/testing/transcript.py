"""Conversion of a conversation's journal entries to draft script turns."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

from agentkit.store.events import (
    ApprovalEvent,
    ChangePreviewEvent,
    ChangeStartedEvent,
    JournalEntry,
    ModelReplyEvent,
    ToolCall,
    ToolResultEvent,
    UndoEvent,
    UserMessageEvent,
)
from agentkit.store.turn_state import SUBAGENT_CALL_PREFIX, collect_tool_results
from agentkit.testing.fakes import is_stubbed
from agentkit.testing.matching import ANY, ELLIPSIS
from agentkit.testing.script import EXPECT_KEYS
from agentkit.testing.yaml_documents import BlockMapping
from agentkit.toolkit.approval import UNDO_TOOL_NAME
from agentkit.toolkit.discovery import RESERVED_TOOL_NAMES
from agentkit.toolkit.tools import Tool

# Scripts mainly test custom tools, and the input of built-in tools is already under `files:`.
MAX_CUSTOM_TOOL_ITEMS, MAX_BUILTIN_TOOL_ITEMS = 500, 20
# These result keys hold display text, which may change between releases.
_DISPLAY_TEXT_KEYS = ("summary", "done")


@dataclass
class DraftCall:
    """Recorded tool call with its model step and its expectation."""

    tool_result: ToolResultEvent
    step: BlockMapping
    expected: BlockMapping

    @property
    def is_stubbed(self) -> bool:
        return "returns" in self.step or "fails" in self.step

    def stub_result(self) -> None:
        """Stub the call with its recorded result or error, and drop the expected result."""
        self.expected.pop("result", None)
        self.step.pop("model", None)
        if self.tool_result.status == "ok":
            self.step["returns"] = self.tool_result.result
        elif self.tool_result.status in ("error", "unknown"):
            self.step["fails"] = self.tool_result.message


@dataclass
class DraftTurn:
    """Recorded turn that the recorder adjusts before serializing it."""

    message: UserMessageEvent
    now: datetime
    setup: list[BlockMapping]
    steps: list[BlockMapping] = field(default_factory=list)
    calls: list[DraftCall] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    approval_decisions: list[bool] = field(default_factory=list)
    status: str = "done"

    def to_mapping(self, *, has_time_changed: bool) -> BlockMapping:
        expected_calls = [call.expected for call in self.calls]
        key_counts = Counter(
            [*EXPECT_KEYS, *(expected_call["tool"] for expected_call in expected_calls)]
        )
        use_short_form = all(
            key_counts[expected_call["tool"]] == 1
            and "status" not in expected_call
            and expected_call.get("result", 0) is not None
            for expected_call in expected_calls
        ) and {} not in (expected_call.get("result") for expected_call in expected_calls)
        expect = BlockMapping(
            {
                expected_call["tool"]: expected_call.get("result", {})
                for expected_call in expected_calls
                if use_short_form
            }
        )
        expect |= {"calls": expected_calls} if not use_short_form else {}
        expect |= {"changes": self.changes} if self.changes else {}
        expect |= {"status": self.status} if self.status != "done" else {}
        approve_value = (
            self.approval_decisions
            if len(set(self.approval_decisions)) > 1
            else next(iter(self.approval_decisions), None)
        )
        turn = {
            "user": self.message.text,
            "now": format_local_time(self.now) if has_time_changed else None,
            "setup": self.setup or None,
            "attachments": BlockMapping(self.message.attachments) or None,
            "model": self.steps,
            "approve": approve_value,
            "expect": expect or None,
        }
        return BlockMapping({key: value for key, value in turn.items() if value is not None})


def format_local_time(timestamp: datetime) -> str:
    text = timestamp.isoformat(
        timespec="auto" if timestamp.second or timestamp.microsecond else "minutes"
    )
    # Keep the UTC offset only if a daylight saving transition makes the local time ambiguous.
    is_ambiguous = timestamp.replace(fold=0).utcoffset() != timestamp.replace(fold=1).utcoffset()
    return text if is_ambiguous else text[:-6]


def build_draft_turns(
    entries: Sequence[JournalEntry], tools: Mapping[str, Tool], zone: Any
) -> list[DraftTurn]:
    """Return a `DraftTurn` for each turn in `entries` that has a model step."""
    draft_turns: list[DraftTurn] = []
    undo_sequences = {entry.turn: entry.sequence for entry in _find_command_undos(entries)}
    setup: list[BlockMapping] = []
    for turn_number, group in groupby(
        sorted(entries, key=lambda journal_entry: journal_entry.turn),
        key=lambda journal_entry: journal_entry.turn,
    ):
        turn_entries = list(group)
        if not isinstance(message := turn_entries[0].event, UserMessageEvent):
            continue
        for undo_turn in [
            turn for turn, sequence in undo_sequences.items() if sequence < turn_number
        ]:
            setup.append(BlockMapping(undo={}))
            del undo_sequences[undo_turn]
        if message.direct:
            setup += [
                to_setup_step(tool_result)
                for tool_result in find_replayable_changes(turn_entries, tools)
            ]
            continue
        timestamp = (
            datetime.fromisoformat(message.now.partition("[")[0])
            if message.now
            else turn_entries[0].at
        )
        draft = DraftTurn(message, timestamp.astimezone(zone).replace(microsecond=0), setup)
        draft.steps = _TurnReader(turn_entries, tools, draft).read_steps(None)
        if draft.steps:
            draft_turns.append(draft)
            setup = []
    return draft_turns


def _find_command_undos(entries: Sequence[JournalEntry]) -> Iterator[JournalEntry]:
    """Yield the `Undone` entries, except those of an `undo_changes` call, which replays itself."""
    changes = (entry.event for entry in entries if isinstance(entry.event, ChangePreviewEvent))
    undo_calls = {change.id for change in changes if change.tool == UNDO_TOOL_NAME}
    is_in_undo_call = False
    for entry in entries:
        if isinstance(entry.event, ChangeStartedEvent | ToolResultEvent):
            is_in_undo_call = (
                isinstance(entry.event, ChangeStartedEvent) and entry.event.id in undo_calls
            )
        elif isinstance(entry.event, UndoEvent) and not is_in_undo_call:
            yield entry


def find_replayable_changes(
    entries: Sequence[JournalEntry], tools: Mapping[str, Tool]
) -> list[ToolResultEvent]:
    """Return the results of the successful changes that a setup step can reapply."""
    change_ids = {
        entry.event.id for entry in entries if isinstance(entry.event, ChangePreviewEvent)
    }
    return [
        tool_result
        for tool_result in collect_tool_results(entries).values()
        if tool_result.id in change_ids and tool_result.status == "ok"
        if (tool := tools.get(tool_result.tool)) and not is_stubbed(tool)
    ]


def to_setup_step(tool_result: ToolResultEvent) -> BlockMapping:
    ids = _extract_ids(tool_result.result)
    return BlockMapping(
        {tool_result.tool: dict(tool_result.args)} | ({"returns": ids} if ids else {})
    )


def _extract_ids(value: Any) -> Any:
    if isinstance(value, list):
        return [item for item in map(_extract_ids, value) if item]
    if not isinstance(value, dict):
        return None
    id_fields = {key: item if key == "id" else _extract_ids(item) for key, item in value.items()}
    return {key: item for key, item in id_fields.items() if item}


class _TurnReader:
    def __init__(
        self, entries: Sequence[JournalEntry], tools: Mapping[str, Tool], draft: DraftTurn
    ) -> None:
        self._entries, self._tools, self._draft = entries, tools, draft
        self._tool_results = collect_tool_results(entries)
        events = [entry.event for entry in entries]
        self._previews = [event for event in events if isinstance(event, ChangePreviewEvent)]
        approved_ids = {
            event.id for event in events if isinstance(event, ApprovalEvent) and event.approved
        }
        self._tool_by_change_id = {change.id: change.tool for change in self._previews}
        draft.changes = list(self._tool_by_change_id.values())
        draft.approval_decisions = [id in approved_ids for id in self._tool_by_change_id]

    def read_steps(self, parent_id: str | None) -> list[BlockMapping]:
        steps = []
        child_events = (entry.event for entry in self._entries if entry.parent == parent_id)
        for reply in (event for event in child_events if isinstance(event, ModelReplyEvent)):
            calls = [self._read_call(call) for call in reply.calls if self._is_replayable(call)]
            say_field = {"say": reply.text} if reply.text.strip() else {}
            if len(calls) == 1 and not say_field:
                steps.append(calls[0])
            elif calls:
                steps.append(BlockMapping(say_field, together=calls))
            elif say_field and not (reply.calls or reply.rendered):
                steps.append(BlockMapping(say_field))
        return steps

    def _is_replayable(self, call: ToolCall) -> bool:
        """Return False for paging and tool search calls, and for irreproducible errors."""
        if call.problem or call.tool in RESERVED_TOOL_NAMES or call.id not in self._tool_results:
            return False
        tool = self._tools.get(call.tool)
        runs_in_replay = tool and (tool.effect == "read" or not is_stubbed(tool))
        return (
            runs_in_replay
            or self._tool_results[call.id].status != "error"
            or call.id in self._tool_by_change_id
        )

    def _read_call(self, call: ToolCall) -> BlockMapping:
        tool_result, tool = self._tool_results[call.id], self._tools.get(call.tool)
        previews = [change for change in self._previews if change.id == call.id]
        # With more than one preview, the user edited the arguments.
        args = previews[-1].args if len(previews) > 1 else call.args
        draft_call = DraftCall(
            tool_result, BlockMapping({call.tool: dict(args)}), BlockMapping(tool=call.tool)
        )
        self._draft.calls.append(draft_call)
        if tool_result.status == "ok":
            draft_call.expected["result"] = _build_expectation(tool_result.result, tool)
        else:
            is_denied = tool_result.status in ("denied", "needs_approval")
            draft_call.expected["status"] = "denied" if is_denied else "error"
        if tool is None or is_stubbed(tool):
            draft_call.stub_result()
        else:
            draft_call.step |= self._read_nested_steps(call.id)
        return draft_call.step

    def _read_nested_steps(self, id: str) -> dict[str, Any]:
        replies = (
            journal_entry.event
            for journal_entry in self._entries
            if journal_entry.parent == id and isinstance(journal_entry.event, ModelReplyEvent)
        )
        subagent_calls = [
            call
            for reply in replies
            for call in reply.calls
            if call.tool.startswith(SUBAGENT_CALL_PREFIX)
        ]
        tasks = BlockMapping(
            {call.args["task"]: self.read_steps(call.id) for call in subagent_calls}
        )
        nested_fields = {"tasks": tasks} if tasks else {"model": self.read_steps(id)}
        return {key: value for key, value in nested_fields.items() if value}


def _build_expectation(result: Any, tool: Tool | None) -> Any:
    if not (tool and tool.builtin and isinstance(result, dict)):
        return _truncate_value(result, MAX_CUSTOM_TOOL_ITEMS)
    excluded_keys = () if tool.name == "summarize_text" else _DISPLAY_TEXT_KEYS
    return _truncate_value(
        {key: value for key, value in omit_skipped(result).items() if key not in excluded_keys},
        MAX_BUILTIN_TOOL_ITEMS,
    )


def omit_skipped(result: Any) -> Any:
    """Return a built-in tool's `result` without the paths that it skipped, which a script omits."""
    if not isinstance(result, dict):
        return result
    return {key: value for key, value in result.items() if key != "skipped"}


def _truncate_value(value: Any, max_items: int) -> Any:
    """Truncate lists to `max_items` items and strings to `100 * max_items` characters."""
    if isinstance(value, dict):
        return {key: _truncate_value(item, max_items) for key, item in value.items()}
    if isinstance(value, list):
        truncated_items = [_truncate_value(item, max_items) for item in value[:max_items]]
        return [*truncated_items, ELLIPSIS] if len(value) > max_items else truncated_items
    half_length = 50 * max_items
    if isinstance(value, str) and len(value) > 2 * half_length:
        return f"{value[:half_length]}{ANY}{value[-half_length:]}"
    return value

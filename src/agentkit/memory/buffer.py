"""`BufferMemory`: a conversation's recent turns verbatim, plus a summary of the older turns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from langchain_core.messages import BaseMessage

from agentkit.memory import pinned_ids
from agentkit.memory.compaction import build_extractive_summary, truncate_middle
from agentkit.memory.messages import build_messages, estimate_message_tokens
from agentkit.memory.transcripts import group_by_turn
from agentkit.store.events import (
    JournalEntry,
    MemoryRecallEvent,
    ModelReplyEvent,
    SummaryEvent,
    UndoEvent,
)
from agentkit.store.journal import Conversation
from agentkit.text.sanitize import estimate_tokens, format_single_line
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.pagination import MAX_PAGE_CHARACTERS
from agentkit.toolkit.turn import Turn

MIN_PAGE_CHARACTERS = 200
MAX_BUFFERED_TURNS = 32
"""Turn count that triggers compaction even if the turns fit, to limit the cost per request."""
MAX_RETAINED_TURNS = 8
MAX_HIDDEN_TURNS = 4
"""Number of turns that context overflows may exclude from requests before compaction runs."""


@dataclass
class _BufferedTurn:
    """A previous turn, with its rendered messages cached between requests."""

    entries: list[JournalEntry] = field(default_factory=list)
    recall_event: MemoryRecallEvent | None = None
    page_characters: int = 0
    messages: list[BaseMessage] = field(default_factory=list)
    token_count: int = 0

    def render_messages(self, page_characters: int) -> _BufferedTurn:
        if page_characters != self.page_characters:
            self.page_characters, self.messages = (
                page_characters,
                build_messages(self.entries, page_characters),
            )
            self.token_count = estimate_message_tokens(self.messages)
        return self


class BufferMemory:
    """Conversation history, including tool results.

    Args:
        conversation: Name of a conversation to continue. If None, a new one is created.
    """

    def __init__(self, conversation: str | None = None) -> None:
        self.name = conversation
        self._reset_state()

    def _reset_state(self) -> None:
        self._ctx: Context | None = None
        self._conversation: Conversation | None = None
        self._turns: dict[int, _BufferedTurn] = {}
        self._last_sequence = 0
        self._first_visible_turn = 0
        self._preamble_cache: tuple[object, str] = (None, "")
        self.summary = SummaryEvent("", 0)
        self.call_ids: set[str] = set()
        self.compaction_retry_at = 0.0
        """Earliest `time.monotonic()` value at which to retry a failed compaction."""

    def clear(self) -> None:
        """Start a new conversation. The previous one remains in the journal."""
        self.name = None
        self._reset_state()

    def open_conversation(self, ctx: Context) -> Conversation:
        self._ctx = ctx
        if self._conversation is None:
            self._conversation = ctx.journal.open_conversation(self.name, ctx.workspace)
            self.name = self._conversation.name
        return self._conversation

    @property
    def messages(self) -> list[BaseMessage]:
        """The full conversation history as LangChain messages."""
        if self.name is None:
            return []
        ctx = self._ctx or Context.open()
        turns = group_by_turn(ctx.journal.list_entries(self.open_conversation(ctx).id))
        return [message for turn in turns for message in build_messages(turn, MAX_PAGE_CHARACTERS)]

    @property
    def turns(self) -> list[list[JournalEntry]]:
        """The previous turns that have not been compacted."""
        return [buffered_turn.entries for buffered_turn in self._turns.values()]

    def sync_from_journal(self, ctx: Context, current_turn_id: float) -> None:
        """Load new journal entries, from any process, for the turns before `current_turn_id`."""
        journal, conversation_id = ctx.journal, self.open_conversation(ctx).id
        if not self._last_sequence and current_turn_id > 1:
            summary_entry = journal.find_last_entry(conversation_id, SummaryEvent)
            if summary_entry and isinstance(summary_entry.event, SummaryEvent):
                self.apply_summary(summary_entry.event)
                self._last_sequence = summary_entry.event.before - 1
        for entry in journal.list_entries(conversation_id, start_sequence=self._last_sequence + 1):
            if entry.sequence < current_turn_id:
                self._last_sequence = entry.sequence
            if isinstance(event := entry.event, ModelReplyEvent):
                self.call_ids.update(call.id for call in event.calls)
            if isinstance(event, SummaryEvent):
                self.apply_summary(event)
            elif self.summary.before <= entry.turn < current_turn_id:
                self._add_entry(entry)
            elif isinstance(event, UndoEvent) and event.undone and entry.turn < current_turn_id:
                undo_note = {f"since undone ({event.id})": format_single_line(event.message, 160)}
                self.summary = replace(self.summary, ids={**self.summary.ids, **undo_note})

    def _add_entry(self, entry: JournalEntry) -> None:
        buffered_turn = self._turns.setdefault(entry.turn, _BufferedTurn())
        if not buffered_turn.entries or buffered_turn.entries[-1].sequence < entry.sequence:
            buffered_turn.entries.append(entry)
            buffered_turn.page_characters = 0
            if isinstance(entry.event, MemoryRecallEvent) and entry.parent is None:
                buffered_turn.recall_event = entry.event

    def apply_summary(self, summary: SummaryEvent) -> None:
        """Replace the turns that `summary` covers, if it is newer than the current summary."""
        if summary.before > self.summary.before:
            self.summary = summary
            self._turns = {
                turn_id: buffered_turn
                for turn_id, buffered_turn in self._turns.items()
                if turn_id >= summary.before
            }

    def list_recent_tools(self) -> list[str]:
        """Return the names of the tools called in the last two turns, newest turn first."""
        events = (
            entry.event
            for buffered_turn in [*self._turns.values()][:-3:-1]
            for entry in buffered_turn.entries
        )
        return [
            call.tool
            for event in events
            if isinstance(event, ModelReplyEvent)
            for call in event.calls
        ]

    def list_recall_events(self) -> list[MemoryRecallEvent]:
        """Return the recall events of the turns that are still sent to the model."""
        return [
            buffered_turn.recall_event
            for buffered_turn in self._get_visible_turns().values()
            if buffered_turn.recall_event
        ]

    def remove_facts(self, fact_ids: Collection[str]) -> None:
        """Remove the facts in `fact_ids` from the recall events of the buffered turns."""
        for buffered_turn in self._turns.values():
            if (
                buffered_turn.recall_event
                and not buffered_turn.recall_event.facts.keys().isdisjoint(fact_ids)
            ):
                old_event, new_event = (
                    buffered_turn.recall_event,
                    buffered_turn.recall_event.exclude_facts(fact_ids),
                )
                buffered_turn.entries = [
                    replace(entry, event=new_event) if entry.event is old_event else entry
                    for entry in buffered_turn.entries
                ]
                buffered_turn.recall_event, buffered_turn.page_characters = new_event, 0

    def list_turn_token_counts(self, page_characters: int) -> list[int]:
        """Return the estimated token count of each item of `turns`."""
        return [
            buffered_turn.render_messages(page_characters).token_count
            for buffered_turn in self._turns.values()
        ]

    def select_turns_to_compact(
        self, turn: Turn, max_tokens: int, page_characters: int
    ) -> list[list[JournalEntry]]:
        """Return the oldest turns to compact, or an empty list if no limit is exceeded.

        The retained turns use about half of the budget, so that compaction is infrequent.
        """
        if not self._turns:
            return []
        token_counts = self.list_turn_token_counts(page_characters)
        available_tokens = max_tokens - estimate_message_tokens(
            self._render_current_turn(turn, max_tokens, page_characters)
        )
        available_tokens -= estimate_tokens(self.build_preamble(max_tokens))
        hidden_count = len(token_counts) - len(self._get_visible_turns())
        if (
            sum(token_counts) <= available_tokens
            and len(token_counts) <= MAX_BUFFERED_TURNS
            and hidden_count <= MAX_HIDDEN_TURNS
        ):
            return []
        retained_token_counts = token_counts[hidden_count:][-MAX_RETAINED_TURNS:]
        while retained_token_counts and sum(retained_token_counts) > (
            available_tokens / 2 if retained_token_counts[1:] else available_tokens
        ):
            del retained_token_counts[0]
        return self.turns[: len(token_counts) - len(retained_token_counts)]

    def build_history(
        self, turn: Turn, max_tokens: int, page_characters: int
    ) -> Sequence[BaseMessage]:
        """Return the summary, the previous turns that fit in `max_tokens`, and `turn`."""
        current_messages = self._render_current_turn(turn, max_tokens, page_characters)
        available_tokens = max_tokens - estimate_message_tokens(current_messages)
        visible_turns = self._get_visible_turns()
        used_tokens = sum(
            buffered_turn.render_messages(page_characters).token_count
            for buffered_turn in visible_turns.values()
        )
        if used_tokens > available_tokens - estimate_tokens(self.build_preamble(max_tokens)):
            # Compaction failed. Omitting extra turns keeps the request prefix stable for
            # prompt caching; the next successful compaction summarizes them.
            while visible_turns and used_tokens > (available_tokens - max_tokens // 3) * 0.75:
                turn_id = next(iter(visible_turns))
                used_tokens -= visible_turns.pop(turn_id).token_count
                self._first_visible_turn = turn_id + 1
        first_message, *other_messages = (
            *(
                message
                for buffered_turn in visible_turns.values()
                for message in buffered_turn.messages
            ),
            *current_messages,
        )
        if preamble := self.build_preamble(max_tokens):
            # Merged, because some chat templates reject consecutive messages with one role.
            additional_kwargs = first_message.additional_kwargs | {"summary": preamble}
            content = f"{preamble}\n\n{first_message.content}"
            first_message = first_message.model_copy(
                update={"content": content, "additional_kwargs": additional_kwargs}
            )
        return [first_message, *other_messages]

    def build_preamble(self, max_tokens: int) -> str:
        """Return the summary and pinned ids of omitted turns, in about a third of `max_tokens`."""
        hidden_turns = [
            buffered_turn.entries
            for turn_id, buffered_turn in self._turns.items()
            if turn_id < self._first_visible_turn
        ]
        if not (self._ctx and (self.summary.before or hidden_turns)):
            return ""
        if self._preamble_cache[0] != (
            cache_key := (self.summary, len(hidden_turns), max_tokens // 100)
        ):
            summary = (
                build_extractive_summary(self.summary, hidden_turns)
                if hidden_turns
                else self.summary
            )
            id_descriptions = pinned_ids.trim_pinned_ids(summary.ids, max_tokens // 6)
            text = self._ctx.prompts.render_template(
                "compact-opening",
                summary=truncate_middle(summary.text, max_tokens // 6),
                ids="\n".join(
                    f"- {id}: {description}" for id, description in id_descriptions.items()
                ),
            )
            self._preamble_cache = cache_key, text
        return self._preamble_cache[1]

    def _get_visible_turns(self) -> dict[int, _BufferedTurn]:
        return {
            turn_id: buffered_turn
            for turn_id, buffered_turn in self._turns.items()
            if turn_id >= self._first_visible_turn
        }

    def _render_current_turn(
        self, turn: Turn, max_tokens: int, page_characters: int
    ) -> list[BaseMessage]:
        """Return the messages of `turn`, halving `page_characters` until they fit `max_tokens`."""
        available_tokens = max_tokens - estimate_tokens(self.build_preamble(max_tokens))
        current_messages = build_messages(turn.entries, page_characters, turn.parent_call_id)
        while (
            estimate_message_tokens(current_messages) > available_tokens
            and page_characters > MIN_PAGE_CHARACTERS
        ):
            page_characters //= 2
            current_messages = build_messages(turn.entries, page_characters, turn.parent_call_id)
        return current_messages

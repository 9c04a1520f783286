"""Append-only conversation event log, from which memory, resume, trace, undo and cost derive."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from sqlalchemy import (
    Row,
    Select,
    Subquery,
    bindparam,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.store.database import Database
from agentkit.store.events import (
    EVENT_FORMAT_VERSION,
    Event,
    JournalEntry,
    ModelReplyEvent,
    ModelUsageEvent,
    ToolResultEvent,
    UserMessageEvent,
    decode_event,
)
from agentkit.store.tables.journal import conversations, events, retained_usage
from agentkit.store.tables.service import tasks

_INCREMENT_LENGTH = (
    update(conversations)
    .where(conversations.c.id == bindparam("key"))
    .values(length=conversations.c.length + 1, updated=bindparam("now"))
    .returning(conversations.c.length, conversations.c.epoch)
)
_INSERT_EVENT = insert(events)
_USAGE_KIND = ModelUsageEvent.serialized_name


class ConversationLockError(AgentkitError):
    """Conflict with another turn that holds the conversation's lock or a newer epoch."""


@dataclass(frozen=True)
class Conversation:
    id: str
    owner: str
    name: str
    workspace: str
    title: str
    length: int
    epoch: int
    created: datetime
    updated: datetime


@dataclass(frozen=True)
class ConversationLease:
    """Epoch from `Journal.increment_epoch` that lets a worker preempt a conversation's writer."""

    conversation: str
    epoch: int


class Journal:
    """Conversations and events of one `owner`."""

    def __init__(self, db: Database, owner: str, lease: ConversationLease | None = None) -> None:
        self.db = db
        self.owner = owner
        self._lease = lease

    def find_conversation(self, name: str) -> Conversation | None:
        owner_filter = conversations.c.owner == self.owner
        with self.db.open_connection() as connection:
            query = select(conversations).where(owner_filter, conversations.c.name == name)
            row = connection.execute(query).first()
        return Conversation(*row) if row else None

    def get_conversation(self, name: str) -> Conversation:
        if conversation := self.find_conversation(name):
            return conversation
        raise build_unknown_name_error(
            "conversation", name, [candidate.name for candidate in self.list_conversations(200)]
        )

    def open_conversation(self, name: str | None, workspace: Path) -> Conversation:
        """Return the conversation `name`, creating it if missing. None creates an unnamed one."""
        if name is not None and not (0 < len(name) <= 200 and name.isprintable()):
            raise AgentkitError(
                f"Invalid conversation name {name[:40]!r}: use 1 to 200 printable characters."
            )
        if name and (existing_conversation := self.find_conversation(name)):
            return existing_conversation
        now, conversation_id = datetime.now(UTC), secrets.token_hex(16)
        new_conversation = Conversation(
            conversation_id,
            self.owner,
            name or conversation_id[:8],
            str(workspace),
            "",
            0,
            0,
            now,
            now,
        )
        try:
            with self.db.begin_transaction(durable=False) as connection:
                connection.execute(insert(conversations), vars(new_conversation))
        except IntegrityError:
            return self.open_conversation(name, workspace)
        return new_conversation

    def list_conversations(
        self,
        limit: int | None,
        workspace: Path | None = None,
        *,
        include_direct: bool = False,
        include_background: bool = False,
    ) -> list[Conversation]:
        """Return up to `limit` conversations, most recently updated first.

        Args:
            workspace: If set, return only the conversations in this workspace.
            include_direct: Include conversations that contain only direct tool calls.
            include_background: Include those of background tasks. They are excluded by default so
                that a task does not displace the user's latest conversation.
        """
        non_empty_filter = (
            conversations.c.length > 0 if include_direct else conversations.c.title != ""
        )
        query = select(conversations).where(conversations.c.owner == self.owner, non_empty_filter)
        if not include_background:
            query = query.where(~exists().where(tasks.c.conversation == conversations.c.id))
        if workspace:
            query = query.where(conversations.c.workspace == str(workspace))
        with self.db.open_connection() as connection:
            rows = connection.execute(query.order_by(conversations.c.updated.desc()).limit(limit))
            return [Conversation(*row) for row in rows]

    @contextmanager
    def lock_conversation(self, conversation_id: str) -> Iterator[int]:
        """Lock a conversation for one turn, and yield the epoch to pass to `append_event`.

        The lock excludes other turns and is released when its process exits. The epoch rejects
        stale writers that the lock cannot: a leftover thread, or a paused worker that holds it.

        Raises:
            ConversationLockError: If another turn holds the lock and there is no lease.
        """
        with self.db.try_lock(conversation_id) as is_acquired:
            if self._lease and self._lease.conversation == conversation_id:
                yield self._lease.epoch
            elif is_acquired:
                yield self.increment_epoch(conversation_id)
            else:
                raise ConversationLockError(
                    "Another turn is running in this conversation. Wait for it, or start a new one."
                )

    def increment_epoch(self, conversation_id: str) -> int:
        """Increment and return the conversation's epoch, so that earlier writers' appends fail."""
        with self.db.begin_transaction(durable=False) as connection:
            epoch: int | None = connection.scalar(
                update(conversations)
                .where(conversations.c.id == conversation_id)
                .values(epoch=conversations.c.epoch + 1)
                .returning(conversations.c.epoch)
            )
        if epoch is None:
            raise AgentkitError("This conversation was deleted. Start a new one.")
        return epoch

    def append_event(
        self,
        conversation_id: str,
        event: Event,
        event_json: str,
        *,
        turn: int | None,
        parent: str | None = None,
        epoch: int | None = None,
        durable: bool = False,
    ) -> JournalEntry:
        """Store `event`, serialized as `event_json`, and return its entry.

        Args:
            turn: Sequence number of the turn's first event. None starts a new turn.
            parent: ID of the tool call that the event is nested under.
            epoch: Epoch from `lock_conversation`. None skips the epoch check.
            durable: Sync the commit to disk.

        Raises:
            ConversationLockError: If `epoch` is stale or the conversation was deleted.
        """
        now = datetime.now(UTC)
        with self.db.begin_transaction(durable=durable) as connection:
            conversation_row = connection.execute(
                _INCREMENT_LENGTH, {"key": conversation_id, "now": now}
            ).first()
            if conversation_row is None or epoch not in (None, conversation_row.epoch):
                raise ConversationLockError(
                    "Another turn took over this conversation, so this one stopped."
                )
            entry = JournalEntry(
                event,
                conversation_id,
                conversation_row.length,
                turn or conversation_row.length,
                now,
                parent,
            )
            row = {
                "owner": self.owner,
                "kind": event.serialized_name,
                "version": EVENT_FORMAT_VERSION,
            }
            connection.execute(_INSERT_EVENT, vars(entry) | row | {"data": event_json})
            if isinstance(event, UserMessageEvent) and not event.direct and parent is None:
                title = " ".join(event.text[:400].replace("\0", " ").split())[:80] or "…"
                connection.execute(
                    update(conversations)
                    .where(conversations.c.id == conversation_id)
                    .values(
                        workspace=event.workspace,
                        title=func.coalesce(func.nullif(conversations.c.title, ""), title),
                    )
                )
        return entry

    def list_entries(
        self, conversation_id: str, *event_types: type[Event], start_sequence: int = 0
    ) -> list[JournalEntry]:
        """Return the entries from `start_sequence` onward, filtered by `event_types` if given."""
        query = select(events).where(
            events.c.conversation == conversation_id, events.c.sequence >= start_sequence
        )
        if event_types:
            query = query.where(
                events.c.kind.in_([event_type.serialized_name for event_type in event_types])
            )
        with self.db.open_connection() as connection:
            return [
                _row_to_entry(row) for row in connection.execute(query.order_by(events.c.sequence))
            ]

    def find_last_entry(self, conversation_id: str, event_type: type[Event]) -> JournalEntry | None:
        query = select(events).where(
            events.c.conversation == conversation_id,
            events.c.kind == event_type.serialized_name,
            events.c.parent.is_(None),
        )
        with self.db.open_connection() as connection:
            row = connection.execute(query.order_by(events.c.sequence.desc()).limit(1)).first()
        return _row_to_entry(row) if row else None

    def list_entries_since(
        self, event_type: type[Event], start_time: datetime, conversation_id: str | None = None
    ) -> list[JournalEntry]:
        """Return the `event_type` entries from `start_time` onward, oldest first.

        If `conversation_id` is None, search all of the owner's conversations.
        """
        query = self._build_since_query(event_type, start_time).order_by(events.c.at)
        if conversation_id:
            query = query.where(events.c.conversation == conversation_id)
        with self.db.open_connection() as connection:
            return [_row_to_entry(row) for row in connection.execute(query)]

    def list_usage_since(self, start_time: datetime) -> list[tuple[datetime, ModelUsageEvent]]:
        """Return the model requests from `start_time` onward, including deleted conversations'."""
        usage = self._build_usage_query(start_time)
        with self.db.open_connection() as connection:
            return [
                (timestamp, cast(ModelUsageEvent, decode_event(_USAGE_KIND, event_json)))
                for timestamp, event_json in connection.execute(select(usage).order_by(usage.c.at))
            ]

    def count_usage_since(self, start_time: datetime) -> int:
        query = select(func.count()).select_from(self._build_usage_query(start_time))
        with self.db.open_connection() as connection:
            return connection.execute(query).scalar_one()

    def _build_usage_query(self, start_time: datetime) -> Subquery:
        retained_query = select(retained_usage.c.at, retained_usage.c.data).where(
            retained_usage.c.owner == self.owner, retained_usage.c.at >= start_time
        )
        event_query = self._build_since_query(ModelUsageEvent, start_time)
        return (
            event_query.with_only_columns(events.c.at, events.c.data)
            .union_all(retained_query)
            .subquery()
        )

    def _build_since_query(self, event_type: type[Event], start_time: datetime) -> Select[Any]:
        return select(events).where(
            events.c.owner == self.owner,
            events.c.kind == event_type.serialized_name,
            events.c.at >= start_time,
        )

    def list_turns(self, conversation_id: str) -> list[int]:
        """Return the sequence number of each turn's first event."""
        query = select(events.c.turn).where(
            events.c.conversation == conversation_id,
            events.c.kind == UserMessageEvent.serialized_name,
            events.c.parent.is_(None),
        )
        with self.db.open_connection() as connection:
            return list(connection.scalars(query.order_by(events.c.sequence)))

    def search_entries(self, words: Sequence[str]) -> Iterator[tuple[Conversation, JournalEntry]]:
        """Yield the entries that may contain all of the lowercase `words`, newest first."""
        # SQLite case-folds only ASCII, so the caller must match words with other cased letters.
        searchable_words = [
            word
            for word in words
            if all(character.isascii() or character == character.upper() for character in word)
        ]
        escaped_words = [json.dumps(word, ensure_ascii=False)[1:-1] for word in searchable_words]
        query = select(events).where(
            events.c.conversation == bindparam("key"),
            events.c.kind.in_(
                [
                    event_type.serialized_name
                    for event_type in (UserMessageEvent, ModelReplyEvent, ToolResultEvent)
                ]
            ),
            *(events.c.data.icontains(word, autoescape=True) for word in escaped_words),
        )
        query = query.order_by(events.c.sequence.desc())
        for conversation in self.list_conversations(None, include_background=True):
            with self.db.open_connection() as connection:
                rows = connection.execute(query, {"key": conversation.id}).all()
            yield from ((conversation, _row_to_entry(row)) for row in rows)

    def copy_entries(
        self,
        source: Conversation,
        destination: Conversation,
        last_turn: int,
        excluded_types: Iterable[type[Event]],
    ) -> None:
        """Copy the entries of `source` through `last_turn` into the empty `destination`."""
        copied_columns = [column for column in events.c if column.name != "conversation"]
        source_query = select(literal(destination.id), *copied_columns).where(
            events.c.conversation == source.id,
            events.c.turn <= last_turn,
            events.c.kind.not_in([event_type.serialized_name for event_type in excluded_types]),
        )
        max_sequence_query = select(func.max(events.c.sequence)).where(
            events.c.conversation == destination.id
        )
        with self.db.begin_transaction() as connection:
            connection.execute(
                insert(events).from_select(["conversation", *copied_columns], source_query)
            )
            connection.execute(
                update(conversations)
                .where(conversations.c.id == destination.id)
                .values(title=source.title, length=max_sequence_query.scalar_subquery())
            )

    def delete_conversation(self, conversation: Conversation) -> None:
        """Delete `conversation` and all rows that reference it, but retain its token counts."""
        usage_query = select(events.c.owner, events.c.at, events.c.data).where(
            events.c.conversation == conversation.id, events.c.kind == _USAGE_KIND
        )
        with self.db.begin_transaction() as connection:
            connection.execute(
                insert(retained_usage).from_select(["owner", "at", "data"], usage_query)
            )
            connection.execute(delete(conversations).where(conversations.c.id == conversation.id))
        self.db.truncate_write_ahead_log()


def _row_to_entry(row: Row[Any]) -> JournalEntry:
    if row.version > EVENT_FORMAT_VERSION:
        raise AgentkitError("This conversation was written by a newer agentkit. Upgrade agentkit.")
    event = decode_event(row.kind, row.data)
    return JournalEntry(event, row.conversation, row.sequence, row.turn, row.at, row.parent)

"""Tables for conversations and their events."""

from sqlalchemy import Column, ForeignKey, Index, Integer, Table, Text, UniqueConstraint

from agentkit.store.tables import UtcDateTime, metadata

conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("length", Integer, nullable=False),
    # Fencing token: each turn that locks the conversation increments it to reject stale writers.
    Column("epoch", Integer, nullable=False),
    Column("created", UtcDateTime, nullable=False),
    Column("updated", UtcDateTime, nullable=False),
    UniqueConstraint("owner", "name", name="conversation_names"),
)

events = Table(
    "events",
    metadata,
    Column("conversation", ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    Column("sequence", Integer, primary_key=True, autoincrement=False),
    # Sequence number of the turn's first event.
    Column("turn", Integer, nullable=False),
    # ID of the enclosing tool call, for a sub-agent's events or a tool's model requests.
    Column("parent", Text),
    Column("owner", Text, nullable=False),
    Column("at", UtcDateTime, nullable=False),
    Column("kind", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("data", Text, nullable=False),
    Index("events_by_owner", "owner", "kind", "at"),
    Index("events_by_kind", "conversation", "kind", "sequence"),
)

# Usage events of deleted conversations, which still count towards spending. They contain no text.
retained_usage = Table(
    "retained_usage",
    metadata,
    Column("owner", Text, nullable=False),
    Column("at", UtcDateTime, nullable=False),
    Column("data", Text, nullable=False),
    Index("retained_usage_by_owner", "owner", "at"),
)

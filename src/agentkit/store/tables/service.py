"""Tables for API tokens, background tasks and workers."""

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Index, Integer, Table, Text

from agentkit.store.tables import UtcDateTime, metadata
from agentkit.store.tables.journal import conversations

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("owner", Text, nullable=False),
    Column("tools", JSON, nullable=False),
    Column("created", UtcDateTime, nullable=False),
    Column("expires", UtcDateTime),
    Column("revoked", UtcDateTime),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("conversation", ForeignKey(conversations.c.id, ondelete="CASCADE"), nullable=False),
    Column("workspace", Text, nullable=False),
    # User and model text is stored as JSON, because PostgreSQL's text type rejects NUL.
    Column("text", JSON, nullable=False),
    Column("attachments", JSON, nullable=False),
    Column("output", JSON, nullable=False),
    # The submitting token and its permitted tools. Both are NULL for a local account.
    Column("token", ForeignKey("tokens.id")),
    Column("tools", JSON(none_as_null=True)),
    Column("yes", Boolean, nullable=False),
    Column("allow", JSON, nullable=False),
    # IDs of the calls approved with `task approve`.
    Column("approved", JSON, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("deadline", UtcDateTime),
    Column("status", Text, nullable=False),
    # Incremented by each worker that claims the task. Only the latest attempt can set the result.
    Column("attempts", Integer, nullable=False),
    Column("created", UtcDateTime, nullable=False),
    Column("updated", UtcDateTime, nullable=False),
    Index("tasks_by_owner", "owner", "created"),
    Index("tasks_by_status", "status", "owner"),
    Index("tasks_by_conversation", "conversation"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    # Expiry of the last heartbeat, after which the worker is considered dead.
    Column("alive_until", UtcDateTime, nullable=False),
)

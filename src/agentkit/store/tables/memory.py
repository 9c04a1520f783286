"""Tables for long-term memory: facts and tool-use episodes."""

from sqlalchemy import JSON, Column, ForeignKey, Index, Integer, LargeBinary, Table, Text

from agentkit.store.tables import UtcDateTime, metadata
from agentkit.store.tables.journal import conversations

# A row's text is immutable and its ID is never reused, so a process can cache rows.
memories = Table(
    "memories",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("owner", Text, nullable=False),
    # Empty for a fact that applies to every workspace.
    Column("workspace", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("created", UtcDateTime, nullable=False),
    # Embedding as 16-bit floats, computed lazily by the first search.
    Column("vector", LargeBinary),
    Column("embedded_by", Text),
    Index("memories_by_owner", "owner", "workspace", "id"),
    sqlite_autoincrement=True,
)

episodes = Table(
    "episodes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("conversation", ForeignKey(conversations.c.id, ondelete="CASCADE"), nullable=False),
    Column("turn", Integer, nullable=False),
    Column("created", UtcDateTime, nullable=False),
    # The request's distinct words, sorted and joined by spaces.
    Column("words", Text, nullable=False),
    # 0 for a plain success, 1 if a failure came first, 2 if the user corrected it.
    Column("weight", Integer, nullable=False),
    Column("example", JSON, nullable=False),
    Index("episodes_by_owner", "owner", "workspace", "id"),
    Index("episodes_by_turn", "conversation", "turn"),
    sqlite_autoincrement=True,
)

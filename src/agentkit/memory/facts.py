"""Storage of facts and preferences, scoped by user and workspace."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import Row, bindparam, delete, insert, select, update

from agentkit.errors import AgentkitError
from agentkit.store.tables.memory import memories
from agentkit.toolkit.contexts import Context

MAX_FACT_CHARACTERS = 1000
_MAX_IDS_PER_QUERY = 5000
_FACT_ID = re.compile(r"(?:memory\s*)?[m#]?-?([0-9]{1,9})", re.IGNORECASE)
_IN_SCOPE = (memories.c.owner == bindparam("user")) & (
    (memories.c.workspace == "") | (memories.c.workspace == bindparam("directory"))
)
_SELECT_ROW_IDS = select(memories.c.id).where(_IN_SCOPE)
_SELECT_ROWS = select(memories).where(
    _IN_SCOPE, memories.c.id.in_(bindparam("numbers", expanding=True))
)


@dataclass(frozen=True)
class Fact:
    id: str
    text: str
    workspace: str
    """Workspace path, or an empty string if the fact applies to every workspace."""
    created: datetime

    @classmethod
    def from_row(cls, row: Row[Any]) -> Fact:
        return cls(f"M{row.id}", row.text, row.workspace, row.created)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Fact:
        created = datetime.fromisoformat(fields["created"])
        return cls(fields["id"], fields["text"], fields["workspace"], created)

    @property
    def row_id(self) -> int:
        return int(self.id[1:])


def parse_fact_id(fact_id: str) -> int | None:
    """Return the row id in `fact_id` (12 for "M12", "m-12" or "12"), or None if it is not an id."""
    match = _FACT_ID.fullmatch(fact_id.strip())
    return int(match[1]) if match else None


def normalize_fact(text: str) -> str:
    """Return `text` as one line, without a leading "remember that".

    Raises:
        AgentkitError: If the result has no words or exceeds `MAX_FACT_CHARACTERS`.
    """
    line = " ".join(text.replace("\0", " ").encode(errors="replace").decode().split())
    line = re.sub(r"(?i)^(?:(?:please )?remember(?: that\b|:)|请?记住)[\s:：,，]*", "", line)
    if not re.search(r"\w", line):
        raise AgentkitError("fact contains no words. Give the fact as a sentence.")
    if len(line) > MAX_FACT_CHARACTERS:
        raise AgentkitError(
            f"fact has {len(line):,} characters; the maximum is {MAX_FACT_CHARACTERS:,}. "
            "Split it, or store it in a file."
        )
    return line


class FactStore:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._scope_parameters = {"user": ctx.user, "directory": str(ctx.workspace)}

    def list_row_ids(self) -> set[int]:
        with self._ctx.db.open_connection() as connection:
            return set(connection.execute(_SELECT_ROW_IDS, self._scope_parameters).scalars().all())

    def fetch_rows(self, row_ids: Iterable[int]) -> list[Row[Any]]:
        rows: list[Row[Any]] = []
        id_iterator = iter(row_ids)
        while id_batch := list(islice(id_iterator, _MAX_IDS_PER_QUERY)):
            with self._ctx.db.open_connection() as connection:
                rows += connection.execute(
                    _SELECT_ROWS, self._scope_parameters | {"numbers": id_batch}
                )
        return sorted(rows, key=lambda row: row.id)

    def get_facts(self, row_ids: Iterable[int]) -> list[Fact]:
        """Return the existing facts among `row_ids`, oldest first."""
        return [*map(Fact.from_row, self.fetch_rows(row_ids))]

    def add_fact(self, text: str, workspace: str) -> Fact:
        ctx = self._ctx
        row = {"owner": ctx.user, "workspace": workspace, "text": text, "created": ctx.now}
        with ctx.db.begin_transaction() as connection:
            return Fact.from_row(
                connection.execute(insert(memories).returning(memories), row).one()
            )

    def remove_facts(self, facts: Collection[Fact]) -> int:
        """Delete `facts` and return the number of rows deleted."""
        id_filter = memories.c.id.in_([fact.row_id for fact in facts])
        with self._ctx.db.begin_transaction() as connection:
            return connection.execute(
                delete(memories).where(_IN_SCOPE, id_filter), self._scope_parameters
            ).rowcount

    def restore_facts(self, facts: Sequence[Fact]) -> None:
        with self._ctx.db.begin_transaction() as connection:
            for fact in facts:
                row = vars(fact) | {"id": fact.row_id, "owner": self._ctx.user}
                connection.execute(insert(memories), row)

    def save_vectors(self, model_name: str, vectors: dict[int, bytes]) -> None:
        statement = update(memories).where(memories.c.id == bindparam("number"))
        rows = [
            {"number": row_id, "vector": vector, "embedded_by": model_name}
            for row_id, vector in vectors.items()
        ]
        with self._ctx.db.begin_transaction(durable=False) as connection:
            connection.execute(statement, rows)

"""A file's data rows as a DuckDB relation, before type inference."""
# ruff: noqa: S608 - every name and value is escaped by `quote_identifier` or `quote_literal`

import csv
import glob
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from agentkit.domains.data.columns import (
    STORED_DECIMAL_MARK,
    StoredType,
    quote_identifier,
    quote_literal,
)
from agentkit.errors import AgentkitError
from agentkit.workspace.tables.cells import NumberCell
from agentkit.workspace.tables.records import Record
from agentkit.workspace.tables.sheets import RowCleaner

SAMPLE_ROWS = 500
MAX_COLUMNS = 2000
CSV_DIALECT = "auto_detect=false, header=false, quote='\"', escape='\"', hive_partitioning=false"
LINE_COLUMN = '" line"'
"""No column of a file has this name, because normalized names contain no space."""


@dataclass(frozen=True)
class RawTable:
    relation: str
    column_names: list[str]
    text_sql: dict[str, str]
    """SQL for the trimmed text of each column whose type must be inferred."""
    notes: list[str] = field(default_factory=list)
    delimiter: str = ""
    line_sql: str = "NULL"
    sheets: tuple[str, ...] = ()
    """All of the file's sheets or tables."""
    column_types: dict[str, str] = field(default_factory=dict)
    """SQL type of each column that is not in `text_sql`."""
    stored_types: dict[str, StoredType] = field(default_factory=dict)
    """Type that a typed source stores for each column of `text_sql`."""
    column_errors: dict[str, str] = field(default_factory=dict)
    is_in_place: bool = False
    """True if every scan of `relation` reads the file again."""
    sample_rows: list[tuple[Any, ...]] | None = None
    """Line number and `text_sql` values of the leading rows, if they are known without a scan."""
    remove_guard: Callable[[], RawTable | None] | None = None
    """Full scan of a guarded CSV. It returns an unguarded table, or None if a copy is needed."""


def escape_glob(path: Path) -> str:
    """Escape glob characters in `path`, because DuckDB treats every path as a glob."""
    return glob.escape(str(path))


def check_column_count(file_name: str, column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise AgentkitError(f"{file_name} has over {MAX_COLUMNS:,} columns. Split it.")


def build_trim_sql(name: str) -> str:
    cell_sql = quote_identifier(name)
    # Only cells with surrounding whitespace or non-ASCII characters need normalization.
    is_clean_sql = (
        f"strlen({cell_sql}) = length({cell_sql}) AND {cell_sql} >= '!'"
        f" AND NOT suffix({cell_sql}, ' ') AND NOT suffix({cell_sql}, chr(9))"
    )
    normalized_sql = f"replace(replace(nfc_normalize({cell_sql}), chr(160), ' '), chr(65279), '')"
    trimmed_sql = f"nullif(trim({normalized_sql}, ' \t\u3000'), '')"
    return f"(CASE WHEN {is_clean_sql} THEN {cell_sql} ELSE {trimmed_sql} END)"


def build_varchar_struct(names: Iterable[str]) -> str:
    return "{" + ", ".join(f"{quote_literal(name)}: 'VARCHAR'" for name in names) + "}"


def get_stored_type(*, has_numbers: bool, has_text: bool) -> StoredType:
    return "mixed" if has_numbers and has_text else "number" if has_numbers else "text"


def create_table(
    db: duckdb.DuckDBPyConnection,
    rows: Iterable[Iterable[object]],
    names: list[str],
    temporary_directory: Path,
) -> str:
    """Create a table from `rows`, each a line number and one cell per name. Return its name."""
    table_name = f"raw_{uuid4().hex}"
    path = temporary_directory / f"{table_name}.csv"
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        csv.writer(stream).writerows(rows)
    db.execute(
        f"CREATE TABLE {table_name} AS SELECT * REPLACE ({LINE_COLUMN}::BIGINT AS {LINE_COLUMN})"
        f" FROM read_csv({quote_literal(escape_glob(path))}, {CSV_DIALECT}, delim=',',"
        f" new_line='\\r\\n', columns={build_varchar_struct([' line', *names])})"
    )
    path.unlink()
    return table_name


def copy_typed_rows(
    db: duckdb.DuckDBPyConnection, cleaner: RowCleaner, temporary_directory: Path
) -> tuple[str, dict[str, StoredType]]:
    """Copy the rows of a source with typed cells. Return a relation and its stored types."""
    number_indexes: set[int] = set()
    text_indexes: set[int] = set()

    def mark_numbers(records: Iterable[Record]) -> Iterator[list[object]]:
        for line_number, cells in records:
            row: list[object] = [line_number, *cells]
            for index, cell in enumerate(cells):
                if type(cell) is NumberCell:
                    number_indexes.add(index)
                    row[index + 1] = cell.replace(".", STORED_DECIMAL_MARK, 1)
                elif cell:
                    text_indexes.add(index)
            yield row

    table_name = create_table(db, mark_numbers(cleaner), cleaner.columns, temporary_directory)
    stored_types = {
        name: get_stored_type(has_numbers=index in number_indexes, has_text=index in text_indexes)
        for index, name in enumerate(cleaner.columns)
    }
    return table_name, stored_types


def build_text_sql(name: str, stored_type: StoredType) -> str:
    """Return SQL for column `name` of a copy. Only a mixed column keeps `STORED_DECIMAL_MARK`."""
    cell_sql = quote_identifier(name)
    if stored_type == "number":
        return f"replace({cell_sql}, '{STORED_DECIMAL_MARK}', '.')"
    return cell_sql

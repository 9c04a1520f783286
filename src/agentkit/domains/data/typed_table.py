"""Typed view of a tabular file in a DuckDB connection with external access disabled."""
# ruff: noqa: S608 - every name and value is escaped by `quote_identifier` or `quote_literal`

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import duckdb

from agentkit.domains.data import loaders, raw_table, spellings
from agentkit.domains.data.column_inference import infer_columns
from agentkit.domains.data.columns import (
    FormatHints,
    Sample,
    build_invalid_column,
    build_missing_test,
    quote_identifier,
    quote_literal,
)
from agentkit.domains.data.jobs import ResourceLimits, TableSource
from agentkit.errors import AgentkitError
from agentkit.workspace.tables.cells import is_missing

MAX_ORDERED_CODES = 100_000


@contextmanager
def open_table(
    source: TableSource, limits: ResourceLimits, temporary_directory: Path
) -> Iterator[TypedTable]:
    config: dict[str, Any] = {
        "memory_limit": f"{limits.memory_mb}MB",
        "temp_directory": str(temporary_directory / "spill"),
        "max_temp_directory_size": "8GB",
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(config=config) as db:
            allowed_paths_sql = (
                f"{quote_literal(source.path)}, {quote_literal(raw_table.escape_glob(source.path))}"
            )
            db.execute(
                f"SET TimeZone = {quote_literal(limits.timezone)}; SET enable_progress_bar = false;"
                f" SET allowed_paths = [{allowed_paths_sql}]; SET allowed_directories ="
                f" [{quote_literal(temporary_directory)}]; SET python_enable_replacements = false;"
                " SET enable_external_access = false; SET lock_configuration = true"
            )
            yield TypedTable(db, source, temporary_directory)
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        raise AgentkitError(
            f"The query exceeded the memory limit of {limits.memory_mb} MB. "
            "Simplify it, or increase memory_mb in [data]."
        ) from error
    except (duckdb.Error, OSError) as error:
        raise AgentkitError(
            f"Cannot read {source.name} as a table: {summarize_error(error)}"
        ) from error


def summarize_error(error: Exception) -> str:
    return " ".join(str(error).split("\n\n")[0].split())[:400]


def run_with_retry[T](tables: Sequence[TypedTable], operation: Callable[[], T]) -> T:
    """Call `operation`, and correct `tables` and retry while a cell contradicts their samples."""
    while True:
        try:
            return operation()
        except duckdb.Error as error:
            if not any(table.recover_from_error(error) for table in tables):
                raise


class TypedTable:
    """Table whose column types are inferred from a sample and corrected during queries.

    Call `build_query`, `create_view` and the methods that scan inside `run_with_retry`.
    """

    def __init__(
        self,
        db: duckdb.DuckDBPyConnection,
        source: TableSource,
        temporary_directory: Path,
        name: str = "data",
    ) -> None:
        self.db, self.source, self.name = db, source, name
        self.temporary_directory = temporary_directory
        self._computed_names: set[str] = set()
        self.raw_table = loaders.load_raw_table(db, source, temporary_directory, in_place=True)
        self._sample_table()

    def get_notes(self, names: Iterable[str]) -> list[str]:
        """Return the notes on the rows, and on the columns `names`."""
        return [*self.raw_table.notes, *filter(None, (self.columns[name].note for name in names))]

    def get_sample(self, name: str) -> Sample:
        return self._samples.get(name, {})

    def use_computed_readings(self, names: Iterable[str]) -> bool:
        """Replace each of the columns `names` by its `alternative`. Return whether any has one."""
        new_names = {name for name in names if self.columns[name].alternative}
        self._computed_names |= new_names
        self.columns |= {name: self.columns[name].computed_reading for name in new_names}
        return bool(new_names)

    def verify_columns(self, names: Sequence[str]) -> None:
        """Check every cell of the columns `names` now, unless the scans would be expensive.

        Otherwise the guards in `build_query` check the cells that a query reads.
        """
        if not (self._is_fully_sampled or self.raw_table.is_in_place):
            self._verify_types(names)
            if uncounted_names := list(filter(self._is_uncounted, names)):
                for name in uncounted_names:
                    self._count_spellings(name)
                self._infer_columns()

    def build_query(self, names: Iterable[str], ordered_names: Sequence[str] = ()) -> str:
        """Return a SELECT of the columns `names`. Codes in `ordered_names` sort by their value."""
        projections = (
            f"{self._build_guarded_sql(name, name in ordered_names)} AS {quote_identifier(name)}"
            for name in names
        )
        return f"SELECT {', '.join(projections) or 'NULL'} FROM {self.raw_table.relation}"

    def create_view(self, names: Iterable[str], ordered_names: Sequence[str] = ()) -> None:
        query = self.build_query(names, ordered_names)
        self.db.execute(f"CREATE OR REPLACE VIEW {quote_identifier(self.name)} AS {query}")

    def recover_from_error(self, error: duckdb.Error) -> bool:
        """Correct the columns after the query error `error`. Return whether to retry the query."""
        if self.raw_table.remove_guard and _needs_copy(error):
            self.raw_table = self.raw_table.remove_guard() or loaders.load_raw_table(
                self.db, self.source, self.temporary_directory, in_place=False
            )
            self._sample_table()
            return True
        try:
            return self._correct_columns(error)
        except duckdb.Error as scan_error:
            if not (
                self.raw_table.remove_guard
                and _needs_copy(scan_error)
                and self.recover_from_error(scan_error)
            ):
                raise
            return True

    def _correct_columns(self, error: duckdb.Error) -> bool:
        if abort_match := re.search(rf"agentkit:{self.name}:(\w+):(\d+)", str(error)):
            name = self.raw_table.column_names[int(abort_match[2])]
            if abort_match[1] == "spelling":
                self._count_spellings(name)
            elif name in self.raw_table.column_errors or not self._extend_sample(name):
                # A later cell of another column may prove the format of an ambiguous one.
                if self.columns[name].is_ambiguous and not self._is_fully_sampled:
                    self._verify_types(self.raw_table.column_names)
                    if not self.columns[name].is_ambiguous:
                        return True
                raise AgentkitError(self.columns[name].note) from error
        else:
            # A column that is empty in the sample defaults to VARCHAR, which can fail binding.
            empty_names = [name for name, column in self.columns.items() if column.kind == "empty"]
            if not (
                isinstance(error, duckdb.BinderException)
                and not self._is_fully_sampled
                and any(map(self._extend_sample, empty_names))
            ):
                return False
        self._infer_columns()
        return True

    def _sample_table(self) -> None:
        table = self.raw_table
        projections = ", ".join([table.line_sql, *table.text_sql.values()])
        rows = (
            table.sample_rows
            or self.db.sql(
                f"SELECT {projections} FROM {table.relation} LIMIT {raw_table.SAMPLE_ROWS}"
            ).fetchall()
        )
        self._is_fully_sampled = len(rows) < raw_table.SAMPLE_ROWS
        self._samples: dict[str, dict[str, int | None]] = {name: {} for name in table.text_sql}
        self._unparsable_cells: dict[str, str] = {}
        self._canonical_spellings: dict[str, dict[str, str]] = {}
        for position, (name, sample) in enumerate(self._samples.items(), 1):
            for row in rows:
                if not is_missing(row[position] or ""):
                    sample.setdefault(row[position], row[0])
            if self._is_fully_sampled:
                self._store_spellings(
                    name, list(Counter(filter(None, (row[position] for row in rows))).items())
                )
        self._infer_columns()

    def _infer_columns(self) -> None:
        source, table = self.source, self.raw_table
        hints = FormatHints(
            source.today, source.dates, source.decimal, table.delimiter, self._is_fully_sampled
        )
        self.columns = infer_columns(table, self._samples, hints)
        for name, cell in self._unparsable_cells.items():
            self.columns[name] = build_invalid_column(
                name, table.text_sql[name], self._samples[name], cell, "a valid number or date"
            )
        self.use_computed_readings(list(self._computed_names))
        for name, canonical_spellings in self._canonical_spellings.items():
            if canonical_spellings and self.columns[name].kind == "text":
                self.columns[name] = spellings.merge_spellings(
                    self.columns[name], canonical_spellings
                )

    def _verify_types(self, names: Sequence[str]) -> None:
        pending_names = list(names)
        while extended_names := list(filter(self._extend_sample, pending_names)):
            previous_columns = self.columns
            self._infer_columns()
            pending_names = [
                name
                for name in names
                if name in extended_names or previous_columns[name] != self.columns[name]
            ]

    def _extend_sample(self, name: str) -> bool:
        """Add unconvertible cells of column `name` to its sample. Return whether there were any."""
        table, column = self.raw_table, self.columns[name]
        if column.kind == "text" or name not in table.text_sql or name in table.column_errors:
            return False
        cell_sql, sample = table.text_sql[name], self._samples[name]
        unconverted_cells = dict(
            self.db.sql(
                f"SELECT {cell_sql}, {table.line_sql} FROM {table.relation} WHERE"
                f" ({column.value_sql}) IS NULL AND NOT {build_missing_test(cell_sql)} LIMIT 200"
            ).fetchall()[::-1]
        )
        if unconverted_cells and unconverted_cells.keys() <= sample.keys():
            if column.is_ambiguous:
                return False
            # These cells match the format but are invalid values, such as 30 February.
            self._unparsable_cells[name] = next(reversed(unconverted_cells))
        for cell, line_number in reversed(unconverted_cells.items()):
            sample.setdefault(cell, line_number)
        return bool(unconverted_cells)

    def _build_guarded_sql(self, name: str, is_ordered: bool) -> str:
        """Return SQL for column `name` that aborts at a cell that contradicts the sample."""
        column, cell_sql = self.columns[name], self.raw_table.text_sql.get(name)
        if cell_sql is None:
            return column.value_sql
        if column.kind != "text":
            if self._is_fully_sampled and column.value_sql.startswith("try_cast("):
                return column.value_sql
            typed_null = "NULL::TIMESTAMP" if column.kind == "date" else "NULL::DOUBLE"
            return (
                f"coalesce({typed_null if column.is_ambiguous else column.value_sql}, CASE WHEN"
                f" NOT {build_missing_test(cell_sql)} THEN"
                f" {self._build_abort_sql('type', name)} END)"
            )
        if column.alternative and is_ordered:
            return self._build_ordered_sql(name)
        if self._is_uncounted(name):
            return spellings.build_spelling_guard(
                quote_identifier(name),
                column.value_sql,
                self._samples[name],
                self._build_abort_sql("spelling", name),
            )
        return column.value_sql

    def _build_ordered_sql(self, name: str) -> str:
        """Return SQL that casts column `name` to an enum, whose text sorts by value."""
        column, type_name = self.columns[name], f"order_{uuid4().hex}"
        value_sql = column.computed_reading.value_sql
        self.db.execute(
            f"CREATE TABLE {type_name}_values AS SELECT DISTINCT {column.value_sql} AS text,"
            f" {value_sql} AS number FROM {self.raw_table.relation} WHERE {column.value_sql} IS NOT"
            f" NULL LIMIT {MAX_ORDERED_CODES + 1}"
        )
        [(value_count, text_count)] = self.db.sql(
            f"SELECT count(*), count(*) - count(number) FROM {type_name}_values"
            f" WHERE NOT {build_missing_test('text')}"
        ).fetchall()
        if (
            text_count
            or value_count > MAX_ORDERED_CODES - 100
            or column.computed_reading.is_ambiguous
        ):
            self.columns[name] = replace(column, note=f"{name} is sorted as text.")
            return column.value_sql
        self.db.execute(
            f"CREATE TYPE {type_name} AS ENUM (SELECT text FROM {type_name}_values"
            " WHERE number IS NOT NULL ORDER BY number, text)"
        )
        return f"try_cast({column.value_sql} AS {type_name})"

    def _build_abort_sql(self, reason: Literal["type", "spelling"], name: str) -> str:
        """Return SQL that aborts the query with a marker that `recover_from_error` parses."""
        return f"error('agentkit:{self.name}:{reason}:{self.raw_table.column_names.index(name)}')"

    def _is_uncounted(self, name: str) -> bool:
        """Return whether column `name` may be categorical, and its spellings are not counted."""
        return (
            self.columns[name].kind == "text"
            and not self.columns[name].alternative
            and len(self._samples[name]) <= spellings.MAX_CATEGORIES
            and name not in self._canonical_spellings
        )

    def _count_spellings(self, name: str) -> None:
        cell_sql = self.raw_table.text_sql[name]
        spelling_counts = self.db.sql(
            f"SELECT {cell_sql}, count(*) FROM {self.raw_table.relation} "
            f"WHERE {cell_sql} IS NOT NULL GROUP BY 1 LIMIT {spellings.MAX_CATEGORIES + 1}"
        ).fetchall()
        self._store_spellings(name, spelling_counts)

    def _store_spellings(self, name: str, spelling_counts: Sequence[tuple[str, int]]) -> None:
        self._canonical_spellings[name] = (
            spellings.map_variant_spellings(spelling_counts)
            if len(spelling_counts) <= spellings.MAX_CATEGORIES
            else {}
        )


def _needs_copy(error: duckdb.Error) -> bool:
    """Return whether `error` shows that a CSV cannot be queried in place."""
    return isinstance(error, duckdb.InvalidInputException) and bool(
        re.search(f"CSV|state machine|{loaders.CLEANUP_MARKER}", str(error))
    )

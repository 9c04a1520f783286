"""Loaders that expose a file's data rows as a `RawTable`. `RowCleaner` decides which rows count."""
# ruff: noqa: S608 - every name and value is escaped by `quote_identifier` or `quote_literal`

import csv
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import duckdb

from agentkit.domains.data import columnar_loaders, raw_table
from agentkit.domains.data.columns import StoredType, quote_identifier, quote_literal
from agentkit.domains.data.jobs import TableSource
from agentkit.domains.data.raw_table import LINE_COLUMN, RawTable
from agentkit.domains.data.row_guard import (
    TAIL_ROWS,
    build_cleanup_query,
    build_cleanup_test,
    build_label_only_test,
    build_sparse_row_test,
    may_end_table,
)
from agentkit.errors import AgentkitError
from agentkit.workspace.tables.cells import NumberCell
from agentkit.workspace.tables.formats import DATABASE_SUFFIXES
from agentkit.workspace.tables.records import (
    Record,
    choose_sheet,
    normalize_text,
    read_delimited_file,
)
from agentkit.workspace.tables.sections import is_label_only
from agentkit.workspace.tables.sheets import (
    MAX_LISTED_LINES,
    RowCleaner,
    SheetReader,
    describe_label_only_rows,
)

MIN_IN_PLACE_BYTES = 4_000_000
"""Size above which a CSV is queried without a copy, unless its rows need cleanup."""
CLEANUP_MARKER = "agentkit:cleanup"
"""Error text with which an in-place scan aborts at a row that may need cleanup."""
_TAIL_BYTES = 100_000


def load_raw_table(
    db: duckdb.DuckDBPyConnection, source: TableSource, temporary_directory: Path, in_place: bool
) -> RawTable:
    suffix, byte_count = source.path.suffix.lower(), source.path.stat().st_size
    if not byte_count:
        raise AgentkitError(f"{source.name} is empty. Export it again.")
    if suffix == ".parquet":
        return columnar_loaders.load_parquet(db, source.path, temporary_directory)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return columnar_loaders.load_json(db, source.path, temporary_directory)
    if suffix in DATABASE_SUFFIXES:
        return _load_sqlite(db, source, temporary_directory)
    sheet = SheetReader(source.path, source.encoding, source.sheet, for_aggregation=True)
    raw_table.check_column_count(source.name, len(sheet.columns))
    if in_place and byte_count > MIN_IN_PLACE_BYTES and sheet.delimiter and not source.encoding:
        # The in-place attempt consumes the reader's first rows, so the fallback reopens the file.
        return _load_csv_in_place(db, sheet) or load_raw_table(
            db, source, temporary_directory, in_place=False
        )
    stored_types: dict[str, StoredType] = {}
    if sheet.delimiter:
        rows = ((line_number, *cells) for line_number, cells in sheet)
        relation = raw_table.create_table(db, rows, sheet.columns, temporary_directory)
    else:
        relation, stored_types = raw_table.copy_typed_rows(db, sheet, temporary_directory)
    text_sql = {
        name: raw_table.build_text_sql(name, stored_types.get(name, "text"))
        for name in sheet.get_used_columns().values()
    }
    return RawTable(
        relation,
        list(text_sql),
        text_sql,
        sheet.aggregation_notes,
        sheet.delimiter,
        LINE_COLUMN,
        sheet.sheets,
        stored_types=stored_types,
        column_errors=sheet.column_errors,
    )


def _load_csv_in_place(db: duckdb.DuckDBPyConnection, sheet: SheetReader) -> RawTable | None:
    """Return a relation that reads the CSV directly, or None if its rows need cleanup."""
    leading_records = list(islice(sheet, raw_table.SAMPLE_ROWS))
    if (
        not leading_records
        or sheet.has_cleaned_rows
        or may_end_table(sheet, _read_last_rows(sheet))
    ):
        return None
    reader_sql = (
        f"read_csv({quote_literal(raw_table.escape_glob(sheet.path))}, {raw_table.CSV_DIALECT},"
        f" delim={quote_literal(sheet.delimiter)}, skip={leading_records[0].line - 1},"
        f" columns={raw_table.build_varchar_struct(sheet.columns)})"
    )
    sample_rows, parsed_rows = [cells for _, cells in leading_records], []
    with suppress(duckdb.InvalidInputException):
        parsed_rows = db.sql(f"FROM {reader_sql} LIMIT {len(sample_rows)}").fetchall()
    if sample_rows != [[normalize_text(cell or "").strip() for cell in row] for row in parsed_rows]:
        return None
    text_sql = {name: raw_table.build_trim_sql(name) for name in sheet.get_used_columns().values()}
    used_indexes = list(sheet.get_used_columns())
    unused_names = [name for name in sheet.columns if name not in text_sql]
    test_sql = build_cleanup_test(sheet, sample_rows, unused_names=unused_names)
    sparse_sql = build_sparse_row_test(sheet, sample_rows)
    table = RawTable(
        reader_sql,
        list(text_sql),
        text_sql,
        sheet.aggregation_notes,
        sheet.delimiter,
        is_in_place=True,
        sample_rows=[
            (line_number, *(cells[index] for index in used_indexes))
            for line_number, cells in leading_records
        ],
    )

    def remove_guard() -> RawTable | None:
        with suppress(duckdb.InvalidInputException):
            if db.sql(f"SELECT 1 FROM {reader_sql} WHERE {test_sql} LIMIT 1").fetchall() and (
                unused_names or db.sql(build_cleanup_query(sheet, reader_sql, test_sql)).fetchall()
            ):
                return None
            [(row_count,)] = db.sql(
                f"SELECT count(*) FROM {reader_sql} WHERE CASE WHEN {sparse_sql}"
                f" THEN {build_label_only_test(sheet)} END"
            ).fetchall()
            lines = _find_label_only_lines(sheet, leading_records[0].line, row_count)
            return replace(table, notes=sheet.notes + describe_label_only_rows(lines, row_count))
        return None

    abort_test_sql = build_cleanup_test(
        sheet, sample_rows, unused_names=unused_names, matches_sparse_rows=True
    )
    guard_sql = f"CASE WHEN {abort_test_sql} THEN error('{CLEANUP_MARKER}') ELSE true END"
    return replace(
        table, relation=f"(FROM {reader_sql} WHERE {guard_sql})", remove_guard=remove_guard
    )


def _find_label_only_lines(sheet: SheetReader, first_line: int, row_count: int) -> list[int]:
    """Return the first lines of `row_count` label-only rows. DuckDB reports no line numbers."""
    with closing(read_delimited_file(sheet.path).rows) as records:
        lines = (
            line_number
            for line_number, cells in records
            if line_number >= first_line and is_label_only(cells, sheet.heading_indexes)
        )
        return list(islice(lines, min(row_count, MAX_LISTED_LINES)))


def _read_last_rows(sheet: SheetReader) -> list[list[str]]:
    with sheet.path.open("rb") as stream:
        stream.seek(max(0, sheet.path.stat().st_size - _TAIL_BYTES))
        lines = stream.read().rstrip().splitlines()[-TAIL_ROWS:] or [b""]
    # Each line is parsed alone, because the first may start inside a quoted field.
    rows = (
        next(csv.reader([line.decode(errors="replace")], delimiter=sheet.delimiter))
        for line in lines
    )
    return [[cell.strip() for cell in row] or [""] for row in rows]


def _load_sqlite(
    db: duckdb.DuckDBPyConnection, source: TableSource, temporary_directory: Path
) -> RawTable:
    # Use the sqlite3 module, because DuckDB would have to download its SQLite extension.
    try:
        with closing(sqlite3.connect(f"{source.path.as_uri()}?mode=ro", uri=True)) as connection:
            table_cursor = connection.execute(
                "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
                "AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name <> 'data', type"
            )
            table_names = [name for (name,) in table_cursor]
            table_name, notes = choose_sheet(source.path, "table", table_names, source.sheet, bool)
            rows = connection.execute(f"SELECT * FROM {quote_identifier(table_name)}")
            cleaner = RowCleaner(
                source.path.name,
                [description[0] for description in rows.description],
                (
                    Record(line_number, list(map(_format_sqlite_value, row)))
                    for line_number, row in enumerate(rows, 1)
                ),
                notes,
            )
            relation, stored_types = raw_table.copy_typed_rows(db, cleaner, temporary_directory)
    except sqlite3.Error as error:
        raise AgentkitError(f"Cannot read {source.path.name} as SQLite: {error}.") from error
    text_sql = {name: raw_table.build_text_sql(name, stored_types[name]) for name in stored_types}
    return RawTable(
        relation,
        cleaner.columns,
        text_sql,
        cleaner.aggregation_notes,
        sheets=tuple(table_names),
        stored_types=stored_types,
    )


def _format_sqlite_value(value: object) -> str:
    if isinstance(value, int | float):
        return NumberCell(repr(value).removesuffix(".0"))
    if isinstance(value, bytes):
        return f"({len(value)} bytes)"
    return "" if value is None else normalize_text(str(value)).strip()

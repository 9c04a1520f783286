"""Loaders for Parquet and JSON, which DuckDB parses itself."""
# ruff: noqa: S608 - every name and value is escaped by `quote_identifier` or `quote_literal`

import codecs
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from shutil import copyfileobj
from uuid import uuid4

import duckdb

from agentkit.domains.data import raw_table
from agentkit.domains.data.columns import (
    STORED_DECIMAL_MARK,
    StoredType,
    quote_identifier,
    quote_literal,
)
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
from agentkit.workspace.tables.headers import normalize_column_names
from agentkit.workspace.tables.records import Record, normalize_text
from agentkit.workspace.tables.sheets import MAX_LISTED_LINES, RowCleaner, describe_label_only_rows

_JSON_STRING_PATTERN = r'"(?:[^"\\]|\\.)*"'
_LONG_NUMBER_PATTERN = r"-?(?:\d[\d.]{16,}|0\.00000\d+)(?:[eE][-+]?\d+)?"
"""JSON numbers that DuckDB's parser may round, or rewrite with an exponent."""


def load_parquet(db: duckdb.DuckDBPyConnection, path: Path, temporary_directory: Path) -> RawTable:
    reader_sql = (
        f"read_parquet({quote_literal(raw_table.escape_glob(path))}, hive_partitioning=false)"
    )
    schema = db.sql(f"FROM {reader_sql}")
    raw_table.check_column_count(path.name, len(schema.columns))
    names = normalize_column_names(schema.columns)
    types = dict(zip(names, map(str, schema.types), strict=True))
    text_names = [name for name in names if types[name] == "VARCHAR"]
    table = RawTable(
        f"{reader_sql} AS renamed({', '.join(map(quote_identifier, names))})",
        names,
        {name: raw_table.build_trim_sql(name) for name in text_names},
        column_types={name: types[name] for name in names if types[name] != "VARCHAR"},
        stored_types=dict.fromkeys(text_names, "string"),
        is_in_place=True,
    )
    return _clean_rows(db, table, path.name, schema.columns, temporary_directory)


def load_json(db: duckdb.DuckDBPyConnection, path: Path, temporary_directory: Path) -> RawTable:
    with path.open("rb") as stream:
        if stream.read(3) == codecs.BOM_UTF8:
            with (path := temporary_directory / path.name).open("wb") as output_stream:
                copyfileobj(stream, output_stream)
    # read_json is not used, because it matches keys case-insensitively.
    reader_sql = (
        f"read_json_objects({quote_literal(raw_table.escape_glob(path))}, format='auto',"
        " hive_partitioning=false)"
    )
    key_lists = db.sql(
        f"SELECT CASE WHEN starts_with(json, '{{') THEN json_keys(json) END FROM (SELECT json,"
        f" row_number() OVER () AS position FROM {reader_sql}) GROUP BY 1 ORDER BY min(position)"
    ).fetchall()
    keys = list(dict.fromkeys(key for (key_list,) in key_lists for key in key_list or ()))
    if not keys or (None,) in key_lists:
        raise AgentkitError(f"Cannot read {path.name} as a table: each row must be a JSON object.")
    raw_table.check_column_count(path.name, len(keys))
    names, table_name = normalize_column_names(keys), f"raw_{uuid4().hex}"
    notes = _copy_json_values(db, reader_sql, dict(zip(names, keys, strict=True)), table_name)
    # The first character of a JSON value identifies its type.
    [initials_row] = db.sql(f"SELECT list(DISTINCT COLUMNS(*)[1]) FROM {table_name}").fetchall()
    projections, column_types = [], {}
    stored_types: dict[str, StoredType] = {}
    for name, initial_list in zip(names, initials_row, strict=True):
        value_sql, initials = quote_identifier(name), set(initial_list or ()) - {None}
        if initials and initials <= set("tf"):
            column_types[name], value_sql = "BOOLEAN", f"{value_sql}::BOOLEAN"
        elif initials in ({"{"}, {"["}):
            [(structure,)] = db.sql(
                f"SELECT json_group_structure({value_sql}::JSON) FROM {table_name}"
            ).fetchall()
            column_types[name] = "JSON"
            if "{}" not in structure:
                value_sql = f"from_json({value_sql}, {quote_literal(structure)})"
        else:
            stored_types[name] = raw_table.get_stored_type(
                has_numbers=not initials.isdisjoint("-0123456789"),
                has_text=not initials.isdisjoint('"[{tf'),
            )
            if stored_types[name] != "number":
                value_sql = (
                    f"CASE WHEN {value_sql} BETWEEN '-' AND ':' THEN replace({value_sql}, '.',"
                    f" '{STORED_DECIMAL_MARK}') ELSE json_extract_string({value_sql}, '$') END"
                )
        projections.append(f"{value_sql} AS {quote_identifier(name)}")
    table = RawTable(
        f"(SELECT {', '.join(projections)} FROM {table_name})",
        names,
        {
            name: quote_identifier(name)
            if stored_type == "number"
            else raw_table.build_trim_sql(name)
            for name, stored_type in stored_types.items()
        },
        notes,
        column_types=column_types,
        stored_types=stored_types,
    )
    return _clean_rows(db, table, path.name, keys, temporary_directory)


def _copy_json_values(
    db: duckdb.DuckDBPyConnection, reader_sql: str, keys_by_name: dict[str, str], table_name: str
) -> list[str]:
    """Create `table_name` with the JSON text of each value. Return notes on rounded decimals.

    DuckDB parses a decimal as a float. An object with a decimal that this would change is parsed
    a second time with its long numbers quoted, which preserves their digits.
    """
    pointers_sql = ", ".join(
        quote_literal("/" + key.replace("~", "~0").replace("/", "~1"))
        for key in keys_by_name.values()
    )
    number_sql = quote_literal(_LONG_NUMBER_PATTERN)
    has_inexact_sql = (
        f"CASE WHEN regexp_matches(json, {number_sql}) THEN list_bool_or([contains(text, '.') AND"
        f" try_cast(text AS DOUBLE)::VARCHAR <> text"
        f" FOR text IN regexp_extract_all(json, {number_sql})]) END"
    )
    # Strings match too, so that their digits are skipped. Valid JSON contains no chr(1).
    token_sql = quote_literal(f"({_JSON_STRING_PATTERN})|({_LONG_NUMBER_PATTERN})")
    marked_sql = rf"regexp_replace(json, {token_sql}, '\1' || chr(1) || '\2' || chr(1), 'g')"
    quoted_sql = f"""replace(replace({marked_sql}, chr(1) || chr(1), ''), chr(1), '"')"""
    projections = (
        f"CASE WHEN quoted IS NOT NULL AND cells[{position}] BETWEEN '-' AND ':'"
        f""" THEN trim(quoted[{position}], '"') ELSE nullif(cells[{position}], 'null') END"""
        f" AS {quote_identifier(name)}"
        for position, name in enumerate(keys_by_name, 1)
    )
    rounded_sql = (
        "list_transform(quoted, lambda cell, position:"
        " CASE WHEN cell[1] IN ('{', '[') AND cell <> cells[position] THEN position END)"
    )
    db.execute(
        f"CREATE TABLE {table_name} AS SELECT {', '.join(projections)}, {rounded_sql} AS"
        f' " rounded" FROM (SELECT json_extract(json, [{pointers_sql}])::VARCHAR[] AS cells,'
        f" CASE WHEN {has_inexact_sql} THEN json_extract({quoted_sql}, [{pointers_sql}])::VARCHAR[]"
        f" END AS quoted FROM {reader_sql})"
    )
    rounded_rows = db.sql(f'SELECT DISTINCT unnest(" rounded") FROM {table_name}').fetchall()
    db.execute(f'ALTER TABLE {table_name} DROP COLUMN " rounded"')
    return [
        f"The decimals nested in {name} are read as floats, with about 15 significant digits."
        for position, name in enumerate(keys_by_name, 1)
        if (position,) in rounded_rows
    ]


def _clean_rows(
    db: duckdb.DuckDBPyConnection,
    table: RawTable,
    file_name: str,
    labels: list[str],
    temporary_directory: Path,
) -> RawTable:
    """Return `table` without the rows that `RowCleaner` leaves out."""
    text_query = f"SELECT COLUMNS(*)::VARCHAR FROM {table.relation}"

    def iter_records(query: str) -> Iterator[Record]:
        line_numbers = count(1)
        with db.cursor() as cursor:
            cursor.execute(query)
            while rows := cursor.fetchmany(2048):
                yield from (Record(next(line_numbers), list(map(_to_cell, row))) for row in rows)

    sample_records = list(iter_records(f"{text_query} LIMIT {raw_table.SAMPLE_ROWS}"))
    cleaner = RowCleaner(file_name, labels, sample_records)
    sample_rows = [cells for _, cells in cleaner]
    [(row_count,)] = db.sql(f"SELECT count(*) FROM {table.relation}").fetchall()
    if not cleaner.has_cleaned_rows:
        if row_count == len(sample_rows):
            return replace(table, notes=table.notes + cleaner.aggregation_notes)
        tail_query = f"{text_query} OFFSET {max(0, row_count - TAIL_ROWS)}"
        test_sql = build_cleanup_test(cleaner, sample_rows, table.column_types)
        queries = (
            f"SELECT 1 FROM {table.relation} WHERE {test_sql} LIMIT 1",
            build_cleanup_query(cleaner, table.relation, test_sql, table.column_types),
        )
        if not (
            may_end_table(cleaner, [cells for _, cells in iter_records(tail_query)])
            or all(db.sql(query).fetchall() for query in queries)
        ):
            notes = _scan_label_only_rows(db, table, cleaner, sample_rows)
            return replace(table, notes=table.notes + notes)
    cleaner = RowCleaner(file_name, labels, iter_records(text_query))
    lines_table = raw_table.create_table(
        db, ([line_number] for line_number, _ in cleaner), [], temporary_directory
    )
    table_name = f"raw_{uuid4().hex}"
    db.execute(
        f"CREATE TABLE {table_name} AS FROM (SELECT *, row_number() OVER () AS {LINE_COLUMN} FROM"
        f" {table.relation}) SEMI JOIN {lines_table} USING ({LINE_COLUMN}) ORDER BY {LINE_COLUMN}"
    )
    notes = table.notes + cleaner.aggregation_notes
    return replace(table, relation=table_name, notes=notes, is_in_place=False)


def _scan_label_only_rows(
    db: duckdb.DuckDBPyConnection,
    table: RawTable,
    cleaner: RowCleaner,
    sample_rows: list[list[str]],
) -> list[str]:
    """Return the note on the label-only rows of `table`, or [] if there are none."""
    sparse_sql = build_sparse_row_test(cleaner, sample_rows, table.column_types)
    if not db.sql(f"SELECT 1 FROM {table.relation} WHERE {sparse_sql} LIMIT 1").fetchall():
        return []
    [(lines, row_count)] = db.sql(
        f"SELECT min({LINE_COLUMN}, {MAX_LISTED_LINES}), count(*) FROM (SELECT *, row_number()"
        f" OVER () AS {LINE_COLUMN} FROM {table.relation}) WHERE CASE WHEN {sparse_sql}"
        f" THEN {build_label_only_test(cleaner, table.column_types)} END"
    ).fetchall()
    return describe_label_only_rows(lines, row_count)


def _to_cell(text: str | None) -> str:
    if text and STORED_DECIMAL_MARK in text:
        return NumberCell(text.replace(STORED_DECIMAL_MARK, "."))
    return normalize_text(text or "").strip()

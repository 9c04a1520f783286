"""Read-only SQL queries and schema descriptions for a table."""
# ruff: noqa: S608 - every name is escaped by `quote_identifier`

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import batched
from typing import Any

import duckdb

from agentkit.domains.data import sql_usage
from agentkit.domains.data.columns import quote_identifier
from agentkit.domains.data.results import ColumnProfile, QueryResult
from agentkit.domains.data.secret_guard import reject_secret_transformation
from agentkit.domains.data.typed_table import TypedTable, run_with_retry, summarize_error
from agentkit.errors import AgentkitError
from agentkit.toolkit.redaction import Redactor
from agentkit.workspace.tables.cells import format_duration
from agentkit.workspace.tables.headers import normalize_column_name

MAX_ROWS = 1000
MAX_RESULT_CHARACTERS = 5_000_000
_COLUMNS_PER_BATCH = 50
"""Planning time grows faster than the number of columns, so wider tables are read in parts."""
# DuckDB has no sum for durations.
_SUM_MACRO = (
    "CREATE OR REPLACE MACRO sum_of(x INTERVAL) AS to_microseconds(sum(epoch_us(x))::BIGINT),"
    " (x) AS sum(x)"
)
_PROJECTIONS_BY_TYPE = {
    # DuckDB needs pytz to convert a TIMESTAMPTZ to a datetime.
    "TIMESTAMP WITH TIME ZONE": "strftime({}, '%Y-%m-%dT%H:%M:%S%z')",
    # Widening directly would turn 0.1 into 0.10000000149.
    "FLOAT": "{}::VARCHAR::DOUBLE",
}


def run_query(table: TypedTable, sql: str | None, redact: Redactor | None = None) -> QueryResult:
    """Run the SELECT statement `sql` on `table`, or describe `table` if `sql` is empty."""
    if not sql or not sql.strip():
        return run_with_retry([table], lambda: _describe_table(table))
    tables = [table]
    try:
        sql = _validate_select(table, sql)
        tables += _load_referenced_tables(table, sql)
        columns, rows = _execute_query(tables, sql, redact)
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.PermissionException as error:
        raise AgentkitError("A query can read only its own file, as the table data.") from error
    except duckdb.Error as error:
        invalid_columns = (
            column
            for queried_table in tables
            for name in _find_used_columns(queried_table, sql)
            if (column := queried_table.columns[name]).has_invalid_cells or column.is_ambiguous
        )
        column_list = ", ".join(
            f"{column.name} ({column.kind})" for column in list(table.columns.values())[:50]
        )
        raise AgentkitError(
            f"{''.join(f'{column.note} ' for column in invalid_columns)}The query failed:"
            f" {summarize_error(error)} The table data has: {column_list}."
        ) from error
    if len(str(rows)) > MAX_RESULT_CHARACTERS:
        raise AgentkitError("The result is over 5 MB. Select fewer rows or columns.")
    notes = [note for queried_table in tables for note in _check_usage(queried_table, sql)]
    return QueryResult(table.source.name, columns, rows[:MAX_ROWS], len(rows) > MAX_ROWS, notes)


def fetch_rows(
    db: duckdb.DuckDBPyConnection, sql: str, max_rows: int
) -> tuple[list[str], list[list[Any]]]:
    relation = db.sql(sql)
    projections = (
        _PROJECTIONS_BY_TYPE.get(str(sql_type), "{}").format(f"#{position}")
        for position, sql_type in enumerate(relation.types, 1)
    )
    rows = relation.limit(max_rows).project(", ".join(projections)).fetchall()
    # Hide the rounding error that a floating-point sum accumulates. Stored values stay exact.
    is_sum = bool(re.search(r"(?i)\b(?:sum|avg|mean)\s*\(", sql))
    return relation.columns, [[_to_json_value(value, is_sum) for value in row] for row in rows]


def _to_json_value(value: Any, rounds_floats: bool) -> Any:
    if isinstance(value, Decimal):
        if value == int(value):
            return int(value)
        # A JSON number is read as a float, so a longer decimal is returned as text.
        return float(value) if Decimal(repr(float(value))) == value else f"{value:f}".rstrip("0")
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
        return float(f"{value:.15g}") if rounds_floats else value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return format_duration(value)
    if isinstance(value, list | tuple):
        return [_to_json_value(item, rounds_floats) for item in value]
    if isinstance(value, dict):
        return {str(key): _to_json_value(item, rounds_floats) for key, item in value.items()}
    return value if value is None or isinstance(value, int | str) else str(value)


def _find_used_columns(table: TypedTable, sql: str) -> list[str]:
    if sql_usage.selects_all_columns(sql):
        return list(table.columns)
    return sql_usage.find_named_columns(sql, table.columns)


def _execute_query(
    tables: list[TypedTable], sql: str, redact: Redactor | None
) -> tuple[list[str], list[list[Any]]]:
    """Run `sql`. A column of codes is read as numbers only if the query needs numbers."""

    def run_once() -> tuple[list[str], list[list[Any]]]:
        for table in tables:
            used_names = _find_used_columns(table, sql)
            named_columns = sql_usage.find_named_columns(sql, table.columns)
            table.verify_columns(used_names)
            table.use_computed_readings(
                name for name in named_columns if sql_usage.is_compared(sql, name)
            )
            table.create_view(
                used_names if len(table.columns) > _COLUMNS_PER_BATCH else list(table.columns),
                (named_columns or used_names) if sql_usage.has_ordering(sql) else (),
            )
        table = tables[0]
        if redact:
            reject_secret_transformation(table.db, sql, [other.name for other in tables], redact)
        stem = normalize_column_name(table.source.path.stem)
        if stem in _find_table_names(sql) - {other_table.name for other_table in tables}:
            table.db.execute(f"CREATE OR REPLACE VIEW {quote_identifier(stem)} AS FROM data")
        try:
            return fetch_rows(table.db, sql, MAX_ROWS + 1)
        except duckdb.BinderException as error:
            if "sum(INTERVAL)" not in str(error):
                raise
        table.db.execute(_SUM_MACRO)
        return fetch_rows(table.db, re.sub(r"(?i)\bsum\s*\(", "sum_of(", sql), MAX_ROWS + 1)

    for select_columns in (sql_usage.find_computed_columns, sql_usage.find_named_columns):
        try:
            return run_with_retry(tables, run_once)
        except duckdb.BinderException, duckdb.ConversionException:
            for table in tables:
                table.use_computed_readings(select_columns(sql, table.columns))
    return run_with_retry(tables, run_once)


def _check_usage(table: TypedTable, sql: str) -> list[str]:
    """Return the notes for `sql`. Raise `AgentkitError` if it ranked invalid numbers as text."""
    used_names = _find_used_columns(table, sql)
    notes = table.get_notes(used_names)
    for name in sql_usage.find_named_columns(sql, used_names):
        column = table.columns[name]
        if column.has_invalid_cells and sql_usage.is_ranked(sql, name):
            raise AgentkitError(column.note)
        if (
            column.looks_numeric
            and not (column.alternative or column.has_invalid_cells)
            and (sql_usage.is_sorted(sql, name) or sql_usage.is_compared(sql, name))
        ):
            notes.append(
                f"{name} is text, so it is compared character by character: 9 is above 10."
            )
    return notes


def _validate_select(table: TypedTable, sql: str) -> str:
    aliases = set(re.findall(r'(?i)\bas\s+"([^"]+)"', sql))

    def normalize_identifier(token: re.Match[str]) -> str:
        label = token[1] or token[2] or ""
        is_column = normalize_column_name(label) in table.columns and label not in aliases
        return quote_identifier(normalize_column_name(label)) if is_column else token[0]

    # Accept the original header label as a quoted identifier: "Order ID" for order_id.
    statements = table.db.extract_statements(
        re.sub(r"""'[^']*'|"([^"]+)"|`([^`]+)`""", normalize_identifier, sql)
    )
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
        raise AgentkitError("Only one read-only SELECT is allowed, such as: SELECT * FROM data")
    return statements[0].query


def _find_table_names(sql: str) -> set[str]:
    return set(map(normalize_column_name, re.findall(r'(?i)\b(?:from|join)\s+("[^"]+"|\w+)', sql)))


def _load_referenced_tables(table: TypedTable, sql: str) -> list[TypedTable]:
    """Load the other sheets or tables that `sql` references."""
    sheets = {normalize_column_name(sheet): sheet for sheet in table.raw_table.sheets}
    return [
        TypedTable(
            table.db, replace(table.source, sheet=sheets[name]), table.temporary_directory, name
        )
        for name in sorted(_find_table_names(sql) & sheets.keys() - {"data"})
    ]


def _describe_table(table: TypedTable) -> QueryResult:
    names = list(table.columns)
    table.verify_columns(names)
    profiles, row_count = [], 0
    rows: list[list[Any]] = [[] for _ in range(5)]
    for batch in batched(names, _COLUMNS_PER_BATCH, strict=False):
        row_count, batch_profiles = _profile_columns(table, batch)
        profiles += batch_profiles
        # An ambiguous column is shown as unconverted text.
        projections = (
            table.raw_table.text_sql[name]
            if table.columns[name].is_ambiguous
            else table.columns[name].value_sql
            for name in batch
        )
        _, batch_rows = fetch_rows(
            table.db, f"SELECT {', '.join(projections)} FROM {table.raw_table.relation}", 5
        )
        rows = [row + batch_row for row, batch_row in zip(rows, batch_rows, strict=False)]
    return QueryResult(
        table.source.name, names, rows, row_count > 5, table.get_notes(names), row_count, profiles
    )


def _profile_columns(table: TypedTable, names: Sequence[str]) -> tuple[int, list[ColumnProfile]]:
    """Return the row count, and the profiles of the columns `names`."""
    usable_names = [name for name in names if not table.columns[name].is_ambiguous]
    aggregates = ["count(*)"]
    for name in usable_names:
        value_sql, alternative = quote_identifier(name), table.columns[name].alternative
        aggregates.append(f"count({value_sql})")
        for function in ("min", "max"):
            aggregates.append(
                f"arg_{function}({value_sql}, {alternative.value_sql})"
                if alternative and not alternative.is_ambiguous
                else f"{function}({value_sql})"
            )
    _, [[row_count, *values]] = fetch_rows(
        table.db, f"SELECT {', '.join(aggregates)} FROM ({table.build_query(usable_names)})", 1
    )
    statistics = dict(zip(usable_names, batched(values, 3, strict=True), strict=True))
    return row_count, [
        ColumnProfile(
            name, table.columns[name].kind, row_count - statistics[name][0], *statistics[name][1:]
        )
        if name in statistics
        else ColumnProfile(name, f"ambiguous {table.columns[name].kind}", None, None, None)
        for name in names
    ]

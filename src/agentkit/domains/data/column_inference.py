"""Choice of each column's type from a sample of its cells."""

import re
from collections.abc import Mapping
from dataclasses import replace

from agentkit.domains.data.columns import (
    STORED_DECIMAL_MARK,
    Column,
    ColumnKind,
    FormatHints,
    Sample,
    build_regex_test,
    quote_identifier,
)
from agentkit.domains.data.date_inference import infer_date_column
from agentkit.domains.data.identifiers import infer_number_or_code_column
from agentkit.domains.data.raw_table import RawTable

_KINDS_BY_SQL_TYPE: dict[str, ColumnKind] = {
    r"\w*INT(EGER)?": "integer",
    r"DECIMAL\S*\)|DOUBLE|FLOAT": "number",
    r"DATE": "date",
    r"TIMESTAMP[\w ]*": "timestamp",
    r"BOOLEAN": "boolean",
}
_DURATION_PATTERN = r"-?\d{1,6}:[0-5]\d(:[0-5]\d(\.\d+)?)?"


def infer_columns(
    raw_table: RawTable, samples: Mapping[str, Sample], explicit_hints: FormatHints
) -> dict[str, Column]:
    """Infer every column. A format that one column proves resolves ambiguity in the others."""
    columns = {
        name: _infer_column(raw_table, name, samples.get(name, {}), explicit_hints)
        for name in raw_table.column_names
    }
    proven_formats = {column.computed_reading.proven_format for column in columns.values()}
    date_orders, decimal_marks = proven_formats & {"dmy", "mdy"}, proven_formats & {".", ","}
    hints = replace(
        explicit_hints,
        date_order=explicit_hints.date_order
        or (date_orders.pop() if len(date_orders) == 1 else None),
        decimal_mark=explicit_hints.decimal_mark
        or (decimal_marks.pop() if len(decimal_marks) == 1 else None),
    )
    for name, column in columns.items():
        reading = column.computed_reading
        if reading.is_ambiguous or (hints.decimal_mark == "," and not reading.proven_format):
            columns[name] = _infer_column(raw_table, name, samples.get(name, {}), hints)
    return columns


def _infer_column(raw_table: RawTable, name: str, sample: Sample, hints: FormatHints) -> Column:
    if sql_type := raw_table.column_types.get(name):
        kinds = (kind for key, kind in _KINDS_BY_SQL_TYPE.items() if re.fullmatch(key, sql_type))
        return Column(name, next(kinds, "other"), quote_identifier(name))
    if name in raw_table.column_errors:
        return Column(name, "number", "NULL", raw_table.column_errors[name], is_ambiguous=True)
    if not sample:
        return Column(name, "empty", "NULL::VARCHAR")
    cell_sql, stored_type = raw_table.text_sql[name], raw_table.stored_types.get(name)
    column = (
        None
        if stored_type == "string"
        else _infer_boolean_column(name, cell_sql, sample)
        or infer_date_column(name, cell_sql, sample, hints)
    )
    column = (
        column
        or _infer_duration_column(name, cell_sql, sample)
        or infer_number_or_code_column(name, cell_sql, sample, hints, stored_type)
        or Column(name, "text", cell_sql)
    )
    if column.kind != "text":
        return column
    digit_count = sum(bool(re.match(r"\W{0,3}\d", text)) for text in sample)
    return replace(
        column,
        value_sql=f"replace({cell_sql}, '{STORED_DECIMAL_MARK}', '.')"
        if stored_type == "mixed"
        else cell_sql,
        looks_numeric=digit_count * 2 >= len(sample),
    )


def _infer_boolean_column(name: str, cell_sql: str, sample: Sample) -> Column | None:
    if not {text.lower() for text in sample} <= {"true", "false"}:
        return None
    value_sql = f"CASE lower({cell_sql}) WHEN 'true' THEN true WHEN 'false' THEN false END"
    return Column(name, "boolean", value_sql)


def _infer_duration_column(name: str, cell_sql: str, sample: Sample) -> Column | None:
    """Infer a column of H:MM[:SS] values, which are times of day or durations."""
    if not all(re.fullmatch(_DURATION_PATTERN, text) for text in sample):
        return None
    value_sql = (
        f"CASE WHEN {build_regex_test(cell_sql, _DURATION_PATTERN)} THEN"
        f" try_cast({cell_sql} AS INTERVAL) END"
    )
    note = f"Read {name} as durations in hours and minutes."
    return Column(name, "text", cell_sql, alternative=Column(name, "other", value_sql, note))

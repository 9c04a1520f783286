"""Rejection of queries that could transform a secret into text that redaction cannot recognize."""
# ruff: noqa: S608 - every name is escaped by `quote_identifier`

import re
from collections.abc import Iterable

import duckdb

from agentkit.domains.data.columns import quote_identifier
from agentkit.domains.data.sql_usage import find_named_columns
from agentkit.errors import AgentkitError
from agentkit.toolkit.redaction import Redactor

_BATCH_ROWS = 2048
# Keywords, and functions that return an argument unchanged or return no text.
_NON_TRANSFORMING_CALL_PATTERN = re.compile(
    r"select|from|where|and|or|not|in|as|on|using|join|by|having|when|then|else|exists|over|filter"
    r"|distinct|between|count|sum|avg|min|max|median|stddev|round|abs|length|coalesce|nullif"
    r"|year|quarter|month|week|day|hour|date_trunc|date_diff|strftime|extract|rank|row_number"
)


def reject_secret_transformation(
    db: duckdb.DuckDBPyConnection, sql: str, table_names: Iterable[str], redact: Redactor
) -> None:
    """Raise `AgentkitError` if `sql` has a text function and uses a column that holds a secret."""
    code = re.sub(
        r"""('[^']*'|--[^\n]*|/\*.*?\*/)|"[^"]*\"""", _blank_literal, sql.lower(), flags=re.S
    )
    called_names = re.findall(r'(\w+)"?\s*\(', code)
    if not re.search(r"\|\||\[|::|->", code) and all(
        map(_NON_TRANSFORMING_CALL_PATTERN.fullmatch, called_names)
    ):
        return
    # `#1`, `COLUMNS(...)` and a whole-row reference use columns without naming them.
    uses_all_columns = re.search(r"#\d|\bcolumns\b|\bunpivot\b|\(\s*data\b(?!\.)|\bdata::", code)
    for table_name in table_names:
        relation = db.sql(f"FROM {quote_identifier(table_name)}")
        used_names = (
            relation.columns if uses_all_columns else find_named_columns(code, relation.columns)
        )
        for name, sql_type in zip(relation.columns, relation.types, strict=True):
            is_text = name in used_names and "VARCHAR" in str(sql_type)
            if is_text and _has_secret(db, table_name, name, redact):
                raise AgentkitError(
                    f"Column {name} contains a secret, so a query that uses it cannot have text"
                    " functions or casts. Select the column unchanged, or omit it."
                )


def _blank_literal(match: re.Match[str]) -> str:
    return " " if match[1] else match[0]


def _has_secret(
    db: duckdb.DuckDBPyConnection, table_name: str, column_name: str, redact: Redactor
) -> bool:
    cursor = db.execute(
        f"SELECT cell FROM (SELECT {quote_identifier(column_name)}::VARCHAR AS cell"
        f" FROM {quote_identifier(table_name)}) WHERE regexp_matches(cell, ?)",
        [redact.candidate_pattern],
    )
    while rows := cursor.fetchmany(_BATCH_ROWS):
        text = "\n".join({cell for (cell,) in rows})
        if redact(text) != text:
            return True
    return False

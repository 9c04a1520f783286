"""Inferred column types, and SQL builders for converting text cells.

Types are inferred from a sample. The conversion SQL returns NULL for a cell that does not fit the
type. That cell is added to the sample, so a later "12.5" is never rounded to an integer.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

from agentkit.workspace.tables.cells import MISSING_VALUE_MARKERS

ColumnKind = Literal["text", "empty", "integer", "number", "date", "timestamp", "boolean", "other"]
Sample = Mapping[str, int | None]
"""Mapping from each distinct non-missing cell value to its line number, if known."""
StoredType = Literal["number", "text", "mixed", "string"]
"""Type of a column's cells in a typed source. Unlike "text", a "string" is never a date."""
_MAX_INLINE_COMPARISONS = 8
STORED_DECIMAL_MARK = "\u2396"
"""Decimal mark of a stored number in a column that also has text, whose marks are ambiguous."""


@dataclass(frozen=True)
class FormatHints:
    """File-level date order, decimal mark and delimiter, used to resolve ambiguous cells."""

    today: date
    date_order: str | None = None
    decimal_mark: str | None = None
    delimiter: str = ""
    is_complete: bool = False
    """True if the sample contains every cell."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: ColumnKind
    value_sql: str
    """SQL for the typed value."""
    note: str = ""
    unit: str = ""
    proven_format: str | None = None
    """Date order or decimal mark that the sample determines unambiguously."""
    is_ambiguous: bool = False
    """True if the format is ambiguous (see `note`). `value_sql` is non-NULL for such cells."""
    has_invalid_cells: bool = False
    """True if invalid cells, cited in `note`, prevent a numeric or date type."""
    looks_numeric: bool = False
    """True for text that mostly starts with digits, whose alphabetical order would mislead."""
    alternative: Column | None = None
    """Reading of a text column as numbers or durations, for a query that computes with it."""

    @property
    def computed_reading(self) -> Column:
        return self.alternative or self


def quote_literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def build_missing_test(cell_sql: str) -> str:
    return (
        f"({cell_sql} IS NULL OR lower(trim({cell_sql})) IN"
        f" ({', '.join(map(quote_literal, MISSING_VALUE_MARKERS))}))"
    )


def build_regex_test(cell_sql: str, pattern: str) -> str:
    return f"regexp_full_match({cell_sql}, {quote_literal(pattern)})"


def build_membership_test(cell_sql: str, texts: Collection[str]) -> str:
    if 0 < len(texts) <= _MAX_INLINE_COMPARISONS:
        when_clauses = " ".join(
            f"WHEN {cell_sql} = {quote_literal(text)} THEN true" for text in texts
        )
        return f"(CASE {when_clauses} ELSE false END)"
    # A cast to an enum is a hash look-up, and was measured to be faster than IN or a regex.
    enum_type = f"ENUM({', '.join(map(quote_literal, texts))})"
    return f"(try_cast({cell_sql} AS {enum_type}) IS NOT NULL)" if texts else "false"


def describe_cell(sample: Sample, cell_value: str) -> str:
    return f"“{cell_value[:40].replace(STORED_DECIMAL_MARK, '.')}”" + (
        f" on line {sample[cell_value]:,}" if sample[cell_value] else ""
    )


def build_invalid_column(
    name: str, cell_sql: str, sample: Sample, invalid_cell: str, expected_description: str
) -> Column:
    note = (
        f"{name} is read as text, because {describe_cell(sample, invalid_cell)} is not"
        f" {expected_description}."
    )
    return Column(
        name,
        "text",
        cell_sql,
        f"{note} Correct that cell to compute with it.",
        has_invalid_cells=True,
    )


def has_name_token(name: str, token_pattern: str) -> bool:
    """Return whether `token_pattern` matches in `name` with no adjacent ASCII letter."""
    return bool(re.search(rf"(?<![a-z])(?:{token_pattern})(?![a-z])", name))

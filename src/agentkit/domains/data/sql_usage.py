"""Conservative tests for how a query uses a column. A false positive only costs time or a note."""

import re
from collections.abc import Iterable

from agentkit.workspace.tables.headers import normalize_column_name

_IMPLICIT_COLUMNS = re.compile(
    r"(?i)(?:select|distinct|all|[,.)])\s*\*|#\d|(?:^|\(|union|all)\s*(?:from|table)\b"
    r"|\b(?:columns|natural|describe|summarize|show|pivot|unpivot)\b|select\s+\w*\(?data\b(?!\.)"
)
_ORDERING = re.compile(
    r"(?i)\border\s+by\b|\b(?:(?:arg_?)?(?:min|max)(?:_by)?|greatest|least|median|quantile\w*)\s*\("
)


def find_named_columns(sql: str, names: Iterable[str]) -> list[str]:
    tokens = f"_{normalize_column_name(sql)}_"
    return [name for name in names if f"_{name}_" in tokens]


def find_computed_columns(sql: str, names: Iterable[str]) -> list[str]:
    """Return the columns that are an operand of arithmetic or of a numeric function."""
    return [
        name
        for name in find_named_columns(sql, names)
        if re.search(
            rf"(?i)(?:\b(?:sum|avg|mean|round|abs|stddev\w*)\s*\(|[-+*/%])\s*{_build_reference(name)}"
            rf"|{_build_reference(name)}\s*[-+*/%]",
            sql,
        )
    ]


def selects_all_columns(sql: str) -> bool:
    return bool(_IMPLICIT_COLUMNS.search(re.sub(r"(?s)--[^\n]*|/\*.*?\*/", " ", sql)))


def has_ordering(sql: str) -> bool:
    """Return whether `sql` sorts, or selects a value by its rank."""
    return bool(_ORDERING.search(sql))


def is_ranked(sql: str, name: str) -> bool:
    """Return whether `sql` takes the minimum, maximum or median of column `name` itself."""
    return bool(re.search(rf"(?i)\b(?:min|max|median)\s*\(\s*{_build_reference(name)}\s*\)", sql))


def is_sorted(sql: str, name: str) -> bool:
    """Return whether `sql` may sort by column `name`, or takes its minimum or maximum."""
    pattern = rf"(?is)\border\s+by\s+(?:\d|all\b|.*{_build_reference(name)})"
    return is_ranked(sql, name) or bool(re.search(pattern, sql))


def is_compared(sql: str, name: str) -> bool:
    """Return whether `sql` uses column `name` in an inequality or a median."""
    reference = _build_reference(name)
    return bool(
        re.search(
            rf"(?i){reference}\s*(?:<(?!>)|>|(?:not\s+)?between\b)|(?:<|(?<![<-])>)=?\s*{reference}"
            rf"|\bmedian\s*\(\s*{reference}",
            sql,
        )
    )


def _build_reference(name: str) -> str:
    return rf'(?<!\w)(?:\w+\.)?"?{re.escape(name)}"?(?!\w)'

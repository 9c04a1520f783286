"""Cell types, and classification of cell text and column names."""

import re
from collections.abc import Sequence
from datetime import timedelta

MISSING_VALUE_MARKERS = (
    *("", "-", "--", "–", "—", "?", "n/a", "n.a.", "na", "nan", "null", "none", "nil", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
"""Lowercase cell values that denote a missing value."""
MEASURE_NAME_PATTERN = (
    "revenue|sales|amount|total|price|cost|fee|value|quantity|qty|units|betrag|montant|金额|数量"
)
"""Regex for the name tokens of a column that can be summed."""
_IDENTIFIER_NAME = re.compile(
    r"(?:^|_)(?:ids?|no|nr|num|number|code|key|ref|reference|index|idx|rank|row|sku|ean|upc|isbn"
    r"|zip|year|quarter|month|week|day|floor|phone|tel|version)(?:_\d+)?$|^(?:id|year)_|编号|序号"
    r"|(?:^|_)(?:order|customer|client|user|product|item|invoice|employee|account|transaction|store"
    r"|ticket|record|member|post|zip)(?:id|no|nr|number|code)$"
    r"|^(?:order|invoice|ticket|customer|account|employee|serial|section|jahr|plz|年份?)$"
)
_PERIODIC_NAME = re.compile(r"(?:^|_)per_")
_NUMBER_OR_DATE = re.compile(
    r"(?:[A-Z]{3} ?|[A-Z]{1,2}\$)?[^\w]{0,3}\d[\d\s.,:/'’+TZEe-]*[^\d]{0,4}"
)
_DATE = re.compile(
    r"(?i)\d+[-/年]\d|\d+\.\d+\.(?:\d\d|\d{4})\b|\d\d?[- ][a-z]{3,9}[- ,]+\d\d"
    r"|[a-z]{3,9}\.? \d\d?, \d{4}"
)


class NumberCell(str):
    """Text of a cell that its source stores as a number. Its decimal mark is always a point."""

    __slots__ = ()


class UncomputedCell(str):
    """Reference, such as "B2", of a workbook formula that was saved without its value."""

    __slots__ = ()


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_VALUE_MARKERS


def is_number_or_date(cell: str) -> bool:
    """Return whether `cell` has the form of a number, a currency amount or a numeric date."""
    return len(cell) < 40 and bool(_NUMBER_OR_DATE.fullmatch(cell))


def is_date(cell: str) -> bool:
    return bool(_DATE.match(cell))


def is_number(cell: str) -> bool:
    return isinstance(cell, NumberCell) or (is_number_or_date(cell) and not is_date(cell))


def is_identifier_name(name: str) -> bool:
    """Return whether the snake_case `name` denotes numbers that label rows, such as ids."""
    return bool(_IDENTIFIER_NAME.search(name)) and not _PERIODIC_NAME.search(name)


def count_nonempty_cells(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def format_duration(duration: timedelta) -> str:
    """Format `duration` as H:MM:SS, with any number of hours."""
    minutes, seconds = divmod(abs(duration) // timedelta(seconds=1), 60)
    fraction = f".{abs(duration).microseconds:06}".rstrip(".0")
    sign = "-" if duration < timedelta() else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}{fraction}"

"""Constant-size summaries of consecutive rows, against which a total row is verified."""

import math
import re
import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from agentkit.workspace.tables.cells import NumberCell, is_number
from agentkit.workspace.tables.layout import Layout
from agentkit.workspace.tables.total_labels import Function

MAX_RETAINED_VALUES = 10_000
"""Maximum number of rows for which a median or a standard deviation is computed."""
DECIMAL_MARKS = (".", ",")
_DURATION = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")
_POINT_AS_DECIMAL_MARK = re.compile(r"\.(?!\d{3}\b)")


class Figure(NamedTuple):
    value: float
    resolution: float
    """Value of one unit in the last written digit."""


@dataclass(slots=True)
class Summary:
    """Statistics of one column's numbers, parsed with one decimal mark."""

    count: int = 0
    total: float = 0
    minimum: float = math.inf
    maximum: float = -math.inf
    values: list[float] = field(default_factory=list)

    def add_values(self, values: list[float]) -> None:
        if values:
            self.add_summary(
                Summary(len(values), math.fsum(values), min(values), max(values), values)
            )

    def add_summary(self, other: Summary, *, retains_values: bool = True) -> None:
        self.count += other.count
        self.total += other.total
        self.minimum = min(self.minimum, other.minimum)
        self.maximum = max(self.maximum, other.maximum)
        if retains_values and self.count <= MAX_RETAINED_VALUES:
            self.values += other.values

    def matches_figure(self, figure: Figure, function: Function) -> bool:
        """Return whether `figure` equals `function` of the values, allowing for rounding."""
        tolerance = 1e-11 * abs(figure.value) + 1e-9
        if function == "sum":
            # Each addend may have been rounded for display after the sum was computed.
            tolerance += min(figure.resolution * (self.count + 1) / 2, abs(figure.value) / 1000)
        elif function in ("mean", "median", "deviation"):
            tolerance += figure.resolution / 2
        return any(
            abs(figure.value - value) <= tolerance for value in self._compute_aggregates(function)
        )

    def _compute_aggregates(self, function: Function) -> Iterator[float]:
        if not self.count:
            return
        if function not in ("median", "deviation"):
            yield {
                "sum": self.total,
                "mean": self.total / self.count,
                "minimum": self.minimum,
                "maximum": self.maximum,
                "count": self.count,
            }[function]
        elif len(self.values) == self.count > 1:
            if function == "median":
                yield statistics.median(self.values)
            else:
                yield from (statistics.stdev(self.values), statistics.pstdev(self.values))


class Block:
    """Summary of consecutive data rows."""

    def __init__(self, layout: Layout, rows: Sequence[list[str]] = ()) -> None:
        self.layout = layout
        self.row_count = 0
        self.summaries: dict[tuple[int, str], Summary] = {}
        """Summaries by column index and decimal mark."""
        self.constants: list[str | None] = []
        """For each column, its only non-empty value, "" if it has none, or None if it varies."""
        self.add_rows(rows)

    def add_rows(self, rows: Sequence[list[str]]) -> None:
        if not rows:
            return
        columns = list(zip(*rows, strict=True))
        distinct_values = (set(column) - {""} or {""} for column in columns)
        self._add_constants([cells.pop() if len(cells) == 1 else None for cells in distinct_values])
        self.row_count += len(rows)
        for index in self.layout.figures:
            for mark, values in zip(DECIMAL_MARKS, _parse_column(columns[index]), strict=True):
                self.summaries.setdefault((index, mark), Summary()).add_values(values)

    def add_block(self, other: Block, *, retains_values: bool = True) -> None:
        if other.row_count:
            self._add_constants(other.constants)
            self.row_count += other.row_count
            for key, summary in other.summaries.items():
                self.summaries.setdefault(key, Summary()).add_summary(
                    summary, retains_values=retains_values
                )

    def _add_constants(self, constants: list[str | None]) -> None:
        self.constants = [
            new if old in ("", new) else old if new == "" else None
            for old, new in zip(self.constants or constants, constants, strict=True)
        ]


def parse_figure(cell: str, decimal_mark: str) -> Figure | None:
    """Parse a formatted number or a duration, ignoring its unit. Return None for other text."""
    return _parse_text(cell, "." if isinstance(cell, NumberCell) else decimal_mark)


@lru_cache(maxsize=4096)
def _parse_text(cell: str, decimal_mark: str) -> Figure | None:
    if match := _DURATION.fullmatch(cell):
        hours, minutes, seconds = map(int, match.groups("0"))
        return Figure(hours * 3600 + minutes * 60 + seconds, 1)
    match = re.search(r"[.,]?\d(?:[\d.,'’\s]*\d)?(?:[eE][-+]?\d+)?", cell)
    if not match or not is_number(cell):
        return None
    digits = re.sub(rf"[^\deE+{decimal_mark}-]", "", match[0]).replace(decimal_mark, ".")
    with suppress(ValueError):
        if (magnitude := float(digits)) < 1e150:
            is_negative = re.search("[-−–(]", cell.replace(match[0], ""))
            resolution = 10 ** -len(digits.partition(".")[2])
            return Figure(-magnitude if is_negative else magnitude, resolution)
    return None


def _parse_column(cells: Sequence[str]) -> list[list[float]]:
    """Return the numbers in `cells`, once for each of `DECIMAL_MARKS`."""
    with suppress(ValueError):
        # Fast path for plain numbers, unless every point could be a thousands separator.
        values, text = list(map(float, filter(None, cells))), " ".join(cells)
        if sum(map(abs, values)) < 1e150 and (
            "." not in text or _POINT_AS_DECIMAL_MARK.search(text)
        ):
            return [values, values]
    return [
        [figure.value for cell in cells if cell and (figure := parse_figure(cell, mark))]
        for mark in DECIMAL_MARKS
    ]

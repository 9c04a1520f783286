"""Result types for queries and analyses, and formatting of their values."""

from dataclasses import dataclass, field
from typing import Any

from agentkit.text.formatting import format_count


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    type: str
    missing: int | None
    min: Any
    max: Any


@dataclass(frozen=True)
class QueryResult:
    path: str
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool
    notes: list[str]
    row_count: int | None = None
    schema: list[ColumnProfile] = field(default_factory=list)


@dataclass(frozen=True)
class GroupTotal:
    label: str
    total: float
    rows: int


@dataclass(frozen=True)
class Analysis:
    source: str
    measure: str
    """Name of the summed measure: a column, "quantity × price" or "rows"."""
    unit: str
    period: str
    rows: int
    total: float
    mean: float
    median: float
    previous: float | None
    """Total of the previous period, or None if that period has no rows."""
    grain: str
    trend: list[GroupTotal]
    breakdowns: dict[str, list[GroupTotal]]
    columns: list[str]
    outliers: list[list[Any]]
    outlier_count: int
    notes: list[str]
    currencies: list[Analysis] = field(default_factory=list)
    """One analysis per currency if there are several, in which case this one counts rows."""

    def format_amount(self, value: float) -> str:
        magnitude = abs(value)
        digits = f"{magnitude:,.2f}" if magnitude >= 0.1 or not magnitude else f"{magnitude:.3g}"
        if self.total == int(self.total) and magnitude == int(magnitude):
            digits = f"{int(magnitude):,}"
        is_currency_symbol = self.unit in tuple("$€£¥₹₩")
        sign = "-" if value < 0 else ""
        return sign + (
            self.unit + digits if is_currency_symbol else f"{digits} {self.unit}".strip()
        )

    @property
    def percent_change(self) -> str:
        """Return the change from `previous`, such as "+4.2%", or "" without a positive base."""
        if not self.previous or self.previous < 0:
            return ""
        return f"{self.total / self.previous - 1:+.1%}"

    @property
    def findings(self) -> list[str]:
        rows_text = format_count(self.rows, "row")
        if self.period:
            rows_text += f" ({self.period})"
        sentences = [f"Total {self.measure} is {self.format_amount(self.total)} over {rows_text}."]
        if self.measure == "rows":
            sentences = [f"The table has {rows_text}."]
        if self.currencies:
            return sentences + [part.findings[0] for part in self.currencies]
        if self.percent_change:
            previous_amount = self.format_amount(self.previous or 0)
            sentences.append(
                f"That is {self.percent_change} on the period before ({previous_amount})."
            )
        if len(self.trend) > 1:
            top_group = max(self.trend, key=lambda group: group.total)
            sentences.append(
                f"The highest {self.grain} is {top_group.label}, with"
                f" {self.format_amount(top_group.total)}."
            )
        for name, (top_group, *_) in list(self.breakdowns.items())[:1]:
            sentences.append(
                f"By {name}, {top_group.label[:80]} leads with"
                f" {self.format_amount(top_group.total)}."
            )
        if self.outlier_count:
            sentences.append(
                f"{format_count(self.outlier_count, 'row is', 'rows are')} far from the rest."
            )
        return sentences


def format_cell(value: Any) -> str:
    return "" if value is None else str(value)

"""Rendering of an analysis as a self-contained HTML page or a terminal chart."""

import math
from dataclasses import dataclass
from pathlib import Path

import jinja2

from agentkit.domains.data.results import Analysis, GroupTotal, format_cell


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def from_groups(cls, groups: list[GroupTotal]) -> Axis:
        """Return an axis with round tick values that covers zero and every total in `groups`."""
        min_total, max_total = (
            min(0, *(group.total for group in groups)),
            max(0, *(group.total for group in groups)),
        )
        approximate_step = (max_total - min_total or 1) / 5
        power_of_ten = 10 ** math.floor(math.log10(approximate_step))
        step = next(
            power_of_ten * multiplier
            for multiplier in (1, 2, 5, 10)
            if power_of_ten * multiplier >= approximate_step
        )
        first_index = math.floor(min_total / step)
        return cls(
            [
                index * step
                for index in range(
                    first_index, max(first_index + 1, math.ceil(max_total / step)) + 1
                )
            ]
        )

    def compute_position(self, value: float) -> float:
        """Return the position of `value` as a percentage of the axis length."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def compute_bar_extent(self, value: float) -> tuple[float, float]:
        """Return the start and length of the bar for `value`, as percentages of the axis length."""
        length = abs(self.compute_position(value) - self.compute_position(0))
        return self.compute_position(min(0, value)), round(length, 2)


def render_html_report(analysis: Analysis) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    html = template.render(
        report=analysis,
        build_axis=Axis.from_groups,
        format_cell=format_cell,
        format_tick=_format_compact_number,
    )
    return html + "\n"


def render_terminal_chart(analysis: Analysis) -> str:
    """Render the trend as bars or a sparkline, or the first breakdown if there is no trend."""
    if analysis.currencies:
        return "\n\n".join(filter(None, map(render_terminal_chart, analysis.currencies)))
    groups = analysis.trend if len(analysis.trend) > 1 else []
    if len(groups) > 14:
        min_total, max_total = (
            min(0, *(group.total for group in groups)),
            max(group.total for group in groups),
        )
        sparkline = (
            "▁▂▃▄▅▆▇█"[round(7 * (group.total - min_total) / (max_total - min_total or 1))]
            for group in groups
        )
        return f"{groups[0].label} {''.join(sparkline)} {groups[-1].label}"
    groups = groups or next(iter(analysis.breakdowns.values()), [])
    max_magnitude = max((abs(group.total) for group in groups), default=0) or 1
    amounts = [analysis.format_amount(group.total) for group in groups]
    amount_width = max(map(len, amounts), default=0)
    # Labels come last, so double-width characters cannot misalign the bars.
    lines = []
    for group, amount in zip(groups, amounts, strict=True):
        bar = ("█" if group.total > 0 else "░") * math.ceil(20 * abs(group.total) / max_magnitude)
        label = " ".join(group.label.split())[:30]
        lines.append(f"{amount:>{amount_width}} {bar:<20} {label}")
    return "\n".join(lines)


def _format_compact_number(value: float) -> str:
    for threshold, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= threshold:
            return f"{value / threshold:g}{suffix}"
    return f"{value:g}"

"""SVG plot of a backtest, with one panel of capacity against demand per scaler."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from html import escape

import numpy as np
from numpy.typing import NDArray

from agentkit.domains.scaling.backtest import Backtest, ReplicaCounts
from agentkit.text.sanitize import format_single_line

LEFT_MARGIN, PANEL_WIDTH, PANEL_HEIGHT, PANEL_GAP = 60, 1100, 230, 70


def render_backtest_svg(
    title: str,
    start_time: datetime,
    simulation: Backtest,
    replicas_by_scaler: Mapping[str, ReplicaCounts],
) -> str:
    """Return an SVG document with one panel for each entry of `replicas_by_scaler`."""
    row_count = len(simulation.requests)
    bin_edges = np.unique(np.linspace(0, row_count, PANEL_WIDTH, endpoint=False).astype(int))
    x_coordinates = LEFT_MARGIN + PANEL_WIDTH * bin_edges / row_count
    demand = simulation.requests / simulation.capacity
    y_max = max(demand.max(), *(replicas.max() for replicas in replicas_by_scaler.values()))

    def format_points(values: NDArray[np.float64] | ReplicaCounts, baseline_y: float) -> str:
        # Downsample to the maximum per pixel, because a mean would smooth out spikes.
        y_coordinates = baseline_y - PANEL_HEIGHT * np.maximum.reduceat(values, bin_edges) / y_max
        return " ".join(
            f"{x:.1f},{y:.1f}" for x, y in zip(x_coordinates, y_coordinates, strict=True)
        )

    def format_label(x: float, y: float, text: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(format_single_line(text))}</text>'

    elements = [
        format_label(LEFT_MARGIN, 24, title, 'font-weight="bold"'),
        format_label(
            LEFT_MARGIN + PANEL_WIDTH - 390, 24, "■ demand, in replicas", 'fill="#8a94a0"'
        ),
        format_label(LEFT_MARGIN + PANEL_WIDTH - 220, 24, "― ready replicas", 'fill="#1769aa"'),
        format_label(LEFT_MARGIN + PANEL_WIDTH - 80, 24, "■ dropped", 'fill="#d32f2f"'),
    ]
    for panel_number, (name, replicas) in enumerate(replicas_by_scaler.items(), 1):
        baseline_y, ready_replicas, score = (
            panel_number * (PANEL_HEIGHT + PANEL_GAP),
            simulation.compute_ready_replicas(replicas),
            simulation.compute_score(replicas),
        )
        dropped_demand = (demand - ready_replicas).clip(0)
        dropped_demand[: simulation.unscored_row_count] = 0
        for values, colour in ((demand, "#c5ccd3"), (dropped_demand, "#d32f2f")):
            outline = (
                f"{LEFT_MARGIN},{baseline_y} {format_points(values, baseline_y)}"
                f" {x_coordinates[-1]:.1f},{baseline_y}"
            )
            elements.append(f'<polygon points="{outline}" fill="{colour}"/>')
        elements.append(
            f'<polyline points="{format_points(ready_replicas, baseline_y)}" fill="none"'
            ' stroke="#1769aa"/>'
        )
        score_text = (
            f"{score.dropped_percent:.4f}% dropped, {score.replica_hours:,.0f} replica-hours"
        )
        elements.append(
            format_label(LEFT_MARGIN, baseline_y - PANEL_HEIGHT - 10, f"{name}: {score_text}")
        )
        for fraction in (0, 0.5, 1):
            y = baseline_y - PANEL_HEIGHT * fraction + 4
            elements.append(
                format_label(LEFT_MARGIN - 8, y, f"{y_max * fraction:,.0f}", 'text-anchor="end"')
            )
        for fraction in np.arange(6) / 6:
            tick_time = start_time + timedelta(
                seconds=fraction * row_count * simulation.params.step_seconds
            )
            elements.append(
                format_label(
                    LEFT_MARGIN + PANEL_WIDTH * fraction,
                    baseline_y + 18,
                    f"{tick_time:%d %b %H:%M}",
                )
            )
    view_box = (
        f'viewBox="0 0 {LEFT_MARGIN + PANEL_WIDTH + 20}'
        f' {len(replicas_by_scaler) * (PANEL_HEIGHT + PANEL_GAP) + 30}"'
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {view_box} font-family="sans-serif"'
        ' font-size="13">\n<rect width="100%" height="100%" fill="white"/>\n'
        + "\n".join(elements)
        + "\n</svg>\n"
    )

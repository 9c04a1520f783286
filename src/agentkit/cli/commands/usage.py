"""The `usage` command: token and cost totals aggregated from the journal."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

import click

from agentkit.cli import options
from agentkit.cli.terminal import print_json, print_stdout, print_table
from agentkit.models.spending import PriceList
from agentkit.store.events import ModelUsageEvent
from agentkit.toolkit.contexts import Context


@dataclass
class UsageTotal:
    model_calls: float = 0
    input_tokens: float = 0
    output_tokens: float = 0
    cost: float | None = 0
    """Cost in dollars, or None if any included model has no known price."""

    def add_usage(self, usage: ModelUsageEvent, cost: float | None, weight: float = 1) -> None:
        self.model_calls += weight
        self.input_tokens += usage.input_tokens * weight
        self.output_tokens += usage.output_tokens * weight
        self.cost = None if cost is None or self.cost is None else self.cost + cost * weight

    def format_row(self) -> list[str]:
        counts = (self.model_calls, self.input_tokens, self.output_tokens)
        cost = "unknown" if self.cost is None else f"${self.cost:,.4f}"
        return [*(f"{round(count, 1):,.10g}" for count in counts), cost]


@click.command("usage")
@click.option("--days", type=click.IntRange(1, 36_500), default=30, help="Days to include [30].")
@options.json_option
def show_usage(days: int, as_json: bool) -> None:
    """Show tokens and cost by day, model and tool.

    A model request's usage is divided equally among the tools that it called.
    """
    ctx = Context.open()
    prices, total, has_estimates = PriceList(ctx.settings), UsageTotal(), False
    groups: dict[str, dict[str, UsageTotal]] = {
        dimension: defaultdict(UsageTotal) for dimension in ("day", "model", "tool")
    }
    start_time = datetime.now(UTC) - timedelta(days=days)
    for timestamp, usage in ctx.journal.list_usage_since(start_time):
        cost = prices.compute_cost(usage, timestamp)
        day = timestamp.astimezone(ctx.settings.zone).date()
        for subtotal in (total, groups["day"][str(day)], groups["model"][usage.model]):
            subtotal.add_usage(usage, cost)
        for tool in usage.tools or ["(answers)"]:
            groups["tool"][tool].add_usage(usage, cost, 1 / (len(usage.tools) or 1))
        has_estimates |= usage.estimated
    if as_json:
        breakdowns = {
            f"by_{dimension}": [
                {dimension: key, **asdict(subtotal)} for key, subtotal in group.items()
            ]
            for dimension, group in groups.items()
        }
        print_json({**asdict(total), "estimated": has_estimates, **breakdowns})
        return
    if not total.model_calls:
        print_stdout(f"No model was used in the last {days} days.")
        return
    for dimension, group in groups.items():
        rows = [[key, *subtotal.format_row()] for key, subtotal in group.items()]
        if dimension == "day":
            rows.append(["Total", *total.format_row()])
        print_table([dimension.title(), "Requests", "Tokens in", "Tokens out", "Cost"], rows)
        print_stdout()
    print_stdout("Costs use [prices] in agentkit.toml, else list prices.")
    if has_estimates:
        print_stdout("Some tokens are estimates, because the endpoint gave no counts.")

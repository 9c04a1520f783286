"""Request pricing and enforcement of the token and cost limits."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from pydantic import Field, RootModel

from agentkit.errors import AgentkitError, TurnLimitError
from agentkit.settings import Settings, SettingsSection
from agentkit.settings_sources import get_variable_name
from agentkit.store.database import Database
from agentkit.store.events import EphemeralEvent, ModelUsageEvent
from agentkit.toolkit.contexts import Context

WARNING_RATIO = 0.8


class Price(SettingsSection):
    input: float = Field(ge=0, description="Dollars per million input tokens.")
    output: float = Field(ge=0, description="Dollars per million output tokens.")
    cached: float | None = Field(
        None, ge=0, description="Dollars per million cached input tokens. Default: `input`."
    )


Prices = RootModel[dict[str, Price]]


class PriceList:
    """Price lookup: `[prices.MODEL]` in the config first, then published list prices."""

    def __init__(self, settings: Settings) -> None:
        self.configured_prices = settings.get_section("prices", Prices).root

    def compute_cost(self, usage: ModelUsageEvent, timestamp: datetime) -> float | None:
        """Return the cost of `usage` in dollars, or None if the model has no known price."""
        if price := self.configured_prices.get(usage.model):
            cached_price = price.input if price.cached is None else price.cached
            uncached_cost = (usage.input_tokens - usage.cached_tokens) * price.input
            return (
                uncached_cost
                + usage.cached_tokens * cached_price
                + usage.output_tokens * price.output
            ) / 1e6
        if usage.model.startswith("local:"):
            return 0
        import genai_prices

        token_counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=min(usage.cached_tokens, usage.input_tokens),
            output_tokens=usage.output_tokens,
        )
        try:
            calculation = genai_prices.calc_price(
                token_counts, usage.model, genai_request_timestamp=timestamp
            )
        except LookupError:
            return None
        return float(calculation.total_price)


@dataclass(frozen=True)
class _UsageTotals:
    """Running totals of the usage events read so far."""

    read_from: datetime
    """Timestamp at which the next read starts, just after the newest counted event."""
    request_count: int = 0
    token_count: int = 0
    cost_dollars: float = 0
    unpriced_model: str = ""
    """Name of the first counted model that has no price, or an empty string."""

    def add_requests(
        self, requests: Iterable[tuple[datetime, ModelUsageEvent]], prices: PriceList | None
    ) -> _UsageTotals:
        totals = self
        for timestamp, usage in requests:
            cost = prices.compute_cost(usage, timestamp) if prices else 0
            totals = _UsageTotals(
                timestamp + timedelta.resolution,
                totals.request_count + 1,
                totals.token_count + usage.input_tokens + usage.output_tokens,
                totals.cost_dollars + (cost or 0),
                totals.unpriced_model or (usage.model if cost is None else ""),
            )
        return totals


def check_spending(ctx: Context) -> None:
    """Check the turn and month limits before a request, and emit a notice at `WARNING_RATIO`.

    Raises:
        TurnLimitError: If a token or cost limit has been reached.
        AgentkitError: If a cost limit is set and a model that was used has no price.
    """
    settings, turn = ctx.settings, ctx.turn
    for period, sum_usage in (("turn", _sum_turn_usage), ("month", _sum_month_usage)):
        token_limit, cost_limit = (
            getattr(settings, f"{period}_{limit_kind}_limit") for limit_kind in ("token", "cost")
        )
        if not (token_limit or cost_limit):
            continue
        totals = sum_usage(ctx, PriceList(settings) if cost_limit else None)
        for unit, amount_format, used_amount, limit in (
            ("token", "{:,.0f} tokens", totals.token_count, token_limit),
            ("cost", "${:,.4g}", totals.cost_dollars, cost_limit),
        ):
            if not limit:
                continue
            if unit == "cost" and (model_name := totals.unpriced_model):
                raise AgentkitError(
                    f"The {period}'s cost limit cannot be enforced: {model_name} has no price. "
                    f'Set `input` and `output` under [prices."{model_name}"] in agentkit.toml.'
                )
            text = (
                f"This {period} has used {amount_format.format(used_amount)} of its"
                f" {amount_format.format(limit)}"
            )
            if used_amount >= limit:
                raise TurnLimitError(
                    f"{text}. To continue, raise {get_variable_name(f'{period}_{unit}_limit')}."
                )
            if used_amount >= WARNING_RATIO * limit and turn:
                turn.emit_ephemeral_event(EphemeralEvent("notice", f"{text}."))


def _sum_turn_usage(ctx: Context, prices: PriceList | None) -> _UsageTotals:
    requests = (
        (entry.at, entry.event)
        for entry in (ctx.turn.entries if ctx.turn else ())
        if isinstance(entry.event, ModelUsageEvent)
    )
    return _UsageTotals(ctx.now).add_requests(requests, prices)


def _sum_month_usage(ctx: Context, prices: PriceList | None) -> _UsageTotals:
    """Return the month's totals, reading only the usage events added since the previous call."""
    # Use the system clock, so that overriding `ctx.now` cannot reset the budget.
    month_start = datetime.now(ctx.settings.zone).replace(
        day=1, hour=0, minute=0, second=0, microsecond=0
    )
    journal, totals_by_user = (
        ctx.journal,
        _get_totals_cache(ctx.db, month_start, prices and (*prices.configured_prices.items(),)),
    )
    totals = totals_by_user.get(ctx.user, _UsageTotals(month_start))
    totals = totals.add_requests(journal.list_usage_since(totals.read_from), prices)
    if totals.request_count != journal.count_usage_since(month_start):
        # Another process recorded a request out of order.
        requests = journal.list_usage_since(month_start)
        totals = _UsageTotals(month_start).add_requests(requests, prices)
    totals_by_user[ctx.user] = totals
    return totals


@lru_cache(maxsize=4)
def _get_totals_cache(
    db: Database, month_start: datetime, prices: Hashable
) -> dict[str, _UsageTotals]:
    """Return the mutable cache of totals by user for `db`, `month_start` and `prices`."""
    return {}

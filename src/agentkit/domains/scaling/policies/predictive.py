"""Predictive policy that allocates HPA's replica budget to the times with the highest drop risk.

The cost of a replica is constant, so drops are minimized when the probability of exceeding
capacity is equal at all times. Capacity is therefore the forecast plus a fixed multiple of its
spread, and the budget determines that multiple.
"""

import math
from collections.abc import Callable, Sequence

from agentkit.domains.scaling.policies.forecast import Forecast, Forecaster, Hyperparameters
from agentkit.domains.scaling.policies.hpa import ShadowHpa
from agentkit.domains.scaling.policies.interface import (
    Observation,
    PolicyParams,
    Recommendation,
    recommend_replicas,
)
from agentkit.domains.scaling.traffic import DAY

SURGE_THRESHOLD_SPREADS = 2.5
SpreadAdjuster = Callable[[Forecast, float], float]
"""Function from a forecast and the square root of current demand to an adjusted spread."""


class HeadroomBudget:
    """Estimator of the headroom, in spreads, whose cost over the last 7 days equals HPA's."""

    def __init__(self) -> None:
        self._window_seconds = self._balance = self._planned_replicas = 0.0
        self._estimate_moment = self._cross_moment = self._spread_moment = self._replica_budget = (
            0.0
        )

    def update_headroom(
        self,
        estimate: float,
        spread: float,
        hpa_replicas: int,
        policy_replicas: int,
        elapsed_seconds: float,
    ) -> float:
        """Record both replica counts for `elapsed_seconds`, and return the headroom in spreads."""
        # Rounding, limits and hysteresis make the actual cost differ from the planned cost.
        overspend = policy_replicas - self._planned_replicas if self._window_seconds else 0
        self._window_seconds = min(self._window_seconds + elapsed_seconds, 7 * DAY)
        rate = min(elapsed_seconds / self._window_seconds, 1)
        self._estimate_moment += rate * (estimate * estimate - self._estimate_moment)
        self._cross_moment += rate * (estimate * spread - self._cross_moment)
        self._spread_moment += rate * (spread * spread - self._spread_moment)
        self._replica_budget += rate * (hpa_replicas - overspend - self._replica_budget)
        # Amortize the balance over about 5 days, changing the budget by at most 10%.
        max_balance = abs(self._replica_budget) / 2
        self._balance = max(
            -max_balance,
            min(
                self._balance + (hpa_replicas - policy_replicas) * elapsed_seconds / DAY,
                max_balance,
            ),
        )
        surplus = max(self._replica_budget + self._balance / 5 - self._estimate_moment, 0)
        # Solves mean((estimate + headroom * spread)²) = budget.
        root = math.sqrt(self._cross_moment**2 + self._spread_moment * surplus)
        headroom = (root - self._cross_moment) / self._spread_moment
        self._planned_replicas = (estimate + headroom * spread) ** 2
        return headroom


class PredictivePolicy:
    def __init__(
        self,
        params: PolicyParams,
        hyperparameters: Hyperparameters | None = None,
        adjust_spread: SpreadAdjuster | None = None,
    ) -> None:
        self.params, self._hyperparameters, self._adjust_spread = (
            params,
            hyperparameters or Hyperparameters(),
            adjust_spread,
        )
        # A forecaster row spans at least 60 s and holds the maximum demand of its steps.
        self.row_seconds = math.ceil(60 / params.step_seconds - 1e-9) * params.step_seconds
        horizon = math.ceil(params.startup_seconds / self.row_seconds - 1e-9) + 1
        self._forecaster = Forecaster(self.row_seconds, horizon, self._hyperparameters)
        self._shadow_hpa, self._budget = ShadowHpa(params), HeadroomBudget()
        self._forecast: Forecast | None = None
        self._row_ends_at = self._last_step_at = -math.inf
        self._row_max_demand = self._peak_demand = 0.0
        self._last_replicas = params.min_replicas

    def train_on_history(self, demands: Sequence[float], timestamp: float) -> None:
        """Train on `demands`, one per row, the last of which ended one row before `timestamp`."""
        for offset, demand in zip(range(len(demands), 0, -1), demands, strict=True):
            self._plan_replicas(timestamp - offset * self.row_seconds, demand, self._last_replicas)

    def recommend_action(self, observation: Observation) -> Recommendation:
        replicas, expected_demand, is_surge = self._plan_replicas(
            observation.at, observation.demand, observation.replicas
        )
        reason = (
            f"demand {'surged to' if is_surge else 'is'} {observation.demand:.1f} replicas' worth"
            f" and is forecast at {expected_demand:.1f}, which with headroom calls for {replicas}"
        )
        return recommend_replicas(replicas, observation, reason, forecast=expected_demand)

    def _plan_replicas(
        self, timestamp: float, demand: float, replicas: int
    ) -> tuple[int, float, bool]:
        params = self.params
        elapsed_seconds = min(timestamp - self._last_step_at, self.row_seconds)
        self._last_step_at = timestamp
        previous_forecast, forecast = self._forecast, self._update_forecast(timestamp, demand)
        if previous_forecast is None:
            self._shadow_hpa.initialize_replicas(demand)
        sqrt_demand = math.sqrt(demand)
        spread = (
            self._adjust_spread(forecast, sqrt_demand) if self._adjust_spread else forecast.spread
        )
        is_surge = (
            previous_forecast is not None
            and sqrt_demand
            > previous_forecast.estimate + SURGE_THRESHOLD_SPREADS * previous_forecast.spread
        )
        estimate = max(sqrt_demand, forecast.estimate) if is_surge else forecast.estimate
        hpa_replicas = self._shadow_hpa.update_replicas(timestamp, demand)
        headroom = self._budget.update_headroom(
            estimate, spread, hpa_replicas, self._last_replicas, max(elapsed_seconds, 1e-3)
        )
        scale_up_level = (estimate + headroom * spread) ** 2
        # Apply hysteresis, because replacing a removed replica takes the full startup delay.
        scale_down_level = (
            estimate + (headroom + self._hyperparameters.hysteresis * (headroom + 2)) * spread
        ) ** 2
        expected_demand = estimate * estimate
        desired_replicas = max(
            math.ceil(expected_demand - 1e-9),
            round(scale_up_level),
            min(replicas, round(scale_down_level + 0.2)),
        )
        # Cap the count: after low variance the headroom is large, and a spike would amplify it.
        self._peak_demand = max(demand, self._peak_demand * (1 - elapsed_seconds / (7 * DAY)))
        replica_cap = math.ceil(
            max(self._peak_demand, 1.5 * max(demand, expected_demand)) / params.utilization
        )
        self._last_replicas = max(
            params.min_replicas, min(desired_replicas, replica_cap, params.max_replicas)
        )
        return self._last_replicas, expected_demand, is_surge

    def _update_forecast(self, timestamp: float, demand: float) -> Forecast:
        self._row_max_demand = max(self._row_max_demand, demand)
        # Tolerate half a step of scheduling jitter in live runs.
        cutoff = timestamp + self.params.step_seconds / 2
        if self._forecast is None or cutoff - self._row_ends_at > 7 * DAY:
            self._row_ends_at = timestamp
        # Fill skipped rows to keep the seasonal profiles aligned with the clock.
        while self._row_ends_at <= cutoff or self._forecast is None:
            self._forecast = self._forecaster.add_sample(self._row_max_demand)
            self._row_ends_at += self.row_seconds
            if self._row_ends_at > cutoff:
                self._row_max_demand = 0
        return self._forecast

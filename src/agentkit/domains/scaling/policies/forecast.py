"""Online forecast of demand at the end of the startup delay, with an upper error quantile.

All values are square roots of demand. This transform stabilizes the variance of Poisson counts,
so the noise is independent of the traffic level.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agentkit.domains.scaling.policies.regression import QuantileRegression, RobustRidgeRegression
from agentkit.domains.scaling.traffic import DAY, HOUR


@dataclass(frozen=True)
class Hyperparameters:
    """Hyperparameters for all traces. benchmarks/backtest.py runs leave-one-out validation."""

    quantile: float = 0.98
    """Quantile of the forecast residuals that `spread` estimates."""
    season_width_seconds: float = 2.5 * HOUR
    """Smoothing window of the daily and weekly profiles."""
    hysteresis: float = 0.1
    """Relative headroom added to the scale-down threshold over the scale-up threshold."""


class Forecast(NamedTuple):
    estimate: float
    spread: float
    level: float
    """Moving average over about 10 rows."""
    baseline: float
    """Moving average over about 200 rows."""


class MovingAverages:
    """Exponential moving averages of one series. Each is a cumulative mean for 1/rate samples."""

    def __init__(self, *rates: float) -> None:
        self._rates = rates
        self._sample_count = 0
        self._values = [0.0] * len(rates)

    def add_sample(self, value: float) -> list[float]:
        self._sample_count += 1
        warmup_rate = 1 / self._sample_count
        self._values = [
            average + (rate if rate > warmup_rate else warmup_rate) * (value - average)
            for average, rate in zip(self._values, self._rates, strict=True)
        ]
        return self._values


class SeasonalProfile:
    """Exponentially smoothed value of a series at each phase of a period."""

    def __init__(self, period: int, rate: float, horizon: int, radius: int = 0) -> None:
        self._period, self._rate, self._horizon = period, rate, horizon
        self._sample_count = 0
        # Prefix sums give the mean of any window in O(1).
        self._prefix_sums = deque([0.0], maxlen=period + radius + 2)

    def add_sample(self, value: float) -> None:
        prefix_sums, period = self._prefix_sums, self._period
        if self._sample_count >= period:
            seasonal_mean = prefix_sums[-period] - prefix_sums[-period - 1]
            value = seasonal_mean + max(self._rate, 1 / (self._sample_count // period + 1)) * (
                value - seasonal_mean
            )
        prefix_sums.append(prefix_sums[-1] + value)
        self._sample_count += 1

    def predict_value(self, radius: int = 0, default: float = 0) -> float:
        """Return the seasonal value at the forecast horizon, averaged over ±`radius` rows.

        Return `default` if the history does not cover that window.
        """
        lag = self._period - self._horizon
        if lag < radius or lag + radius >= self._sample_count:
            return default
        prefix_sums = self._prefix_sums
        return (prefix_sums[radius - lag - 1] - prefix_sums[-radius - lag - 2]) / (2 * radius + 1)


class PendingForecast(NamedTuple):
    """Forecast and features retained until the target row is observed."""

    base: float
    predicted_change: float
    scale: float
    change_features: list[float]
    spread_features: list[float]


class Forecaster:
    CHANGE_FEATURE_COUNT, SPREAD_FEATURE_COUNT = 10, 16

    def __init__(self, row_seconds: float, horizon: int, hyperparameters: Hyperparameters) -> None:
        """Initialize a forecaster that predicts `horizon` rows of `row_seconds` ahead."""
        hour_rows, day_rows, week_rows = (
            max(1, round(period_seconds / row_seconds)) for period_seconds in (HOUR, DAY, 7 * DAY)
        )
        self._horizon = horizon
        self._wide_radius = int(hyperparameters.season_width_seconds / row_seconds / 2)
        self._narrow_radius = int(150 / row_seconds)
        self._batch_size = max(hour_rows, 8)
        decay = math.exp(-self._batch_size / (14 * day_rows))
        self._change_model = RobustRidgeRegression(
            [0.5] + [0.0] * (self.CHANGE_FEATURE_COUNT - 1), decay
        )
        self._spread_model = QuantileRegression(
            [2.5 / self.SPREAD_FEATURE_COUNT] * self.SPREAD_FEATURE_COUNT,
            decay,
            hyperparameters.quantile,
        )
        self._pending_forecasts: deque[PendingForecast] = deque()
        self._batch: list[list[float]] = []
        self._previous_value: float | None = None

        self._levels = MovingAverages(0.5, 0.25, 0.1, 0.03, 0.005, 0)
        self._step_changes = MovingAverages(0.3, 0.05)
        self._changes = MovingAverages(0.03, 0.002)
        self._absolute_errors = MovingAverages(0.1, 0.02, 0)
        self._positive_errors = MovingAverages(0.3, 0.05, 0.005)
        self._daily_level = SeasonalProfile(day_rows, 0.15, horizon, self._wide_radius)
        self._weekly_level = SeasonalProfile(week_rows, 0.4, horizon, self._wide_radius)
        self._hourly_change = SeasonalProfile(hour_rows, 0.03, horizon)
        self._daily_change = SeasonalProfile(day_rows, 0.15, horizon, self._wide_radius)
        # Scheduled jobs start at a fixed offset in the hour or day, but may skip periods.
        self._hourly_rise = SeasonalProfile(hour_rows, 0.02, horizon)
        self._daily_rise = SeasonalProfile(day_rows, 0.15, horizon, self._narrow_radius)
        self._daily_positive_error = SeasonalProfile(day_rows, 0.15, horizon, self._wide_radius)

    def add_sample(self, demand: float) -> Forecast:
        """Update the models with the `demand` of one row, and return the next forecast."""
        sqrt_demand = math.sqrt(demand)
        previous_value = sqrt_demand if self._previous_value is None else self._previous_value
        self._previous_value = sqrt_demand
        fast_average, base, level, slow_average, baseline, mean = self._levels.add_sample(
            sqrt_demand
        )
        change, residual = self._update_models(sqrt_demand)
        self._update_seasonal_profiles(sqrt_demand, change, residual)

        radius = self._wide_radius
        change_features = [
            sqrt_demand - base,
            fast_average - base,
            level - base,
            slow_average - base,
            baseline - base,
            self._daily_level.predict_value(radius, base) - base,
            self._weekly_level.predict_value(radius, base) - base,
            self._hourly_change.predict_value(),
            self._daily_change.predict_value(),
            self._daily_change.predict_value(radius),
        ]
        predicted_change = self._change_model.predict(change_features)
        estimate = max(base + predicted_change, 0)

        absolute_errors = self._absolute_errors.add_sample(abs(residual))
        mean_squares = [
            *self._positive_errors.add_sample(max(residual, 0) ** 2),
            self._hourly_rise.predict_value(),
            self._daily_rise.predict_value(self._narrow_radius),
            self._daily_positive_error.predict_value(radius),
        ]
        deviations = (
            sqrt_demand - level,
            base - slow_average,
            baseline - base,
            max(sqrt_demand, previous_value) - estimate,
        )
        spread_features = [
            *absolute_errors,
            absolute_errors[-1] * base / (mean + 1e-9),
            *self._step_changes.add_sample(abs(sqrt_demand - previous_value)),
            *[math.sqrt(mean_square) if mean_square > 0 else 0 for mean_square in mean_squares],
            *[deviation if deviation > 0 else 0 for deviation in deviations],
        ]
        recent_change, mean_change = self._changes.add_sample(abs(change))
        scale = recent_change + 0.3 * mean_change + 0.01 * (mean + 1)
        self._pending_forecasts.append(
            PendingForecast(base, predicted_change, scale, change_features, spread_features)
        )
        # Keep the spread positive even if the history has zero variance.
        spread = self._spread_model.predict(spread_features) + 0.004 * (mean + 1)
        return Forecast(estimate, spread, level, baseline)

    def _update_models(self, sqrt_demand: float) -> tuple[float, float]:
        """Train on the forecast that targeted this row. Return the actual change and residual."""
        if len(self._pending_forecasts) < self._horizon:
            return 0, 0
        forecast = self._pending_forecasts.popleft()
        change = sqrt_demand - forecast.base
        self._batch.append(
            [
                change,
                change - forecast.predicted_change,
                forecast.scale,
                *forecast.change_features,
                *forecast.spread_features,
            ]
        )
        if len(self._batch) == self._batch_size:
            batch, self._batch = np.array(self._batch), []
            changes, residuals, scales = batch[:, :3].T
            self._change_model.fit_batch(batch[:, 3 : -self.SPREAD_FEATURE_COUNT], changes, scales)
            self._spread_model.fit_batch(batch[:, -self.SPREAD_FEATURE_COUNT :], residuals)
        return change, change - forecast.predicted_change

    def _update_seasonal_profiles(self, sqrt_demand: float, change: float, residual: float) -> None:
        self._daily_level.add_sample(sqrt_demand)
        self._weekly_level.add_sample(sqrt_demand)
        self._hourly_change.add_sample(change)
        self._daily_change.add_sample(change)
        self._hourly_rise.add_sample(max(change, 0) ** 2)
        self._daily_rise.add_sample(max(change, 0) ** 2)
        self._daily_positive_error.add_sample(max(residual, 0) ** 2)

"""Reinforcement-learned adjustment of the predictive policy's headroom.

The action is a multiplier on the forecast spread. benchmarks/scaling_learn.py trains the weights
with evolution strategies, in backtests on generated traffic only.
"""

import math
from collections.abc import Sequence
from operator import mul

from agentkit.domains.scaling.policies.forecast import Forecast, MovingAverages

WEIGHTS = (-0.099, 0.027, 0.189, 0.033, 0.228, -0.188)


class LearnedSpreadAdjuster:
    def __init__(self, weights: Sequence[float] = WEIGHTS) -> None:
        self._weights = weights
        self._spread_average = MovingAverages(0.001)

    def __call__(self, forecast: Forecast, sqrt_demand: float) -> float:
        estimate, spread, level, baseline = forecast
        (mean_spread,) = self._spread_average.add_sample(spread)
        deviation, trend = (sqrt_demand - level) / spread, (estimate - level) / spread
        features = (
            math.log(spread / mean_spread),
            math.log((estimate + 0.1) / (baseline + 0.1)),
            math.tanh(max(deviation, 0)),
            math.tanh(min(deviation, 0)),
            math.tanh(max(trend, 0)),
            math.tanh(min(trend, 0)),
        )
        return spread * math.exp(math.tanh(sum(map(mul, self._weights, features, strict=False))))

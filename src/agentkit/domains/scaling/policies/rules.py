"""Threshold rules for CPU-based scaling and for remediation of errors and memory pressure."""

import math

from agentkit.domains.scaling.config import RulesConfig
from agentkit.domains.scaling.policies.interface import (
    Observation,
    PolicyParams,
    Recommendation,
    recommend_replicas,
)

# Rates are averaged over a 2-minute window, so a metric lags the event that caused it.
METRIC_LAG_SECONDS = 120
MEMORY_HOLD_SECONDS = 3600


class ThresholdPolicy:
    def __init__(self, params: PolicyParams, rules: RulesConfig) -> None:
        self.params, self.rules = params, rules

    def recommend_action(self, observation: Observation) -> Recommendation:
        rules, replicas = self.rules, observation.replicas
        cpu_text = f"CPU is at {observation.cpu:.1f}%"
        if observation.ready < replicas:
            return recommend_replicas(
                replicas, observation, f"{cpu_text}, and replicas are still starting"
            )
        if observation.cpu > rules.cpu_above:
            excess_fraction = (observation.cpu - rules.cpu_above) / max(100 - rules.cpu_above, 1)
            increment = min(math.ceil(3 * excess_fraction), 3)
            return recommend_replicas(
                replicas + increment, observation, f"{cpu_text}, above {rules.cpu_above:g}%"
            )
        is_low_traffic = observation.request_rate < rules.requests_below * replicas
        if (
            observation.cpu < rules.cpu_below
            and is_low_traffic
            and replicas > self.params.min_replicas
        ):
            reason = f"{cpu_text}, under {rules.cpu_below:g}%, with little traffic"
            return recommend_replicas(replicas - 1, observation, reason)
        return recommend_replicas(replicas, observation, f"{cpu_text}, within the thresholds")


class RemediationRules:
    """Error rate and memory rules that run alongside the scaling policy."""

    def __init__(self, params: PolicyParams, rules: RulesConfig) -> None:
        self.params, self.rules = params, rules
        self._overloaded_at = -math.inf
        self._scaled_up_at = -math.inf
        self._scaled_up_replicas = 0

    def recommend_action(self, observation: Observation) -> Recommendation | None:
        """Return a failover, scale-up or restart recommendation, or None if no rule applies."""
        rules = self.rules
        if observation.cpu > rules.cpu_above or observation.demand > observation.ready:
            self._overloaded_at = observation.at
        is_failing = (
            observation.error_rate is not None and observation.error_rate > rules.errors_above
        )
        if is_failing and observation.at - self._overloaded_at > METRIC_LAG_SECONDS:
            reason = (
                f"{observation.error_rate:.1f}% of requests fail, and overload does not explain it"
            )
            return Recommendation("switch_to_backup", observation.replicas, reason)
        if observation.memory is None or observation.memory <= rules.memory_above:
            return None
        memory_text = f"memory is at {observation.memory:.1f}%, above {rules.memory_above:g}%"
        if observation.replicas >= self.get_replica_floor(observation.at) > 0:
            if (
                observation.at - self._scaled_up_at
                < self.params.startup_seconds + METRIC_LAG_SECONDS
            ):
                return None
            reason = f"{memory_text}, even with another replica"
        elif observation.replicas >= self.params.max_replicas:
            reason = f"{memory_text}, and no replica can be added"
        else:
            self._scaled_up_at, self._scaled_up_replicas = observation.at, observation.replicas + 1
            return recommend_replicas(self._scaled_up_replicas, observation, memory_text)
        return Recommendation("restart_service", observation.replicas, reason)

    def get_replica_floor(self, timestamp: float) -> int:
        """Return the count set by a memory scale-up in the last `MEMORY_HOLD_SECONDS`, or 0."""
        return (
            self._scaled_up_replicas if timestamp - self._scaled_up_at < MEMORY_HOLD_SECONDS else 0
        )

"""Baseline policy: the Kubernetes HorizontalPodAutoscaler algorithm with default settings."""

import math
from collections import deque

from agentkit.domains.scaling.policies.interface import (
    Observation,
    PolicyParams,
    Recommendation,
    recommend_replicas,
)

SYNC_PERIOD_SECONDS = 15
TOLERANCE = 0.1
STABILIZATION_SECONDS = 300


class SlidingWindowMax:
    """Maximum over a sliding time window, implemented with a monotonic queue."""

    def __init__(self, window_seconds: float) -> None:
        self._window_seconds = window_seconds
        self._monotonic_queue: deque[tuple[float, int]] = deque()

    def __bool__(self) -> bool:
        return bool(self._monotonic_queue)

    def add_sample(self, timestamp: float, value: int) -> int:
        queue = self._monotonic_queue
        while queue and queue[-1][1] <= value:
            queue.pop()
        queue.append((timestamp, value))
        while timestamp - queue[0][0] >= self._window_seconds:
            queue.popleft()
        return queue[0][1]


class ReplicaPool:
    """Simulated replicas, billed immediately and ready at the first step after startup."""

    def __init__(self, params: PolicyParams) -> None:
        self.replicas = self.ready_replicas = params.min_replicas
        self._negated_window = SlidingWindowMax(
            (count_startup_steps(params) + 0.5) * params.step_seconds
        )

    def set_replicas(self, timestamp: float, replicas: int) -> None:
        # Scale-down removes the newest replicas first, so the ready count is the window minimum.
        self.replicas, self.ready_replicas = (
            replicas,
            -self._negated_window.add_sample(timestamp, -replicas),
        )


def count_startup_steps(params: PolicyParams) -> int:
    """Return the startup delay in steps, rounded up."""
    return math.ceil(params.startup_seconds / params.step_seconds - 1e-9)


class HpaPolicy:
    def __init__(self, params: PolicyParams) -> None:
        self.params = params
        self._stabilization_window = SlidingWindowMax(STABILIZATION_SECONDS)
        # If a step spans several sync periods, HPA syncs repeatedly on the same metric value.
        self._syncs_per_step = max(1, min(round(params.step_seconds / SYNC_PERIOD_SECONDS), 32))
        self._last_scale_up_at = -math.inf

    def recommend_action(self, observation: Observation) -> Recommendation:
        if not self._stabilization_window:
            self._stabilization_window.add_sample(observation.at, observation.replicas)
        replicas = self.compute_replicas(
            observation.at, observation.demand, observation.replicas, observation.ready
        )
        utilization = observation.demand / max(observation.ready, 1)
        reason = (
            f"utilization is {utilization:.0%}, and the target is {self.params.utilization:.0%}"
        )
        return recommend_replicas(replicas, observation, reason)

    def compute_replicas(
        self, timestamp: float, demand: float, replicas: int, ready_replicas: int
    ) -> int:
        params = self.params
        required_replicas = demand / params.utilization
        # On scale-up, unready replicas count as 0% utilized, so they are not requested twice.
        if (1 - TOLERANCE) * ready_replicas <= required_replicas <= (1 + TOLERANCE) * replicas:
            desired_replicas = replicas
        else:
            desired_replicas = math.ceil(required_replicas - 1e-9)
        stabilized_replicas = self._stabilization_window.add_sample(timestamp, desired_replicas)
        if desired_replicas <= replicas:
            replicas = min(replicas, stabilized_replicas)
        elif timestamp - self._last_scale_up_at >= 0.9 * SYNC_PERIOD_SECONDS:
            self._last_scale_up_at = timestamp
            replicas = min(
                desired_replicas, max(2 * replicas, replicas + 4) << (self._syncs_per_step - 1)
            )
        return max(params.min_replicas, min(replicas, params.max_replicas))


class ShadowHpa:
    """HPA simulation with a separate replica pool, used as the cost reference."""

    def __init__(self, params: PolicyParams) -> None:
        self._hpa, self._pool = HpaPolicy(params), ReplicaPool(params)

    def initialize_replicas(self, demand: float) -> None:
        """Set the replica pool to the steady state for `demand`."""
        params = self._hpa.params
        replicas = max(
            params.min_replicas, min(math.ceil(demand / params.utilization), params.max_replicas)
        )
        self._pool.replicas = self._pool.ready_replicas = replicas

    def update_replicas(self, timestamp: float, demand: float) -> int:
        pool = self._pool
        pool.set_replicas(
            timestamp,
            self._hpa.compute_replicas(timestamp, demand, pool.replicas, pool.ready_replicas),
        )
        return pool.replicas

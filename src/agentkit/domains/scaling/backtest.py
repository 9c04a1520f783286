"""Trace-driven simulation that scores a policy against HPA and an oracle with perfect foresight."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.domains.scaling.limits import limit_replicas
from agentkit.domains.scaling.policies.hpa import ReplicaPool, ShadowHpa, count_startup_steps
from agentkit.domains.scaling.policies.interface import Observation, Policy, PolicyParams
from agentkit.domains.scaling.traffic import HOUR
from agentkit.errors import AgentkitError

ReplicaCounts = NDArray[np.int64]


@dataclass(frozen=True)
class BacktestScore:
    dropped: float
    dropped_percent: float
    replica_hours: float
    changes: int


@dataclass(frozen=True)
class Backtest:
    requests: NDArray[np.float64]
    capacity: float
    """Requests that one replica can serve per trace row."""
    params: PolicyParams
    warmup_seconds: float = 0
    """Initial period that is simulated but excluded from the score."""

    def __post_init__(self) -> None:
        if self.unscored_row_count >= len(self.requests):
            raise AgentkitError(
                f"The trace has {len(self.requests):,} rows, but --startup and --warmup exclude "
                f"the first {self.unscored_row_count:,}. Use a longer trace, or reduce them."
            )

    @property
    def unscored_row_count(self) -> int:
        """Number of leading unscored rows: the warm-up or startup delay, whichever is longer."""
        return max(
            math.ceil(self.warmup_seconds / self.params.step_seconds),
            count_startup_steps(self.params) + 1,
        )

    def simulate_policy(self, policy: Policy, config: AutopilotConfig) -> ReplicaCounts:
        """Return the replica count for each row, computed by `policy` from earlier rows only."""
        params, pool = self.params, ReplicaPool(self.params)
        pool.set_replicas(0, params.min_replicas)
        replica_counts, changed_at = [params.min_replicas], -math.inf
        for row_index, requests in enumerate(self.requests[:-1].tolist(), 1):
            timestamp, demand, replicas = (
                row_index * params.step_seconds,
                requests / self.capacity,
                pool.replicas,
            )
            cpu = 100 * min(demand / max(pool.ready_replicas, 1e-9), 1)
            observation = Observation(
                timestamp,
                replicas,
                pool.ready_replicas,
                demand,
                cpu,
                requests / params.step_seconds,
            )
            desired_replicas = policy.recommend_action(observation).replicas
            allowed_replicas, _ = limit_replicas(
                desired_replicas, replicas, timestamp - changed_at, params, config
            )
            if allowed_replicas != replicas:
                changed_at = timestamp
            pool.set_replicas(timestamp, allowed_replicas)
            replica_counts.append(allowed_replicas)
        return np.array(replica_counts)

    def simulate_hpa(self, target_utilization: float) -> ReplicaCounts:
        """Return the replica count for each row under HPA at `target_utilization`."""
        update_replicas, step_seconds = (
            ShadowHpa(replace(self.params, utilization=target_utilization)).update_replicas,
            self.params.step_seconds,
        )
        demands = enumerate((self.requests[:-1] / self.capacity).tolist(), 1)
        return np.array(
            [
                self.params.min_replicas,
                *[
                    update_replicas(row_index * step_seconds, demand)
                    for row_index, demand in demands
                ],
            ]
        )

    def simulate_oracle(self) -> ReplicaCounts:
        """Return the minimum-cost replica counts that serve all demand within the limits."""
        delay_rows = count_startup_steps(self.params)
        required_replicas = np.ceil(
            np.pad(self.requests / self.capacity, (0, delay_rows), "edge") - 1e-9
        )
        lookahead_max = sliding_window_view(required_replicas, delay_rows + 1).max(axis=1)
        return np.array(
            lookahead_max.clip(self.params.min_replicas, self.params.max_replicas), np.int64
        )

    def compute_ready_replicas(self, replicas: ReplicaCounts) -> ReplicaCounts:
        """Return the ready count for each row: the minimum of `replicas` over the startup delay."""
        delay_rows = count_startup_steps(self.params)
        ready_counts: ReplicaCounts = sliding_window_view(
            np.pad(replicas, (delay_rows, 0), "edge"), delay_rows + 1
        ).min(1)
        return ready_counts

    def compute_score(self, replicas: ReplicaCounts) -> BacktestScore:
        scored_rows = slice(self.unscored_row_count, None)
        excess_requests = self.requests - self.compute_ready_replicas(replicas) * self.capacity
        dropped_requests = float(excess_requests[scored_rows].clip(0).sum())
        return BacktestScore(
            dropped_requests,
            100 * dropped_requests / (float(self.requests[scored_rows].sum()) or 1),
            float(replicas[scored_rows].sum()) * self.params.step_seconds / HOUR,
            int(np.count_nonzero(np.diff(replicas[scored_rows]))),
        )

    def match_hpa_cost(self, replica_hours: float) -> tuple[float, BacktestScore]:
        """Return the HPA target whose cost is nearest to `replica_hours`, and its score."""
        lower_bound, upper_bound, target = 0.02, 4.0, self.params.utilization
        trials: list[tuple[float, float, BacktestScore]] = []
        for _ in range(12):
            score = self.compute_score(self.simulate_hpa(target))
            cost_ratio = score.replica_hours / (replica_hours or 1)
            trials.append((abs(cost_ratio - 1), target, score))
            if abs(cost_ratio - 1) < 0.001:
                break
            lower_bound, upper_bound = (
                (target, upper_bound) if cost_ratio > 1 else (lower_bound, target)
            )
            # Cost is approximately inversely proportional to the target.
            target = (
                target * cost_ratio
                if lower_bound < target * cost_ratio < upper_bound
                else math.sqrt(lower_bound * upper_bound)
            )
        return min(trials, key=lambda trial: trial[0])[1:]

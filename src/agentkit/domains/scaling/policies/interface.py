"""The `Policy` protocol and its input and output types."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

Action = Literal["scale_service", "restart_service", "switch_to_backup", "hold"]


@dataclass(frozen=True)
class PolicyParams:
    step_seconds: float
    """Interval between evaluations."""
    startup_seconds: float
    utilization: float
    min_replicas: int
    max_replicas: int


# NamedTuples are cheaper to allocate than dataclasses, and a backtest creates one of each per row.
class Observation(NamedTuple):
    """Metrics of one service at one step. Field names are keys of stored decisions."""

    at: float
    """Timestamp in seconds."""
    replicas: int
    ready: int
    demand: float
    """Offered load, in fully utilized replicas."""
    cpu: float
    request_rate: float
    memory: float | None = None
    error_rate: float | None = None


class Recommendation(NamedTuple):
    action: Action
    replicas: int
    reason: str
    forecast: float | None = None
    """Forecast demand, in replicas, at the end of the startup delay."""


class Policy(Protocol):
    def recommend_action(self, observation: Observation) -> Recommendation: ...


def recommend_replicas(
    replicas: int, observation: Observation, reason: str, forecast: float | None = None
) -> Recommendation:
    """Return a recommendation to scale to `replicas`, or to hold if that is the current count."""
    action: Action = "hold" if replicas == observation.replicas else "scale_service"
    return Recommendation(action, replicas, reason, forecast)

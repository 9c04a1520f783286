"""Service state types and the `Backend` protocol of the simulator and Kubernetes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from agentkit.text.formatting import format_count

if TYPE_CHECKING:
    from agentkit.domains.scaling.config import SizingConfig

SIMULATOR_LOCATION = "the simulator"


@dataclass(frozen=True)
class ServiceState:
    """State of a service as reported by its orchestrator."""

    replicas: int
    """Desired replica count, excluding the surge pods of a rollout."""
    ready_replicas: int
    on_backup: bool = False
    restarted_at: str | None = None
    is_rolling_out: bool = False
    is_paused: bool = False
    uid: str = ""
    """Deployment UID, which distinguishes Deployments with the same name."""
    hpa_name: str | None = None
    """Name of the HorizontalPodAutoscaler that manages the replica count, or None."""
    crash_reason: str | None = None
    """Reason that new replicas fail to start, such as "CrashLoopBackOff", or None."""


@dataclass(frozen=True)
class ServiceLoad:
    """Load metrics, in percent or requests per second. An unavailable metric is None, never 0."""

    cpu: float | None
    memory: float | None
    request_rate: float | None
    error_rate: float | None
    query_errors: Sequence[str] = ()
    """Error messages of the metric queries that failed."""


@dataclass(frozen=True)
class ActionResult:
    service: str
    replicas: int
    simulated: bool
    summary: str


class Backend(Protocol):
    """Access to services at one point in time. Instances are cheap and are not reused."""

    @property
    def location(self) -> str:
        """Display name of the backend: `SIMULATOR_LOCATION` or, for example, "cluster prod"."""

    @property
    def services(self) -> Mapping[str, SizingConfig]: ...

    def get_state(self, service: str) -> ServiceState: ...

    def get_load(self, service: str) -> ServiceLoad: ...

    def get_demand_history(
        self, service: str, step_seconds: float, sample_count: int
    ) -> list[float | None]:
        """Return `sample_count` demand samples in replicas, `step_seconds` apart and ending now."""

    def set_replicas(self, service: str, expected_replicas: int, replicas: int) -> None: ...

    def restart_service(self, service: str) -> None: ...

    def validate_route(self, service: str, to_backup: bool) -> None:
        """Raise `AgentkitError` unless the destination set by `to_backup` can serve traffic."""

    def route_traffic(self, service: str, to_backup: bool) -> None: ...

    def acquire_lease(self, service: str, holder: str, duration_seconds: int) -> str:
        """Acquire or renew the lease on `service` for `holder`, and return the current holder.

        A `duration_seconds` of 0 releases the lease.
        """


def format_replica_count(replicas: int) -> str:
    return format_count(replicas, "replica")

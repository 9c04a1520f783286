"""Backend with three simulated services. State is stored; metrics are computed from the clock."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import Row, select, update

from agentkit.domains.scaling.config import SimulatorConfig, SizingConfig
from agentkit.domains.scaling.services import SIMULATOR_LOCATION, ServiceLoad, ServiceState
from agentkit.domains.scaling.tables import simulated_services as table
from agentkit.domains.scaling.traffic import DAY, HOUR, sample_episode, sample_relative_load
from agentkit.errors import build_unknown_name_error
from agentkit.store.database import Database


@dataclass(frozen=True)
class ServiceProfile:
    capacity: float
    """Requests per second that one replica can serve."""
    mean_demand: float
    """Mean demand, in fully utilized replicas."""
    has_memory_leak: bool = False
    has_primary_outages: bool = False


PROFILES = {
    "web": ServiceProfile(capacity=100, mean_demand=1.35),
    "api": ServiceProfile(capacity=150, mean_demand=1.8, has_primary_outages=True),
    "worker": ServiceProfile(capacity=40, mean_demand=0.8, has_memory_leak=True),
}
# A leaking replica is OOM-killed after this period, which resets its memory usage.
LEAK_PERIOD_SECONDS = 12 * HOUR


class SimulatorBackend:
    location = SIMULATOR_LOCATION

    def __init__(
        self, config: SimulatorConfig, db: Database, user: str, now: datetime, workspace: Path
    ) -> None:
        self.config, self.db, self.user, self.now = config, db, user, now
        for name in config.traces.keys() - PROFILES.keys():
            raise build_unknown_name_error("simulated service", name, PROFILES)
        self._trace_paths = {
            name: workspace / path.expanduser() for name, path in config.traces.items()
        }
        self.services: Mapping[str, SizingConfig] = {
            name: SizingConfig(max_replicas=100, capacity=profile.capacity, startup=config.startup)
            for name, profile in PROFILES.items()
        }

    def get_state(self, service: str) -> ServiceState:
        row = self._fetch_row(service)
        restarted_at = row.restarted.isoformat() if row.restarted else None
        return ServiceState(
            row.replicas, self._count_ready_replicas(row), row.on_backup, restarted_at
        )

    def get_load(self, service: str) -> ServiceLoad:
        row, profile, timestamp = self._fetch_row(service), PROFILES[service], self.now.timestamp()
        seed = f"{self.config.seed}/{service}"
        request_rate = self._build_rate_function(service)(timestamp)
        utilization = request_rate / (self._count_ready_replicas(row) * profile.capacity)
        uptime = timestamp - (row.restarted.timestamp() if row.restarted else 0)
        memory = 30 + 25 * min(utilization, 1)
        if profile.has_memory_leak:
            memory = min(
                memory + 62 * (uptime % LEAK_PERIOD_SECONDS / LEAK_PERIOD_SECONDS) ** 4, 100
            )
        error_fractions = [0.002, 1 - 1 / max(utilization, 1), 0.01 * max(memory - 95, 0)]
        burst_age, magnitude = sample_episode(
            f"{seed}/burst", timestamp, period=6 * HOUR, duration=600
        )
        if not 0 <= uptime <= burst_age:
            error_fractions.append(0.07 * magnitude)
        if profile.has_primary_outages and not row.on_backup:
            error_fractions.append(
                0.5 * sample_episode(f"{seed}/outage", timestamp, period=DAY, duration=HOUR)[1]
            )
        return ServiceLoad(
            100 * min(utilization, 1), memory, request_rate, 100 * min(sum(error_fractions), 1)
        )

    def get_demand_history(
        self, service: str, step_seconds: float, sample_count: int
    ) -> list[float | None]:
        timestamp = self.now.timestamp()
        request_rate_at, capacity = self._build_rate_function(service), PROFILES[service].capacity
        return [
            request_rate_at(timestamp - step_seconds * offset) / capacity
            for offset in reversed(range(sample_count))
        ]

    def set_replicas(self, service: str, expected_replicas: int, replicas: int) -> None:
        with self.db.begin_transaction():
            scalings = [
                *self._list_recent_scalings(self._fetch_row(service)),
                [self.now.timestamp(), expected_replicas],
            ]
            self._update_row(service, replicas=replicas, earlier=scalings, owner=self.user)

    def restart_service(self, service: str) -> None:
        self._update_row(service, restarted=self.now, owner=self.user)

    def validate_route(self, service: str, to_backup: bool) -> None:
        """Accept any route, because simulated destinations are always ready."""

    def route_traffic(self, service: str, to_backup: bool) -> None:
        self._update_row(service, on_backup=to_backup, owner=self.user)

    def acquire_lease(self, service: str, holder: str, duration_seconds: int) -> str:
        # Leases coordinate OS processes, so they use wall-clock time instead of simulated time.
        now = datetime.now(UTC)
        with self.db.begin_transaction(durable=False):
            row = self._fetch_row(service)
            if row.lease_holder not in (None, holder) and row.lease_ends > now:
                return str(row.lease_holder)
            self._update_row(
                service, lease_holder=holder, lease_ends=now + timedelta(seconds=duration_seconds)
            )
        return holder

    def _build_rate_function(self, service: str) -> Callable[[float], float]:
        """Return a function from Unix time to the requests per second of `service`."""
        mean_rate = PROFILES[service].mean_demand * PROFILES[service].capacity
        if path := self._trace_paths.get(service):
            relative_load_at = _load_cyclic_trace(
                path, path.stat().st_mtime_ns if path.exists() else 0
            )
        else:
            relative_load_at = partial(sample_relative_load, f"{self.config.seed}/{service}")
        return lambda timestamp: mean_rate * relative_load_at(timestamp)

    def _list_recent_scalings(self, row: Row[Any]) -> list[list[float]]:
        # Exclude age 0: with a fixed clock, new replicas would otherwise never become ready.
        now = self.now.timestamp()
        return [scaling for scaling in row.earlier if 0 < now - scaling[0] < self.config.startup]

    def _count_ready_replicas(self, row: Row[Any]) -> int:
        return int(
            min([row.replicas, *(replicas for _, replicas in self._list_recent_scalings(row))])
        )

    def _fetch_row(self, service: str) -> Row[Any]:
        with self.db.open_connection() as connection:
            # In a write transaction, the row lock keeps the runner's precondition check valid.
            query = select(table).where(table.c.name == service).with_for_update()
            return connection.execute(query).one()

    def _update_row(self, service: str, **values: Any) -> None:
        with self.db.begin_transaction() as connection:
            connection.execute(update(table).where(table.c.name == service).values(values))


@lru_cache(maxsize=8)
def _load_cyclic_trace(path: Path, mtime_ns: int) -> Callable[[float], float]:
    """Return a periodic function from Unix time to load, relative to the mean of the trace.

    `mtime_ns` is only part of the cache key, so that a modified file is reloaded.
    """
    from agentkit.domains.scaling.traces import read_trace

    trace = read_trace(path)
    loads = (trace.requests / (trace.requests.mean() or 1)).tolist()
    return lambda timestamp: float(
        loads[int((timestamp - trace.start_time.timestamp()) // trace.step_seconds) % len(loads)]
    )

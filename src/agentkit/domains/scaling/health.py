"""Threshold-based health classification, so that the model need not interpret raw metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agentkit.domains.scaling.config import RulesConfig
from agentkit.domains.scaling.services import (
    SIMULATOR_LOCATION,
    Backend,
    ServiceLoad,
    ServiceState,
    format_replica_count,
)

HealthStatus = Literal["healthy", "degraded", "unhealthy", "unknown"]
DEGRADED_ERROR_PERCENT = 1


@dataclass(frozen=True)
class ServiceMetrics:
    """Service metrics. `request_rate` is per second; `cpu`, `memory` and `error_rate` are in %."""

    service: str
    replicas: int
    ready: int
    cpu: float | None
    memory: float | None
    request_rate: float | None
    error_rate: float | None
    on_backup: bool
    health: HealthStatus
    findings: Sequence[str]


@dataclass(frozen=True)
class HealthReport:
    services: Sequence[ServiceMetrics]
    place: str
    simulated: bool

    @property
    def summary(self) -> str:
        source = "Simulated" if self.simulated else f"On {self.place}"
        if len(self.services) == 1:
            return (
                f"{_format_health(self.services[0])} {_format_metrics(self.services[0])}"
                f" ({source}.)"
            )
        problem_summaries = [
            _format_health(metrics) for metrics in self.services if metrics.health != "healthy"
        ]
        healthy_names = [
            metrics.service for metrics in self.services if metrics.health == "healthy"
        ]
        if not problem_summaries:
            return f"All {len(healthy_names)} services are healthy. ({source}.)"
        healthy_summary = [f"Healthy: {', '.join(healthy_names)}."] if healthy_names else []
        return " ".join([*problem_summaries, *healthy_summary, f"({source}.)"])


def build_health_report(
    backend: Backend, services: Sequence[str], rules: RulesConfig
) -> HealthReport:
    metrics = [
        assess_health(name, backend.get_state(name), backend.get_load(name), rules)
        for name in services
    ]
    return HealthReport(metrics, backend.location, backend.location == SIMULATOR_LOCATION)


def assess_health(
    service: str, state: ServiceState, load: ServiceLoad, rules: RulesConfig
) -> ServiceMetrics:
    critical_findings: list[str] = []
    minor_findings: list[str] = []
    if not state.ready_replicas:
        critical_findings.append("no replica is ready")
    if state.crash_reason:
        critical_findings.append(f"new replicas are failing ({state.crash_reason})")
    if load.error_rate is not None and load.error_rate > DEGRADED_ERROR_PERCENT:
        findings = critical_findings if load.error_rate > rules.errors_above else minor_findings
        findings.append(f"{format_metric(load.error_rate)} of requests fail")
    if load.cpu is not None and load.cpu > rules.cpu_above:
        minor_findings.append(f"CPU is high at {format_metric(load.cpu)}")
    if load.memory is not None and load.memory > rules.memory_above:
        minor_findings.append(f"memory is high at {format_metric(load.memory)}")
    health: HealthStatus = "healthy"
    if critical_findings:
        health = "unhealthy"
    elif minor_findings:
        health = "degraded"
    elif load.query_errors:
        health = "unknown"
    cpu, memory, request_rate, error_rate = (
        None if value is None else round(value, 2)
        for value in (load.cpu, load.memory, load.request_rate, load.error_rate)
    )
    return ServiceMetrics(
        service,
        state.replicas,
        state.ready_replicas,
        cpu,
        memory,
        request_rate,
        error_rate,
        state.on_backup,
        health,
        [*critical_findings, *minor_findings, *load.query_errors],
    )


def format_metric(value: float | None, unit: str = "%") -> str:
    """Format `value` and `unit`, with one decimal below 10. Return "unknown" for None."""
    if value is None:
        return "unknown"
    return f"{value:,.0f}{unit}" if value >= 10 else f"{round(value, 1):g}{unit}"


def _format_health(metrics: ServiceMetrics) -> str:
    if metrics.health == "healthy":
        return f"{metrics.service} is healthy."
    verb = "cannot be judged" if metrics.health == "unknown" else f"is {metrics.health}"
    return f"{metrics.service} {verb}: {'; '.join(metrics.findings)}."


def _format_metrics(metrics: ServiceMetrics) -> str:
    pending_replicas = metrics.replicas - metrics.ready
    pending_clause = f" ({pending_replicas} not ready yet)" if pending_replicas > 0 else ""
    backup_clause = " and its traffic goes to the backup" if metrics.on_backup else ""
    return (
        f"It has {format_replica_count(metrics.replicas)}{pending_clause}{backup_clause}: "
        f"CPU {format_metric(metrics.cpu)}, memory {format_metric(metrics.memory)}, "
        f"requests {format_metric(metrics.request_rate, '/s')}, "
        f"errors {format_metric(metrics.error_rate)}."
    )

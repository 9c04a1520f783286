"""The [scaling] and [autopilot] tables of agentkit.toml."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from agentkit.settings import SettingsSection
from agentkit.text.durations import parse_duration
from agentkit.urls import BaseUrl


def _coerce_duration(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) else value


Duration = Annotated[float, BeforeValidator(_coerce_duration), Field(ge=0, le=366 * 86_400)]
Percent = Annotated[float, Field(ge=0, le=100)]
ResourceName = Annotated[str, Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", max_length=253)]
PolicyName = Literal["predictive", "rules", "hpa", "learned", "llm"]


class SizingConfig(SettingsSection):
    min_replicas: int = Field(
        default=1, ge=0, description="Minimum replica count, for all scaling actions."
    )
    max_replicas: int = Field(
        default=20, ge=1, description="Maximum replica count, for all scaling actions."
    )
    capacity: float | None = Field(
        default=None,
        gt=0,
        allow_inf_nan=False,
        description="Requests per second that one replica can serve. "
        "Default: derive the load from CPU.",
    )
    startup: Duration = Field(
        default=60,
        description="Startup time of a replica, in seconds or as a duration such as `2m`.",
    )

    @model_validator(mode="after")
    def _validate_replica_range(self) -> Self:
        if self.min_replicas > self.max_replicas:
            raise ValueError(
                f"min_replicas={self.min_replicas} exceeds max_replicas={self.max_replicas}"
            )
        return self


_POD_MATCHERS = 'namespace="$namespace",pod=~"$pods"'
_CONTAINER_MATCHERS = f'{_POD_MATCHERS},container!="",container!="POD"'
# Exclude starting and draining pods, whose usage does not reflect the load.
_READY_FILTER = f'and on (pod) kube_pod_status_ready{{{_POD_MATCHERS},condition="true"}} == 1'
_SERVICE_MATCHERS = 'namespace="$namespace",service="$service"'
_REQUEST_RATE = f"sum(rate(http_requests_total{{{_SERVICE_MATCHERS}}}[2m]))"
_FAILURE_RATE = f'sum(rate(http_requests_total{{{_SERVICE_MATCHERS},code=~"5.."}}[2m]))'


class MetricQueries(SettingsSection):
    """Single-series PromQL templates with $namespace, $deployment, $service and $pods variables."""

    cpu: str = Field(
        default=f"100 * sum(rate(container_cpu_usage_seconds_total{{{_CONTAINER_MATCHERS}}}[2m]) "
        f"{_READY_FILTER}) /"
        f' sum(kube_pod_container_resource_requests{{{_POD_MATCHERS},resource="cpu"}} '
        f"{_READY_FILTER})",
        min_length=1,
        description="PromQL for the CPU utilization of ready pods, in percent.",
    )
    memory: str = Field(
        default=(
            f"100 * sum(container_memory_working_set_bytes{{{_CONTAINER_MATCHERS}}}"
            f" {_READY_FILTER}) / "
            f'sum(kube_pod_container_resource_limits{{{_POD_MATCHERS},resource="memory"}}'
            f" {_READY_FILTER})"
        ),
        description="PromQL for the memory utilization of ready pods, in percent. "
        "Empty disables it.",
    )
    request_rate: str = Field(
        default=_REQUEST_RATE,
        min_length=1,
        description="PromQL for requests per second, summed over replicas.",
    )
    error_rate: str = Field(
        default=f"100 * ({_FAILURE_RATE} or vector(0)) / clamp_min({_REQUEST_RATE}, 1e-9)",
        description="PromQL for failed requests, in percent. Empty disables it.",
    )


class ServiceConfig(SizingConfig):
    namespace: ResourceName = Field(default="default", description="Namespace of the Deployment.")
    deployment: ResourceName | None = Field(
        default=None, description="Deployment name. Default: the name of this table."
    )
    service: ResourceName | None = Field(
        default=None,
        description="Kubernetes Service that failover redirects. Default: the Deployment's name.",
    )
    backup_selector: dict[str, str] = Field(
        default_factory=dict, description="Label selector of the backup pods. Default: no failover."
    )
    queries: MetricQueries | None = Field(
        default=None, description="Metric queries for this service only."
    )


class SimulatorConfig(SettingsSection):
    seed: int = Field(default=0, description="Random seed for simulated traffic and faults.")
    traces: dict[str, Path] = Field(
        default_factory=dict, description="Traffic trace files, by service name."
    )
    startup: Duration = Field(default=60, description="Startup time of a simulated replica.")


class ScalingConfig(SettingsSection):
    services: dict[str, ServiceConfig] = Field(
        default_factory=dict,
        description="Deployments that agentkit may modify. If empty, the simulator is used.",
    )
    kubeconfig: Path | None = Field(
        default=None,
        description="Path of the kubeconfig. Default: `KUBECONFIG`, or `~/.kube/config`.",
    )
    context: str | None = Field(
        default=None, description="Kubeconfig context. Default: the current context."
    )
    prometheus_url: BaseUrl | None = Field(
        default=None,
        description="Prometheus base URL. Bearer token: `PROMETHEUS_TOKEN`.",
    )
    queries: MetricQueries = Field(
        default_factory=MetricQueries, description="Default metric queries for all services."
    )
    stale_after: Duration = Field(default=120, description="Maximum age of a metric sample.")
    simulator: SimulatorConfig = Field(
        default_factory=SimulatorConfig, description="Simulator settings."
    )


class RulesConfig(SettingsSection):
    errors_above: Percent = Field(
        default=10,
        description="Error percentage that triggers failover, unless the service is overloaded.",
    )
    cpu_above: Percent = Field(
        default=85,
        description="CPU percentage above which 1 to 3 replicas are added, in proportion to the"
        " excess.",
    )
    memory_above: Percent = Field(
        default=90,
        description="Memory percentage above which a replica is added. "
        "If it persists, the service is restarted.",
    )
    cpu_below: Percent = Field(
        default=30,
        description="CPU percentage below which a replica is removed, if traffic is also low.",
    )
    requests_below: float = Field(
        default=50,
        ge=0,
        description="Requests per second per replica below which traffic counts as low.",
    )


class AutopilotConfig(SettingsSection):
    policy: PolicyName = Field(default="predictive", description="Scaling policy.")
    utilization: float = Field(
        default=0.7,
        ge=0.05,
        le=1,
        description="Cost target: spend about as much as HPA would at this target utilization.",
    )
    interval: Duration = Field(
        default=15, gt=0, description="Interval between evaluations of a service."
    )
    max_step: int | None = Field(
        default=None,
        ge=1,
        description="Maximum replicas added or removed per action. "
        "Default: up to doubling or halving, and at least 4.",
    )
    up_cooldown: Duration = Field(
        default=0, description="Minimum time from a scaling action to a scale-up."
    )
    down_cooldown: Duration = Field(
        default=60, description="Minimum time from a scaling action to a scale-down."
    )
    manual_hold: Duration = Field(
        default=600, description="Time for which scale-down is blocked after a manual scale-up."
    )
    repair_cooldown: Duration = Field(
        default=600, description="Minimum time between restarts, or between failovers."
    )
    goal: str = Field(
        default="Serve every request, with as few replicas as is safe.",
        description="Objective given to the `llm` policy.",
    )
    rules: RulesConfig = Field(
        default_factory=RulesConfig,
        description="Thresholds of the `rules` policy and of remediation.",
    )

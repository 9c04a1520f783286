"""Backend for the Kubernetes Deployments configured in [scaling.services]."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from agentkit.domains.scaling.config import MetricQueries, ScalingConfig, ServiceConfig
from agentkit.domains.scaling.kubernetes_client import (
    JsonObject,
    KubernetesClient,
    RequestRejectedError,
)
from agentkit.domains.scaling.prometheus import PrometheusClient, render_queries
from agentkit.domains.scaling.services import ServiceLoad, ServiceState
from agentkit.errors import AgentkitError
from agentkit.settings import Settings

RESTARTED_AT_ANNOTATION = "kubectl.kubernetes.io/restartedAt"
PRIMARY_SELECTOR_ANNOTATION = "agentkit/primary-selector"
CONTAINER_FAILURE_REASONS = (
    "CrashLoopBackOff",
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "RunContainerError",
)
_API_PREFIXES = {
    "deployments": "apis/apps/v1",
    "horizontalpodautoscalers": "apis/autoscaling/v2",
    "leases": "apis/coordination.k8s.io/v1",
    "pods": "api/v1",
    "services": "api/v1",
}
_SELECTOR_TEMPLATES = {
    "In": "{} in ({})",
    "NotIn": "{} notin ({})",
    "Exists": "{}",
    "DoesNotExist": "!{}",
}


class KubernetesBackend:
    def __init__(self, config: ScalingConfig, settings: Settings) -> None:
        self.config = config
        self.services: Mapping[str, ServiceConfig] = config.services
        configured_path = None
        if config.kubeconfig:
            configured_path = str(settings.workspace / config.kubeconfig.expanduser())
        kubeconfig = configured_path or settings.get_variable("KUBECONFIG") or "~/.kube/config"
        self.client = KubernetesClient(kubeconfig, config.context)
        self.location = f"cluster {self.client.cluster_name}"
        token = settings.get_credential("PROMETHEUS_TOKEN", url_setting="scaling.prometheus_url")
        self.prometheus = PrometheusClient(config.prometheus_url, token, config.stale_after)

    def get_state(self, service: str) -> ServiceState:
        deployment = self._fetch_deployment(service)
        spec, status = deployment["spec"], deployment.get("status", {})
        replicas = spec["replicas"]
        backup_selector = self.services[service].backup_selector
        return ServiceState(
            replicas,
            min(status.get("readyReplicas", 0), replicas),
            on_backup=bool(backup_selector)
            and self._fetch_service(service)["spec"].get("selector") == backup_selector,
            restarted_at=spec["template"]["metadata"]
            .get("annotations", {})
            .get(RESTARTED_AT_ANNOTATION),
            is_rolling_out=status.get("replicas", 0) > status.get("updatedReplicas", 0)
            or status.get("observedGeneration", 0) < deployment["metadata"]["generation"],
            is_paused=spec.get("paused", False),
            uid=deployment["metadata"]["uid"],
            hpa_name=self._find_hpa_name(service),
            crash_reason=_find_crash_reason(status, self._list_pods(service, spec["selector"])),
        )

    def get_load(self, service: str) -> ServiceLoad:
        return self.prometheus.fetch_load(self._resolve_queries(service))

    def get_demand_history(
        self, service: str, step_seconds: float, sample_count: int
    ) -> list[float | None]:
        config, queries = self.services[service], self._resolve_queries(service)
        labels = f'namespace="{config.namespace}",deployment="{self._get_deployment_name(service)}"'
        ready_query = f"scalar(max(kube_deployment_status_replicas_ready{{{labels}}}))"
        if config.capacity:
            return self.prometheus.fetch_history(
                f"({queries.request_rate}) / {config.capacity}", step_seconds, sample_count
            )
        return self.prometheus.fetch_history(
            f"({queries.cpu}) / 100 * {ready_query}", step_seconds, sample_count
        )

    def set_replicas(self, service: str, expected_replicas: int, replicas: int) -> None:
        patch = [
            {"op": "test", "path": "/spec/replicas", "value": expected_replicas},
            {"op": "replace", "path": "/spec/replicas", "value": replicas},
        ]
        try:
            self.client.send_request("PATCH", self._build_deployment_path(service), patch)
        except RequestRejectedError as error:
            if error.status == 422 and self.get_state(service).replicas != expected_replicas:
                raise AgentkitError(
                    f"{service} was scaled concurrently (expected replicas={expected_replicas}). "
                    "Retry the request."
                ) from error
            raise

    def restart_service(self, service: str) -> None:
        template = {
            "metadata": {"annotations": {RESTARTED_AT_ANNOTATION: datetime.now(UTC).isoformat()}}
        }
        self.client.send_request(
            "PATCH", self._build_deployment_path(service), {"spec": {"template": template}}
        )

    def validate_route(self, service: str, to_backup: bool) -> None:
        self._resolve_selector(service, self._fetch_service(service), to_backup)

    def route_traffic(self, service: str, to_backup: bool) -> None:
        service_resource = self._fetch_service(service)
        old_selector = service_resource["spec"]["selector"]
        # Set old labels to null: a merge patch keeps omitted keys, and the union matches no pod.
        selector = dict.fromkeys(old_selector) | dict(
            self._resolve_selector(service, service_resource, to_backup)
        )
        metadata = {
            "resourceVersion": service_resource["metadata"]["resourceVersion"],
            "annotations": {
                PRIMARY_SELECTOR_ANNOTATION: json.dumps(old_selector) if to_backup else None
            },
        }
        path = self._build_path(service, "services", service_resource["metadata"]["name"])
        self.client.send_request(
            "PATCH", path, {"metadata": metadata, "spec": {"selector": selector}}
        )

    def acquire_lease(self, service: str, holder: str, duration_seconds: int) -> str:
        name, now = f"agentkit-autopilot-{self._get_deployment_name(service)}", datetime.now(UTC)
        path = self._build_path(service, "leases", name)
        lease = self.client.find_resource(path)
        current_spec = lease["spec"] if lease else {}
        current_holder = current_spec.get("holderIdentity")
        if current_holder and current_holder != holder and "renewTime" in current_spec:
            lease_duration = timedelta(seconds=current_spec.get("leaseDurationSeconds", 0))
            if datetime.fromisoformat(current_spec["renewTime"]) + lease_duration > now:
                return str(current_holder)
        spec = {
            "holderIdentity": holder if duration_seconds else "",
            "leaseDurationSeconds": max(duration_seconds, 1),
            "renewTime": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
        try:
            if lease:
                self.client.send_request("PUT", path, lease | {"spec": spec})
            else:
                new_lease = {"metadata": {"name": name}, "spec": spec}
                self.client.send_request("POST", self._build_path(service, "leases"), new_lease)
        except RequestRejectedError as error:
            if error.status == 409:
                return "another autopilot"
            raise
        return holder

    def _get_deployment_name(self, service: str) -> str:
        return self.services[service].deployment or service

    def _get_service_name(self, service: str) -> str:
        return self.services[service].service or self._get_deployment_name(service)

    def _build_path(self, service: str, kind: str, name: str = "") -> str:
        namespace = self.services[service].namespace
        return (
            f"/{_API_PREFIXES[kind]}/namespaces/{namespace}/{kind}/{quote(name, safe='')}".rstrip(
                "/"
            )
        )

    def _build_deployment_path(self, service: str) -> str:
        return self._build_path(service, "deployments", self._get_deployment_name(service))

    def _fetch_deployment(self, service: str) -> JsonObject:
        return self._fetch_resource(service, "Deployment", self._get_deployment_name(service))

    def _fetch_service(self, service: str) -> JsonObject:
        """Return the Service resource that routes traffic to the Deployment of `service`."""
        if not self.services[service].backup_selector:
            raise AgentkitError(
                f"{service} has no backup. Set backup_selector in [scaling.services.{service}]."
            )
        return self._fetch_resource(service, "Service", self._get_service_name(service))

    def _fetch_resource(self, service: str, kind: str, name: str) -> JsonObject:
        if resource := self.client.find_resource(
            self._build_path(service, f"{kind.lower()}s", name)
        ):
            return resource
        raise AgentkitError(
            f"There is no {kind} {self.services[service].namespace}/{name} on {self.location}. "
            f"Check [scaling.services.{service}]."
        )

    def _resolve_selector(
        self, service: str, service_resource: JsonObject, to_backup: bool
    ) -> Mapping[str, str]:
        """Return the label selector of the backup if `to_backup`, otherwise of the primary.

        Raises:
            AgentkitError: If the Service has no selector, or the labels match no ready pod.
        """
        if not service_resource["spec"].get("selector"):
            raise AgentkitError(f"Cannot fail over {service}: its Service has no spec.selector.")
        if to_backup:
            labels = self.services[service].backup_selector
        elif (
            saved_selector := service_resource["metadata"]
            .get("annotations", {})
            .get(PRIMARY_SELECTOR_ANNOTATION)
        ):
            labels = json.loads(saved_selector)
        else:
            labels = self._fetch_deployment(service)["spec"]["selector"].get("matchLabels")
        # Kubernetes accepts a selector that matches no pod; the Service then drops all requests.
        if not labels or not any(map(_is_ready, self._list_pods(service, {"matchLabels": labels}))):
            raise AgentkitError(
                f"The {'backup' if to_backup else 'primary'} of {service} has no ready pods, so it "
                "would drop every request. Start it first."
            )
        return labels

    def _list_pods(self, service: str, selector: JsonObject) -> list[JsonObject]:
        requirements = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
        requirements += [
            _SELECTOR_TEMPLATES[expression["operator"]].format(
                expression["key"], ",".join(expression.get("values", ()))
            )
            for expression in selector.get("matchExpressions", ())
        ]
        pods = self.client.get_resource(
            self._build_path(service, "pods"), labelSelector=",".join(requirements)
        )
        return [pod for pod in pods["items"] if "deletionTimestamp" not in pod["metadata"]]

    def _find_hpa_name(self, service: str) -> str | None:
        for hpa in self.client.get_resource(self._build_path(service, "horizontalpodautoscalers"))[
            "items"
        ]:
            target = hpa["spec"]["scaleTargetRef"]
            if (target["kind"], target["name"]) == (
                "Deployment",
                self._get_deployment_name(service),
            ):
                return str(hpa["metadata"]["name"])
        return None

    def _resolve_queries(self, service: str) -> MetricQueries:
        config = self.services[service]
        overrides = config.queries.model_dump(exclude_unset=True) if config.queries else {}
        queries = self.config.queries.model_copy(update=overrides)
        return render_queries(
            queries,
            config.namespace,
            self._get_deployment_name(service),
            self._get_service_name(service),
        )


def _is_ready(pod: JsonObject) -> bool:
    conditions = pod["status"].get("conditions", ())
    return any(
        (condition["type"], condition["status"]) == ("Ready", "True") for condition in conditions
    )


def _find_crash_reason(status: JsonObject, pods: list[JsonObject]) -> str | None:
    for condition in status.get("conditions", ()):
        if (condition["type"], condition["status"]) in (
            ("Progressing", "False"),
            ("ReplicaFailure", "True"),
        ):
            return str(condition.get("reason", condition["type"]))
    pods_by_revision: dict[str, list[JsonObject]] = {}
    for pod in pods:
        pods_by_revision.setdefault(pod["metadata"]["labels"].get("pod-template-hash"), []).append(
            pod
        )
    # Require half of a revision to fail: isolated crashes from overload must not block scale-up.
    for revision_pods in pods_by_revision.values():
        reasons = [reason for pod in revision_pods if (reason := _find_pod_failure(pod))]
        if 2 * len(reasons) >= len(revision_pods):
            return reasons[0]
    return None


def _find_pod_failure(pod: JsonObject) -> str | None:
    status = pod["status"]
    for container in (
        *status.get("initContainerStatuses", ()),
        *status.get("containerStatuses", ()),
    ):
        state = container.get("state", {})
        if (reason := state.get("waiting", {}).get("reason")) in CONTAINER_FAILURE_REASONS:
            return str(reason)
        # Between two back-offs, a crashing container is briefly running or terminated.
        if container.get("restartCount", 0) >= 3 and not container.get("ready"):
            return "CrashLoopBackOff"
    return None

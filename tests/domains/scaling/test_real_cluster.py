"""Integration tests of the tools and autopilot with a Kubernetes control plane and Prometheus."""

import json
import os
import socket
import sys
import threading
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from agentkit.domains.scaling.backends import open_backend
from agentkit.errors import AgentkitError, OutcomeUnknownError
from agentkit.toolkit.approval import ApprovalPolicy

from support import find_free_port
from support.cli import run_cli
from support.cluster import LocalCluster, Namespace, wait_until
from support.model_server import make_tool_call
from support.prometheus import PrometheusServer

ACTIONS = ("scale_service", "restart_service", "switch_to_backup")
ALLOW_ALL_ACTIONS = ApprovalPolicy(allowed_tools=ACTIONS)
NOMINAL_METRICS = {"cpu": 50, "memory": 40, "request_rate": 150, "error_rate": 0}
GAUGE_QUERIES = "".join(f"{name} = '{name}{{ns=\"$namespace\"}}'\n" for name in NOMINAL_METRICS)


@pytest.fixture(scope="module")
def servers():
    with ExitStack() as stack:
        cluster, prometheus = LocalCluster(), PrometheusServer()
        stack.callback(cluster.stop)
        prometheus.start()
        stack.callback(prometheus.close)
        cluster.start()
        yield cluster, prometheus


class DeploymentEnvironment(Namespace):
    """Namespace with a `web` Deployment of 3 ready pods, its Service, metrics and config."""

    def __init__(self, harness, cluster, prometheus):
        super().__init__(cluster)
        self.harness, self.cluster, self.prometheus = harness, cluster, prometheus
        cluster.write_kubeconfig(os.environ["KUBECONFIG"])
        self.create_deployment("web", 3, track="main")
        selector = {"app": "web", "track": "main"}
        self.create_resource("services", "web", {"selector": selector, "ports": [{"port": 80}]})
        self.complete_rollout()
        prometheus.start()
        prometheus.metric_lines.clear()
        self.publish_metrics()
        self.write_config()

    def write_config(self, queries=GAUGE_QUERIES, service_config="", prometheus_url=None):
        self.harness.write_config(
            f'[scaling]\nprometheus_url = "{prometheus_url or self.prometheus.url}"\n'
            f"[scaling.queries]\n{queries}\n"
            f'[scaling.services.web]\nnamespace = "{self.name}"\nmax_replicas = 12\n'
            f'backup_selector = {{app = "standby"}}\n{service_config}'
        )

    def publish_metrics(self, **values):
        lines = (
            f'{name}{{ns="{self.name}"}} {value}'
            for name, value in (NOMINAL_METRICS | values).items()
        )
        self.prometheus.publish_metrics("gauges", "\n".join(lines))

    def get_metrics(self):
        return self.harness.expect_result("get_metrics", service="web")["services"][0]

    def get_selector(self):
        return self.get_resource("services/web")["spec"]["selector"]


@pytest.fixture
def environment(harness, servers):
    return DeploymentEnvironment(harness, *servers)


@pytest.fixture
def cluster_autopilot_runner(autopilot_runner):
    return partial(autopilot_runner, speed=1, interval=0.01, policy="rules")


def test_scaling_deployment_requires_approval_and_supports_undo(harness, environment):
    pending_outcome = harness.call_tool("scale_service", service="web", replicas=6)
    assert pending_outcome.status == "needs_approval"
    assert pending_outcome.message == "Scale web from 3 to 6 replicas on cluster loopback"
    assert environment.get_replica_count() == 3
    assert not harness.expect_result(
        "scale_service", approvals=ALLOW_ALL_ACTIONS, service="web", by=3
    )["simulated"]
    wait_until(lambda: len(environment.list_pods()) == 6)
    assert "6 replicas (3 not ready yet)" in harness.call_tool("get_metrics").view.text
    harness.undo_changes()
    assert environment.get_replica_count() == 3


def test_cli_requires_allow_flag_to_scale_deployment(environment, endpoint):
    endpoint.queue_responses(
        *[make_tool_call("scale_service", service="web", replicas=4) for _ in "ab"], "Done."
    )
    assert run_cli("ask", "Scale web to 4", "--yes").exit_code == 3
    assert run_cli("ask", "Scale web to 4", "--allow", "scale_service").exit_code == 0
    environment.complete_rollout()
    environment.publish_metrics(cpu=99)
    assert "only recommends" in run_cli("autopilot", "--steps", "1", "--yes").stdout
    assert environment.get_replica_count() == 4
    result = run_cli("autopilot", "--steps", "1", "--allow", "scale_service")
    assert "scaled web from 4 to 6 replicas" in result.stdout
    assert environment.get_replica_count() == 6
    assert "requires the simulator" in run_cli("autopilot", "--speed", "60").stderr


def test_kubeconfig_exec_plugin_authenticates(environment):
    api_version, path = "client.authentication.k8s.io/v1", Path(os.environ["KUBECONFIG"])
    credential = {
        "apiVersion": api_version,
        "kind": "ExecCredential",
        "status": {"token": environment.cluster.token},
    }
    plugin = {"apiVersion": api_version, "command": sys.executable}
    plugin["args"] = ["-c", f"print({json.dumps(credential)!r})"]
    users = [{"name": "me", "user": {"exec": plugin}}]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"users": users}))
    assert environment.get_metrics()["replicas"] == 3


def test_only_configured_services_are_accessible(harness, environment):
    environment.create_deployment("api", 1)
    assert [metrics["service"] for metrics in harness.expect_result("get_metrics")["services"]] == [
        "web"
    ]
    assert "no service named 'api'" in harness.expect_error(
        "scale_service", service="api", replicas=2
    )
    assert "max_replicas in [scaling" in harness.expect_error(
        "scale_service", service="web", replicas=13
    )
    environment.write_config(service_config='deployment = "wbe"')
    assert f"no Deployment {environment.name}/wbe" in harness.expect_error("get_metrics")


def test_scaling_does_not_overwrite_concurrent_update(harness, environment):
    backend = open_backend(harness.ctx.settings, harness.ctx.db, "me")
    environment.patch_resource("deployments/web", {"spec": {"replicas": 8}})
    with pytest.raises(AgentkitError, match="was scaled concurrently"):
        backend.set_replicas("web", 3, 4)
    assert environment.get_replica_count() == 8


def test_restart_replaces_pods_and_excludes_surge_pods_from_count(
    harness, environment, cluster_autopilot_runner
):
    original_pod_names = {pod["metadata"]["name"] for pod in environment.list_pods()}
    harness.expect_result("restart_service", approvals=ALLOW_ALL_ACTIONS, service="web")
    wait_until(lambda: environment.get_resource("deployments/web")["status"]["replicas"] == 4)
    assert (environment.get_metrics()["replicas"], environment.get_metrics()["ready"]) == (3, 3)
    environment.publish_metrics(cpu=5, request_rate=1)
    assert (
        "a rollout is in progress" in cluster_autopilot_runner(1, allow=ACTIONS).decisions[0].reason
    )
    environment.complete_rollout()
    assert original_pod_names.isdisjoint(pod["metadata"]["name"] for pod in environment.list_pods())
    environment.patch_resource("deployments/web", {"spec": {"paused": True}})
    assert "paused" in harness.expect_error("restart_service", service="web")


def test_failover_requires_ready_backup_and_replaces_selector(harness, environment):
    environment.create_deployment("standby", 1)
    wait_until(lambda: environment.list_pods("standby"))
    assert "has no ready pods" in harness.expect_error("switch_to_backup", service="web")
    environment.complete_rollout("standby")
    harness.expect_result("switch_to_backup", approvals=ALLOW_ALL_ACTIONS, service="web")
    assert environment.get_selector() == {"app": "standby"}
    assert environment.get_metrics()["on_backup"]
    harness.undo_changes()
    assert environment.get_selector() == {"app": "web", "track": "main"}


def test_hpa_managed_deployment_is_not_scaled(harness, environment, cluster_autopilot_runner):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    environment.create_resource(
        "horizontalpodautoscalers", "mine", {"scaleTargetRef": target, "maxReplicas": 9}
    )
    assert "HorizontalPodAutoscaler mine" in harness.expect_error(
        "scale_service", service="web", by=1
    )
    environment.publish_metrics(cpu=99)
    assert len(cluster_autopilot_runner(3, allow=ACTIONS).alerts) == 1
    assert environment.get_replica_count() == 3


def test_crash_looping_rollout_blocks_scale_up(harness, environment, cluster_autopilot_runner):
    harness.expect_result("restart_service", approvals=ALLOW_ALL_ACTIONS, service="web")
    [new_pod] = wait_until(
        lambda: [pod for pod in environment.list_pods() if pod["status"]["phase"] == "Pending"]
    )
    container = {"name": "c", "image": "c", "imageID": "", "ready": False, "restartCount": 1}
    container["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
    environment.set_pod_status(new_pod, {"containerStatuses": [container]})
    environment.publish_metrics(cpu=99)
    assert environment.get_metrics()["health"] == "unhealthy"
    assert "CrashLoopBackOff" in cluster_autopilot_runner(2, allow=ACTIONS).alerts[0].reason
    assert environment.get_replica_count() == 3


def test_default_queries_read_standard_exporter_metrics(harness, environment):
    now, lines = int(time.time()), []

    def add_series(name, labels, initial_value, slope=0):
        for second in range(0, 200, 10):
            timestamp_ms = (now - 190 + second) * 1000
            lines.append(
                f'{name}{{namespace="{environment.name}",{labels}}}'
                f" {initial_value + slope * second} {timestamp_ms}"
            )

    for name, ready_value, cores in (
        ("web-6d4-aaaaa", 1, 0.3),
        ("web-6d4-bbbbb", 0, 1),
        ("web-b-6d4-ccccc", 1, 1),
    ):
        pod_label = f'pod="{name}"'
        add_series("kube_pod_status_ready", f'{pod_label},condition="true"', ready_value)
        add_series("container_cpu_usage_seconds_total", f'{pod_label},container="c"', 1000, cores)
        add_series("container_cpu_usage_seconds_total", f'{pod_label},container=""', 1000, cores)
        add_series("container_memory_working_set_bytes", f'{pod_label},container="c"', 1000 * cores)
        add_series("kube_pod_container_resource_requests", f'{pod_label},resource="cpu"', 0.5)
        add_series("kube_pod_container_resource_limits", f'{pod_label},resource="memory"', 1000)
    add_series("kube_deployment_status_replicas_ready", 'deployment="web"', 3)
    add_series("http_requests_total", 'service="web",code="200"', 10_000, 96)
    add_series("http_requests_total", 'service="web",code="503"', 10_000, 4)
    environment.prometheus.publish_metrics("usual", "\n".join(lines))
    environment.write_config(queries="")
    metrics = environment.get_metrics()
    assert [metrics[name] for name in NOMINAL_METRICS] == pytest.approx([60, 30, 100, 4], rel=0.05)
    assert metrics["health"] == "degraded"
    for setting, expected_demand in (("", 1.8), ("capacity = 40", 2.5)):
        environment.write_config(queries="", service_config=setting)
        history = open_backend(harness.ctx.settings, harness.ctx.db, "me").get_demand_history(
            "web", 60, 10
        )
        assert history[:6] == [None] * 6
        assert history[-2:] == pytest.approx([expected_demand] * 2, rel=0.05)


def test_invalid_metric_is_unknown_and_causes_hold_with_alert(
    environment, cluster_autopilot_runner
):
    stale_timestamp_ms = int(time.time() - 200) * 1000
    environment.publish_metrics(request_rate=1)
    environment.prometheus.publish_metrics(
        "odd", f'old 5 {stale_timestamp_ms}\ntwo{{pod="a"}} 5\ntwo{{pod="b"}} 5'
    )
    for query, expected_reason in {
        "absent_metric": "returned no data",
        "two": "returned 2 series",
        "0 / 0": "returned NaN",
        "1 / 0": "returned +Inf",
        "avg by (job) (old) + 1": "older than stale_after=120 s",
        "version[1m]": "returned a range",
        '"text"': "returned a string",
        "sum(": "was rejected",
    }.items():
        environment.write_config(service_config=f"queries.cpu = '{query}'")
        metrics = environment.get_metrics()
        assert (metrics["cpu"], metrics["memory"], metrics["health"]) == (None, 40, "unknown")
        [alert] = cluster_autopilot_runner(2, allow=ACTIONS).decisions
        assert alert.alert
        assert expected_reason in alert.reason
    assert environment.get_replica_count() == 3


def test_action_outside_allowlist_is_only_recommended(
    harness, environment, cluster_autopilot_runner
):
    environment.publish_metrics(cpu=99)
    [decision] = cluster_autopilot_runner(3).decisions
    assert (decision.status, decision.replicas) == ("recommended", 6)
    assert environment.get_resource("leases")["items"] == []
    assert (
        cluster_autopilot_runner(1, allow=["restart_service"]).decisions[0].status == "recommended"
    )
    assert environment.get_replica_count() == 3
    assert (
        "recommended to scale web from 3 to 6"
        in harness.expect_result("explain_scaling")["summary"]
    )


def test_autopilot_scales_deployment_and_verifies_effect(
    harness, environment, cluster_autopilot_runner
):
    def complete_rollout(step_number):
        if step_number == 2:
            environment.complete_rollout()
            environment.publish_metrics(cpu=60)

    environment.publish_metrics(cpu=140)
    [decision] = cluster_autopilot_runner(
        4, complete_rollout, allow=["scale_service"], policy="predictive"
    ).completed_actions
    assert environment.get_replica_count() == decision.replicas == 6
    assert decision.worked


def test_autopilot_fails_over_on_errors_without_overload(environment, cluster_autopilot_runner):
    environment.publish_metrics(error_rate=40)
    assert "no ready pods" in cluster_autopilot_runner(1, allow=ACTIONS).alerts[0].reason
    environment.create_deployment("standby", 1)
    environment.complete_rollout("standby")
    [decision] = cluster_autopilot_runner(
        2, lambda _: environment.publish_metrics(), allow=ACTIONS
    ).completed_actions
    assert decision.worked
    assert environment.get_selector() == {"app": "standby"}


def test_only_lease_holder_scales_deployment(harness, environment, cluster_autopilot_runner):
    backend = open_backend(harness.ctx.settings, harness.ctx.db, "me")
    assert backend.acquire_lease("web", "first", 60) == "first"
    environment.publish_metrics(cpu=99)
    assert (
        "the lease is held by first" in cluster_autopilot_runner(2, allow=ACTIONS).alerts[0].reason
    )
    assert environment.get_replica_count() == 3
    lease_path = "leases/agentkit-autopilot-web"
    environment.patch_resource(lease_path, {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})
    assert cluster_autopilot_runner(1, allow=ACTIONS).completed_actions
    assert not environment.get_resource(lease_path)["spec"].get("holderIdentity")


def test_connection_and_kubeconfig_errors_include_fix(harness, environment, workspace):
    kubeconfig = os.environ["KUBECONFIG"]
    for overrides, expected_message in [
        ({"token": "expired"}, "Log in again"),
        ({"token": "guest"}, "Request the RBAC permission"),
        ({"server": f"https://127.0.0.1:{find_free_port()}"}, "Cannot reach cluster loopback"),
    ]:
        environment.cluster.write_kubeconfig(kubeconfig, **overrides)
        assert expected_message in harness.expect_error("restart_service", service="web")
    (workspace / "broken").write_text("users: [{token: hunter2")
    for setting, expected_message in [
        ('context = "tset"', "Did you mean test"),
        ('kubeconfig = "missing"', "No kubeconfig"),
        ('kubeconfig = "broken"', "Cannot use the kubeconfig"),
    ]:
        harness.write_config(f"[scaling]\n{setting}\n[scaling.services.web]")
        error_message = harness.expect_error("restart_service", service="web")
        assert expected_message in error_message
        assert "hunter2" not in error_message


def test_dropped_patch_response_raises_outcome_unknown_without_retry(harness, environment):
    received_requests = []
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def drop_connections():
            while not received_requests or received_requests[-1]:
                with listener.accept()[0] as connection:
                    received_requests.append(connection.recv(65536))

        thread = threading.Thread(target=drop_connections)
        thread.start()
        address = listener.getsockname()
        environment.cluster.write_kubeconfig(
            os.environ["KUBECONFIG"], f"http://127.0.0.1:{address[1]}"
        )
        try:
            with pytest.raises(OutcomeUnknownError):
                open_backend(harness.ctx.settings, harness.ctx.db, "me").restart_service("web")
        finally:
            socket.create_connection(address).close()
            thread.join()
    assert [request[:5] for request in received_requests] == [b"PATCH", b""]


def test_prometheus_outage_leaves_deployment_unchanged(
    harness, environment, cluster_autopilot_runner
):
    generation = environment.get_resource("deployments/web")["metadata"]["generation"]
    run = cluster_autopilot_runner(
        6, lambda step_number: step_number == 2 and environment.prometheus.stop(), allow=ACTIONS
    )
    assert [evaluation.observation is None for evaluation in run.evaluations] == [False] * 2 + [
        True
    ] * 4
    [alert] = run.decisions
    assert alert.alert
    assert "is unreachable" in alert.reason
    assert environment.get_resource("deployments/web")["metadata"]["generation"] == generation
    assert "cannot be judged" in harness.call_tool("get_metrics").view.text

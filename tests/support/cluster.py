"""Kubernetes control plane on loopback. It has no kubelet, so tests set pod statuses."""

import json
import os
import secrets
import shutil
import ssl
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx2

from support import find_free_port, skip_missing_dependency

BINARY_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").joinpath(
    "agentkit-tests/cluster/bin"
)


def find_executable(name):
    """Return the path of the executable `name`, which .ci/install-cluster installs."""
    path = shutil.which(name, path=BINARY_DIRECTORY) or shutil.which(name)
    return path or skip_missing_dependency(f"{name} (.ci/install-cluster)")


def wait_until(predicate, timeout_seconds=60):
    """Poll `predicate` and return its first truthy value, ignoring connection errors."""
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        with suppress(httpx2.TransportError, OSError):
            if value := predicate():
                return value
        time.sleep(0.05)
    raise AssertionError(f"{predicate} was not true within {timeout_seconds} s")


class LocalCluster:
    def __init__(self):
        self.executables = [
            *map(find_executable, ("etcd", "kube-apiserver", "kube-controller-manager"))
        ]
        self.directory = Path(tempfile.mkdtemp(prefix="agentkit-cluster-"))
        self.server_url = f"https://127.0.0.1:{find_free_port()}"
        self.token, self.processes = secrets.token_hex(16), []

    def start(self):
        directory = self.directory
        client_url = f"http://127.0.0.1:{find_free_port()}"
        peer_url = f"http://127.0.0.1:{find_free_port()}"
        etcd, apiserver, controller_manager = self.executables
        openssl_arguments = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
        subprocess.run(
            ["openssl", *openssl_arguments.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
            cwd=directory,
            check=True,
            capture_output=True,
        )
        (directory / "tokens").write_text(f"{self.token},admin,1,system:masters\nguest,guest,2\n")
        self._spawn_process(
            etcd,
            f"--listen-client-urls={client_url} --advertise-client-urls={client_url}"
            f" --unsafe-no-fsync --listen-peer-urls={peer_url}"
            f" --initial-advertise-peer-urls={peer_url} --initial-cluster=default={peer_url}",
        )
        self._spawn_process(
            apiserver,
            f"--etcd-servers={client_url} --secure-port={self.server_url.rpartition(':')[2]} "
            "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --token-auth-file=tokens "
            "--endpoint-reconciler-type=none --disable-admission-plugins=ServiceAccount "
            "--tls-cert-file=cert --tls-private-key-file=key --authorization-mode=RBAC "
            "--service-account-key-file=key --service-account-signing-key-file=key "
            f"--service-account-issuer={self.server_url} --service-cluster-ip-range=10.0.0.0/24",
        )
        self.http = httpx2.Client(
            base_url=self.server_url,
            headers={"Authorization": f"Bearer {self.token}"},
            verify=ssl.create_default_context(cafile=directory / "cert"),
            trust_env=False,
        )
        wait_until(lambda: self.http.get("/readyz").is_success)
        self.write_kubeconfig(directory / "kubeconfig")
        self._spawn_process(
            controller_manager,
            "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=500 "
            "--controllers=deployment-controller,replicaset-controller",
        )

    def _spawn_process(self, path, arguments):
        with (self.directory / f"{Path(path).name}.log").open("w") as log_file:
            command = [path, *arguments.split()]
            self.processes.append(subprocess.Popen(command, cwd=self.directory, stderr=log_file))

    def write_kubeconfig(self, path, server=None, token=None):
        cluster = {
            "server": server or self.server_url,
            "certificate-authority": f"{self.directory}/cert",
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "loopback", "cluster": cluster}],
            "users": [{"name": "me", "user": {"token": token or self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "loopback", "user": "me"}}],
        }
        Path(path).write_text(json.dumps(config))

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()
        shutil.rmtree(self.directory)


class Namespace:
    """Kubernetes namespace that isolates the resources of one test."""

    def __init__(self, cluster):
        self.http, self.name = cluster.http, f"test-{secrets.token_hex(4)}"
        self.http.post("/api/v1/namespaces", json={"metadata": {"name": self.name}})

    def build_path(self, kind):
        api_prefix = {
            "deployments": "apis/apps/v1",
            "horizontalpodautoscalers": "apis/autoscaling/v2",
            "leases": "apis/coordination.k8s.io/v1",
        }.get(kind.split("/")[0], "api/v1")
        return f"/{api_prefix}/namespaces/{self.name}/{kind}"

    def get_resource(self, kind, **query):
        return self.http.get(self.build_path(kind), params=query).raise_for_status().json()

    def create_resource(self, kind, name, spec):
        body = {"metadata": {"name": name}, "spec": spec}
        self.http.post(self.build_path(kind), json=body).raise_for_status()

    def patch_resource(self, kind, body):
        headers = {"Content-Type": "application/merge-patch+json"}
        return self.http.patch(self.build_path(kind), json=body, headers=headers)

    def create_deployment(self, name, replicas, **labels):
        labels = {"app": name} | labels
        pod_template = {
            "metadata": {"labels": labels},
            "spec": {"containers": [{"name": "c", "image": "c"}]},
        }
        spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": pod_template}
        self.create_resource("deployments", name, spec)

    def get_replica_count(self, name="web"):
        return self.get_resource(f"deployments/{name}")["spec"]["replicas"]

    def list_pods(self, name="web"):
        return self.get_resource("pods", labelSelector=f"app={name}")["items"]

    def set_pod_status(self, pod, status):
        self.patch_resource(f"pods/{pod['metadata']['name']}/status", {"status": status})

    def complete_rollout(self, name="web"):
        """Mark pods as ready, as a kubelet would, until the rollout of `name` is complete."""

        def advance_rollout():
            for pod in self.list_pods(name):
                conditions = [{"type": "Ready", "status": "True"}]
                self.set_pod_status(pod, {"phase": "Running", "conditions": conditions})
            deployment = self.get_resource(f"deployments/{name}")
            count_keys = ("replicas", "readyReplicas", "updatedReplicas")
            status = deployment["status"]
            if status.get("observedGeneration") != deployment["metadata"]["generation"]:
                return False
            return all(status.get(key) == deployment["spec"]["replicas"] for key in count_keys)

        wait_until(advance_rollout)

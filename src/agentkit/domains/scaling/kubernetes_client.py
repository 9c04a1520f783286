"""Kubernetes API client that translates transport and HTTP errors into `AgentkitError`."""

import json
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from agentkit.errors import (
    AgentkitError,
    OutcomeUnknownError,
    TransientError,
    build_unknown_name_error,
    require_extra,
)
from agentkit.path_checks import is_regular_file

with require_extra("kubernetes"):
    # The typed API classes take almost 1 s to import, and raw JSON is sufficient here.
    from kubernetes.client.api_client import ApiClient
    from kubernetes.client.configuration import Configuration
    from kubernetes.client.exceptions import ApiException
    from kubernetes.config import list_kube_config_contexts, load_kube_config
    from urllib3.exceptions import ConnectTimeoutError, HTTPError, NewConnectionError

CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS = 5, 15
JsonObject = dict[str, Any]


class RequestRejectedError(AgentkitError):
    """HTTP 4xx response: the API server rejected the request and applied no change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class KubernetesClient:
    def __init__(self, kubeconfig: str, context: str | None) -> None:
        paths = [Path(entry).expanduser() for entry in kubeconfig.split(os.pathsep) if entry]
        file_versions = tuple(
            (str(path), path.stat().st_mtime_ns) for path in paths if is_regular_file(path)
        )
        if not file_versions:
            raise AgentkitError(
                f"No kubeconfig file at {kubeconfig}. Set KUBECONFIG, or kubeconfig in [scaling]."
            )
        self._client, self.cluster_name = _create_api_client(file_versions, context)

    def get_resource(self, path: str, **query: str) -> JsonObject:
        return self.send_request("GET", path, query=query)

    def find_resource(self, path: str) -> JsonObject | None:
        """Return the resource at `path`, or None on HTTP 404."""
        try:
            return self.get_resource(path)
        except RequestRejectedError as error:
            if error.status == 404:
                return None
            raise

    def send_request(
        self, method: str, path: str, body: Any = None, query: Mapping[str, str] | None = None
    ) -> JsonObject:
        """Send one request, without retries, and return the JSON response.

        A PATCH is a JSON Patch if `body` is a list, and a merge patch otherwise.

        Raises:
            RequestRejectedError: On HTTP 4xx.
            TransientError: If the connection cannot be opened, or a GET fails otherwise.
            OutcomeUnknownError: If a write fails after it may have reached the server.
        """
        patch_type = "json-patch+" if isinstance(body, list) else "merge-patch+"
        content_type = f"application/{patch_type if method == 'PATCH' else ''}json"
        request = self._client.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Accept": "application/json", "Content-Type": content_type},
            body=body,
            auth_settings=["BearerToken"],
        )
        error_class = TransientError if method == "GET" else OutcomeUnknownError
        try:
            response = self._client.call_api(
                *request, _request_timeout=(CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS)
            )
            data = response.read()
        except (NewConnectionError, ConnectTimeoutError) as error:
            host = self._client.configuration.host
            raise TransientError(
                f"Cannot reach cluster {self.cluster_name} at {host}. Check the network and the"
                " kubeconfig."
            ) from error
        except (HTTPError, ApiException, OSError) as error:
            cause = " ".join(str(getattr(error, "reason", None) or error).split())
            raise error_class(
                f"The connection to cluster {self.cluster_name} failed: {cause}"
            ) from error
        try:
            payload = dict(json.loads(data))
        except ValueError, TypeError:
            payload = {}
        if response.status < 300 and payload:
            return payload
        detail = f"{payload.get('message') or 'invalid API response'} (HTTP {response.status})"
        if not 400 <= response.status < 500:
            raise error_class(f"Cluster {self.cluster_name} failed: {detail}.")
        hints = {401: " Log in again.", 403: " Request the RBAC permission."}
        message = (
            f"Cluster {self.cluster_name} rejected the request:"
            f" {detail}.{hints.get(response.status, '')}"
        )
        raise RequestRejectedError(message, response.status)


@lru_cache(maxsize=4)
def _create_api_client(
    file_versions: tuple[tuple[str, int], ...], context: str | None
) -> tuple[Any, str]:
    """Return an API client and the cluster name for the kubeconfig `context`.

    The cache key includes each file's mtime, because authentication may run an exec plugin.
    """
    kubeconfig = os.pathsep.join(path for path, _ in file_versions)
    configuration = Configuration()
    try:
        contexts, current_context = list_kube_config_contexts(kubeconfig)
        clusters_by_context = {entry["name"]: entry["context"]["cluster"] for entry in contexts}
        context_name = context or current_context["name"]
        if context_name not in clusters_by_context:
            raise build_unknown_name_error("kubeconfig context", context_name, clusters_by_context)
        load_kube_config(kubeconfig, context_name, configuration, persist_config=False)
    except AgentkitError:
        raise
    except Exception as error:
        # Later lines of a YAML error quote the file, which contains credentials.
        cause = str(error).partition("\n")[0]
        raise AgentkitError(f"Cannot use the kubeconfig {kubeconfig}: {cause}") from error
    # Writes are not idempotent, so they must not be retried.
    configuration.retries = False
    return ApiClient(configuration), clusters_by_context[context_name]

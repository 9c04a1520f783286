"""Prometheus client that rejects empty, ambiguous, non-finite and stale query results."""

import math
import re
import time
from functools import cache
from string import Template
from typing import Any

import httpx2

from agentkit.domains.scaling.config import MetricQueries
from agentkit.domains.scaling.services import ServiceLoad
from agentkit.errors import AgentkitError, TransientError

_STRING_PATTERN = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"""
_MATCHERS_PATTERN = rf"\{{(?:{_STRING_PATTERN}|[^}}\"'`])*\}}"
_NAME_PATTERN = r"[a-zA-Z_:][\w:]*+"
_GROUPING_KEYWORDS = "by|without|on|ignoring|group_left|group_right"
_TOKEN_PATTERN = re.compile(
    rf"{_STRING_PATTERN}|#.*|\[[^\]]*\]|[\d.][\w.]*|(?i:{_GROUPING_KEYWORDS})\s*\([^)]*\)"
    rf"|(?i:and|or|unless|bool|offset|atan2|inf|nan|{_GROUPING_KEYWORDS})(?![\w:])"
    rf"|{_NAME_PATTERN}(?=\s*(?:\(|(?i:by|without)\b))"
    rf"|(?P<selector>{_NAME_PATTERN}(?:\s*{_MATCHERS_PATTERN})?|{_MATCHERS_PATTERN})"
)
_METRIC_LABELS = {
    "cpu": "CPU",
    "memory": "memory",
    "request_rate": "request",
    "error_rate": "error",
}


def render_queries(
    queries: MetricQueries, namespace: str, deployment: str, service: str
) -> MetricQueries:
    """Return `queries` with $namespace, $deployment, $service and $pods substituted."""
    pod_pattern = f"{deployment.replace('.', '[.]')}-[a-z0-9]+-[a-z0-9]{{5}}"
    values = {
        "namespace": namespace,
        "deployment": deployment,
        "service": service,
        "pods": pod_pattern,
    }
    rendered_queries = {name: Template(query).safe_substitute(values) for name, query in queries}
    return queries.model_copy(update=rendered_queries)


def extract_selectors(query: str) -> list[str]:
    """Return the distinct series selectors in the PromQL `query`, in order of appearance."""
    matches = (token["selector"] for token in _TOKEN_PATTERN.finditer(query))
    return list(dict.fromkeys(filter(None, matches)))


class PrometheusClient:
    def __init__(self, url: str | None, token: str | None, max_age_seconds: float) -> None:
        self._url, self._max_age_seconds = url, max_age_seconds
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def fetch_load(self, queries: MetricQueries) -> ServiceLoad:
        values: dict[str, float | None] = dict.fromkeys(_METRIC_LABELS)
        query_errors = []
        for name, query in queries:
            try:
                values[name] = self._fetch_value(query) if query else None
            except TransientError as error:
                return ServiceLoad(None, None, None, None, [str(error)])
            except AgentkitError as error:
                query_errors.append(f"the {_METRIC_LABELS[name]} query {error}")
        return ServiceLoad(**values, query_errors=query_errors)

    def fetch_history(
        self, query: str, step_seconds: float, sample_count: int
    ) -> list[float | None]:
        start = time.time() - step_seconds * (sample_count - 1)
        range_params = {
            "start": start,
            "end": start + step_seconds * (sample_count - 0.5),
            "step": step_seconds,
        }
        series = self._execute_query("query_range", query, **range_params)
        values: list[float | None] = [None] * sample_count
        for timestamp, text in series[0]["values"] if len(series) == 1 else ():
            if 0 <= float(text) < math.inf:
                values[round((timestamp - start) / step_seconds)] = float(text)
        return values

    def _fetch_value(self, query: str) -> float:
        series = self._execute_query("query", query)
        if len(series) != 1:
            raise AgentkitError(
                f"returned {len(series)} series, expected 1" if series else "returned no data"
            )
        if "value" not in series[0]:
            raise AgentkitError("returned a range vector, expected an instant vector")
        text = series[0]["value"][1]
        if not 0 <= float(text) < math.inf:
            raise AgentkitError(f"returned {text}, expected a finite value >= 0")
        # A result has the evaluation timestamp, although its samples may be up to 5 minutes old.
        staleness_query = " or ".join(
            f"(time() - max(timestamp({selector})) > {self._max_age_seconds})"
            for selector in extract_selectors(query)
        )
        if staleness_query and self._execute_query("query", staleness_query):
            raise AgentkitError(f"uses samples older than stale_after={self._max_age_seconds:g} s")
        return float(text)

    def _execute_query(self, endpoint: str, query: str, **params: float) -> list[dict[str, Any]]:
        if not self._url:
            raise TransientError("metrics are unavailable: set prometheus_url in [scaling]")
        server_label = f"Prometheus at {httpx2.URL(self._url).netloc.decode()}"
        try:
            response = _get_http_client().post(
                f"{self._url}/api/v1/{endpoint}",
                data={"query": query, **params},
                headers=self._headers,
            )
        except httpx2.HTTPError as error:
            raise TransientError(f"{server_label} is unreachable") from error
        try:
            payload = response.json()
            if response.status_code in (400, 422):
                raise AgentkitError(f"was rejected: {payload['error']}")
            result_type, result = payload["data"]["resultType"], payload["data"]["result"]
        except (ValueError, KeyError, TypeError) as error:
            setting_name = (
                "PROMETHEUS_TOKEN" if response.status_code in (401, 403) else "prometheus_url"
            )
            raise TransientError(
                f"{server_label} returned an invalid response (HTTP {response.status_code}); check"
                f" {setting_name}"
            ) from error
        if result_type == "string":
            raise AgentkitError("returned a string, expected a number")
        return [{"value": result}] if result_type == "scalar" else list(result)


@cache
def _get_http_client() -> httpx2.Client:
    return httpx2.Client(timeout=httpx2.Timeout(10, connect=3))

"""Prometheus metrics. Label values never contain user names or user- or model-supplied text."""

import time
from collections.abc import Collection, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from agentkit.errors import TransientError
from agentkit.plugins import load_plugins, resolve_reference
from agentkit.service.heartbeats import partition_workers_by_liveness
from agentkit.service.tasks import TaskStatus
from agentkit.store.database import Database
from agentkit.store.events import (
    EphemeralEvent,
    JournalEntry,
    ModelReplyEvent,
    ModelUsageEvent,
    ToolResultEvent,
    TurnEndedEvent,
    TurnStatus,
)
from agentkit.store.tables.service import tasks
from agentkit.toolkit.turn import EventListener

_DURATION_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 20, 30, 60, 120, 300)
_ITERATION_BUCKETS = (0, 1, 2, 3, 4, 5, 7, 10, 15, 25)


class Metrics:
    def __init__(self, db: Database, tool_names: Collection[str]) -> None:
        self.registry = registry = CollectorRegistry()
        self._tool_names = tool_names
        ProcessCollector(registry=registry)
        registry.register(_DatabaseCollector(db))

        def create_counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(name, description, labels, "agentkit", registry=registry)

        def create_duration_histogram(name: str, description: str, *labels: str) -> Histogram:
            return Histogram(
                name, description, labels, "agentkit", registry=registry, buckets=_DURATION_BUCKETS
            )

        self.requests = create_counter("http_requests", "HTTP requests, by status code.", "code")
        self._turns = create_counter("turns", "Turns, by final status.", "status")
        self._tool_calls = create_counter("tool_calls", "Tool calls, by outcome.", "tool", "status")
        self._cache_hits = create_counter(
            "tool_cache_hits", "Tool calls served from the cache.", "tool"
        )
        self._tokens = create_counter(
            "tokens", "Model tokens. Cached ones are part of the input.", "kind"
        )
        self._turn_seconds = create_duration_histogram("turn_seconds", "Turn duration.")
        self._tool_seconds = create_duration_histogram(
            "tool_seconds", "Duration of executed tool calls.", "tool"
        )
        self._model_seconds = create_duration_histogram("model_seconds", "Model request duration.")
        self._turn_iterations = Histogram(
            "agentkit_turn_iterations",
            "Model steps in a turn.",
            registry=registry,
            buckets=_ITERATION_BUCKETS,
        )
        # Initialize each series to 0, or `rate()` would miss its first increment.
        for status in get_args(TurnStatus):
            self._turns.labels(status)
        for token_kind in ("input", "output", "cached"):
            self._tokens.labels(token_kind)
        for tool_name in tool_names:
            self._cache_hits.labels(tool_name)
            self._tool_calls.labels(tool_name, "ok")
            self._tool_calls.labels(tool_name, "error")

    def create_turn_listener(self) -> EventListener:
        """Return an event listener that records the metrics of one turn, timed from this call."""
        start_time, iteration_count = time.monotonic(), 0

        def handle_event(entry: JournalEntry | EphemeralEvent) -> None:
            nonlocal iteration_count
            if isinstance(entry, EphemeralEvent):
                return
            match entry.event:
                case ModelUsageEvent() as usage:
                    self._count_usage(usage)
                case ToolResultEvent() as tool_result:
                    self._count_call(tool_result)
                case ModelReplyEvent(calls=calls, rendered=is_rendered) if entry.parent is None:
                    if calls or not is_rendered:
                        iteration_count += 1
                case TurnEndedEvent(status) if entry.parent is None:
                    self._turns.labels(status).inc()
                    self._turn_seconds.observe(time.monotonic() - start_time)
                    self._turn_iterations.observe(iteration_count)

        return handle_event

    def _count_usage(self, usage: ModelUsageEvent) -> None:
        self._model_seconds.observe(usage.seconds)
        for token_kind in ("input", "output", "cached"):
            self._tokens.labels(token_kind).inc(max(getattr(usage, f"{token_kind}_tokens"), 0))

    def _count_call(self, tool_result: ToolResultEvent) -> None:
        tool_label = tool_result.tool if tool_result.tool in self._tool_names else "other"
        self._tool_calls.labels(tool_label, tool_result.status).inc()
        if tool_result.repeat:
            self._cache_hits.labels(tool_label).inc()
        elif tool_result.status in ("ok", "error"):
            self._tool_seconds.labels(tool_label).observe(tool_result.seconds)


class _DatabaseCollector(Collector):
    """Metrics queried from the database. They are equal across processes: aggregate with `max`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def collect(self) -> Iterator[Metric]:
        try:
            metric_families = self._query_metrics()
        except TransientError:
            metric_families = []
        yield GaugeMetricFamily(
            "agentkit_database_up", "1 if the database is reachable.", bool(metric_families)
        )
        yield from metric_families

    def _query_metrics(self) -> list[Metric]:
        task_gauge = GaugeMetricFamily("agentkit_tasks", "Tasks, by status.", labels=["status"])
        with self._db.open_connection() as connection:
            rows = connection.execute(select(tasks.c.status, func.count()).group_by(tasks.c.status))
            task_counts = dict.fromkeys(get_args(TaskStatus), 0) | dict(rows.all())
            plugin_metrics = [
                metric_family
                for plugin in load_plugins().values()
                if plugin.metrics
                for metric_family in resolve_reference(plugin.metrics)(connection)
            ]
        for status, row_count in task_counts.items():
            task_gauge.add_metric([status], row_count)
        return [
            task_gauge,
            *plugin_metrics,
            GaugeMetricFamily(
                "agentkit_queue_depth", "Tasks awaiting a worker.", task_counts["queued"]
            ),
            GaugeMetricFamily(
                "agentkit_workers", "Live workers.", len(partition_workers_by_liveness(self._db)[0])
            ),
        ]

"""Prometheus metrics of the autopilot, for the server's /metrics route."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, Metric
from sqlalchemy import Connection, func, select

from agentkit.domains.scaling.tables import decisions


def collect_decision_metrics(connection: Connection) -> Iterator[Metric]:
    """Yield the count of stored autopilot decisions, by action and status."""
    decision_counter = CounterMetricFamily(
        "agentkit_autopilot_decisions", "The autopilot's decisions.", labels=["action", "status"]
    )
    group_columns = decisions.c.action, decisions.c.status
    query = select(*group_columns, func.count()).group_by(*group_columns)
    for action, status, row_count in connection.execute(query):
        decision_counter.add_metric([action, status], row_count)
    yield decision_counter

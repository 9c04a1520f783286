"""Persistent log of autopilot decisions, with their observations, reasons and effects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import Any, Literal

from sqlalchemy import ColumnElement, func, insert, select, update

from agentkit.domains.scaling.policies.interface import Action
from agentkit.domains.scaling.services import SIMULATOR_LOCATION, format_replica_count
from agentkit.domains.scaling.tables import decisions as table
from agentkit.store.database import Database

DecisionStatus = Literal["done", "recommended", "held", "failed", "unknown"]
SENT_STATUSES = ("done", "unknown")
_ACTION_TEMPLATES = {
    "scale_service": ("scale {} from {} to {}", "scaled {} from {} to {}"),
    "restart_service": ("restart {}", "restarted {}"),
    "switch_to_backup": ("switch {} to its backup", "switched {} to its backup"),
    "hold": ("change {}", "held {}"),
}
_STATUS_PREFIXES = {
    "recommended": "recommended to",
    "held": "did not",
    "failed": "failed to",
    "unknown": "lost the connection while trying to",
}


@dataclass(frozen=True)
class Decision:
    """One autopilot decision. Field names are database columns and JSON keys."""

    at: datetime
    place: str
    service: str
    policy: str
    action: Action
    replicas: int | None
    reason: str
    observation: Mapping[str, Any]
    status: DecisionStatus
    alert: bool = False
    worked: bool | None = None
    """Whether the action had the intended effect, or None if it has not been checked."""
    effect: str = ""
    id: int = 0

    @property
    def action_summary(self) -> str:
        """Description of the action and its status, such as "scaled web from 3 to 5 replicas"."""
        infinitive, past_tense = _ACTION_TEMPLATES[self.action]
        is_completed = self.status == "done" or self.action == "hold"
        template = past_tense if is_completed else f"{_STATUS_PREFIXES[self.status]} {infinitive}"
        previous_replicas = self.observation.get("replicas")
        return template.format(
            self.service, previous_replicas, format_replica_count(self.replicas or 0)
        )

    @property
    def effect_summary(self) -> str:
        if self.worked is None:
            return "Its effect has not been checked yet." if self.status in SENT_STATUSES else ""
        return f"It {'worked' if self.worked else 'did not work'}: {self.effect}."


@dataclass(frozen=True)
class Explanation:
    decisions: Sequence[Decision]
    """Recent decisions, newest first."""
    simulated: bool
    summary: str


def insert_decision(db: Database, owner: str, record: Decision) -> Decision:
    row = {key: value for key, value in vars(record).items() if key != "id"}
    with db.begin_transaction(durable=False) as connection:
        result = connection.execute(insert(table).returning(table.c.id), row | {"owner": owner})
        return replace(record, id=result.scalar_one())


def record_effect(db: Database, record: Decision, worked: bool, effect: str) -> Decision:
    alert = record.alert or not worked
    with db.begin_transaction(durable=False) as connection:
        statement = update(table).where(table.c.id == record.id)
        connection.execute(statement.values(worked=worked, effect=effect, alert=alert))
    return replace(record, worked=worked, effect=effect, alert=alert)


def list_unchecked_actions(db: Database, location: str, service: str) -> list[Decision]:
    """Return up to 50 of the latest sent actions with an unchecked effect, oldest first."""
    records = _query_decisions(
        db, location, [service], 50, table.c.status.in_(SENT_STATUSES), table.c.worked.is_(None)
    )
    return records[::-1]


def get_last_attempt(db: Database, location: str, service: str, action: Action) -> Decision | None:
    attempt_filter = table.c.status.in_([*SENT_STATUSES, "failed"])
    return next(
        iter(
            _query_decisions(db, location, [service], 1, attempt_filter, table.c.action == action)
        ),
        None,
    )


def count_decisions(db: Database) -> dict[tuple[str, str, str], int]:
    """Return decision counts keyed by `(service, action, status)`."""
    group_columns = (table.c.service, table.c.action, table.c.status)
    with db.open_connection() as connection:
        rows = connection.execute(select(*group_columns, func.count()).group_by(*group_columns))
        return {(service, action, status): total for service, action, status, total in rows}


def explain_decisions(
    db: Database, location: str, services: Sequence[str], zone: tzinfo
) -> Explanation:
    """Summarize the recent decisions for `services`, with timestamps converted to `zone`.

    Services are shared between users, so decisions are not filtered by owner.
    """
    recent_decisions = _query_decisions(db, location, services, 8)
    recent_actions = _query_decisions(db, location, services, 1, table.c.status != "held")
    if decision := next(iter(recent_actions or recent_decisions), None):
        local_time = decision.at.astimezone(zone)
        summary = (
            f"On {local_time:%a} {local_time.day} {local_time:%b at %H:%M}, the autopilot"
            f" ({decision.policy} policy, on {location}) {decision.action_summary}:"
            f" {decision.reason}. {decision.effect_summary}"
        ).strip()
    else:
        service_clause = f" about {services[0]}" if len(services) == 1 else ""
        summary = (
            f"The autopilot has made no decision{service_clause} on {location}, so any change was"
            " made on request. `agentkit history` lists your conversations."
        )
    local_decisions = [
        replace(record, at=record.at.astimezone(zone)) for record in recent_decisions
    ]
    return Explanation(local_decisions, location == SIMULATOR_LOCATION, summary)


def _query_decisions(
    db: Database,
    location: str,
    services: Sequence[str],
    max_rows: int,
    *conditions: ColumnElement[bool],
) -> list[Decision]:
    query = select(*(column for column in table.c if column.name != "owner")).where(
        table.c.place == location, table.c.service.in_(services), *conditions
    )
    with db.open_connection() as connection:
        rows = connection.execute(query.order_by(table.c.id.desc()).limit(max_rows))
        return [Decision(**row) for row in rows.mappings()]

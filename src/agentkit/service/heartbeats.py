"""Worker liveness tracking. Timestamps use the database clock to avoid skew between machines."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, func, select, text

from agentkit.store.database import Database
from agentkit.store.tables.service import workers

_TERMINATE_SESSIONS_SQL = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE application_name = ANY(:ids) AND datname = current_database() AND usename = current_user"
)


def record_heartbeat(db: Database, worker_id: str, owner: str, ttl_seconds: float) -> None:
    """Mark `worker_id` as alive for the next `ttl_seconds`."""
    with db.begin_transaction(durable=False) as connection:
        expiry_values = {
            "alive_until": _get_database_time(db, connection) + timedelta(seconds=ttl_seconds)
        }
        if not connection.execute(
            workers.update().where(workers.c.id == worker_id), expiry_values
        ).rowcount:
            connection.execute(workers.insert(), {"id": worker_id, "owner": owner, **expiry_values})


def partition_workers_by_liveness(db: Database) -> tuple[set[str], set[str]]:
    """Return the ids of live workers and the ids of workers whose heartbeat has expired."""
    with db.open_connection() as connection:
        now = _get_database_time(db, connection)
        rows = connection.execute(select(workers.c.id, workers.c.alive_until)).all()
    return {id for id, alive_until in rows if alive_until > now}, {
        id for id, alive_until in rows if alive_until <= now
    }


def terminate_worker_sessions(db: Database, worker_ids: Collection[str]) -> None:
    """Terminate the PostgreSQL sessions of `worker_ids`, releasing their transactions' locks."""
    if not db.is_sqlite:
        with db.open_connection() as connection:
            connection.execute(_TERMINATE_SESSIONS_SQL, {"ids": list(worker_ids)})


def delete_workers(db: Database, worker_ids: Collection[str]) -> None:
    with db.begin_transaction(durable=False) as connection:
        connection.execute(workers.delete().where(workers.c.id.in_(worker_ids)))


def _get_database_time(db: Database, connection: Connection) -> datetime:
    # SQLite clients share one system clock, and SQLite's `now()` has one-second resolution.
    return (
        datetime.now(UTC) if db.is_sqlite else connection.execute(select(func.now())).scalar_one()
    )

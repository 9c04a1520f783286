"""DBOS queues in the application database, so a task row and its workflow commit atomically."""

import logging
from functools import cached_property
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import Connection, inspect

from agentkit.errors import require_extra
from agentkit.store.database import Database

if TYPE_CHECKING:
    from dbos import DBOSClient

APPLICATION_NAME = "agentkit"
# DBOS dispatches a workflow only to workers of the same version. Increment when its steps change.
WORKFLOW_VERSION = "1"
TASK_QUEUE, WEBHOOK_QUEUE = "tasks", "webhooks"
"""Stored name of each queue and of its workflow, whose only argument is a task id."""
MAX_PRIORITY = 1000


class WorkflowQueue:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.database_url = db.engine.url.render_as_string(hide_password=False)

    @cached_property
    def client(self) -> DBOSClient:
        """Return the DBOS client. The first access may migrate, so make it outside transactions."""
        with require_extra("server"):
            from dbos import DBOS, DBOSClient

        logging.getLogger("dbos").setLevel(logging.WARNING)
        db = self._db
        with FileLock(db.lock_directory / "queue"):
            with db.open_connection() as connection:
                is_migrated = inspect(connection).has_table(
                    "queues", None if db.is_sqlite else "dbos"
                )
            if not is_migrated:
                DBOS.migrate(self.database_url)
        return DBOSClient(
            system_database_engine=db.engine,
            application_name=APPLICATION_NAME,
            retry_connection_errors=False,
        )

    def enqueue_workflow(
        self, connection: Connection, queue_name: str, task_id: str, priority: int = 0
    ) -> None:
        """Enqueue a workflow for `task_id` in the transaction of `connection`."""
        self.client.enqueue_in_transaction(
            connection,
            {
                "queue_name": queue_name,
                "workflow_name": queue_name,
                "app_version": WORKFLOW_VERSION,
                # DBOS priorities start at 1, and lower values are dequeued first.
                "priority": 1 + MAX_PRIORITY - priority,
            },
            task_id,
        )

"""Background task storage. A task is one turn in a dedicated conversation, plus a status row.

queued → running → done | failed
  ↑         ↓
  └── needs_approval          Any unfinished status can transition to cancelled or expired.
"""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, and_, case, func, select

from agentkit.errors import AgentkitError
from agentkit.service.config import TasksConfig
from agentkit.service.principals import ConflictError, NotFoundError, Principal
from agentkit.service.queue import TASK_QUEUE, WEBHOOK_QUEUE, WorkflowQueue
from agentkit.settings import Settings
from agentkit.store.database import Database
from agentkit.store.journal import ConversationLease, Journal
from agentkit.store.tables.service import tasks
from agentkit.store.turn_state import load_last_turn
from agentkit.toolkit.redaction import Redactor

TaskStatus = Literal[
    "queued", "running", "needs_approval", "done", "failed", "cancelled", "expired"
]
UNFINISHED_STATUSES = ("queued", "running", "needs_approval")
MAX_TEXT_CHARACTERS = 1_000_000
EXPIRED_MESSAGE = "Stopped: the deadline passed."


@dataclass(frozen=True)
class TaskRequest:
    """User-supplied parameters of a task."""

    text: str
    attachments: Mapping[str, str] = field(default_factory=dict)
    priority: int = 0
    deadline: datetime | None = None
    yes: bool = False
    allow: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Task(TaskRequest):
    """Row of the `tasks` table. The field names are its column names."""

    id: str
    owner: str
    conversation: str
    workspace: str
    token: str | None
    tools: Sequence[str] | None
    created: datetime
    updated: datetime
    status: TaskStatus = "queued"
    output: str = ""
    approved: Sequence[str] = ()
    attempts: int = 0

    @property
    def conversation_name(self) -> str:
        return f"task-{self.id}"

    @property
    def is_overdue(self) -> bool:
        return self.deadline is not None and self.deadline <= datetime.now(UTC)

    def to_summary(self) -> dict[str, Any]:
        field_names = ("id", "status", "text", "output", "priority", "attempts")
        timestamps = {key: getattr(self, key) for key in ("created", "updated", "deadline")}
        return {
            **{key: getattr(self, key) for key in field_names},
            **{key: timestamp and timestamp.isoformat() for key, timestamp in timestamps.items()},
            "conversation": self.conversation_name,
        }


class TaskStore:
    def __init__(self, db: Database, settings: Settings) -> None:
        self.db, self._settings = db, settings
        self.config = settings.get_section("tasks", TasksConfig)
        self.queue = WorkflowQueue(db)

    def submit_task(self, principal: Principal, request: TaskRequest) -> Task:
        now, redact = datetime.now(UTC), Redactor(self._settings)
        principal.require_tools(request.allow)
        if not 0 < len(request.text.strip()) <= MAX_TEXT_CHARACTERS:
            raise AgentkitError(f"A task's text must have 1 to {MAX_TEXT_CHARACTERS:,} characters.")
        attachments = {name: redact(text) for name, text in request.attachments.items()}
        request = replace(request, text=redact(request.text), attachments=attachments)
        id, workspace = secrets.token_hex(6), self._settings.workspace
        conditions = tasks.c.owner == principal.user, tasks.c.status.in_(UNFINISHED_STATUSES)
        with self._begin_transaction() as connection:
            unfinished_count = connection.execute(
                select(func.count()).where(*conditions)
            ).scalar_one()
            if unfinished_count >= self.config.max_unfinished:
                raise ConflictError(
                    f"You have {unfinished_count:,} unfinished tasks, which reaches "
                    "tasks.max_unfinished. Wait for a task to finish, or cancel one."
                )
            task = Task(
                **vars(request),
                id=id,
                owner=principal.user,
                conversation=Journal(self.db, principal.user)
                .open_conversation(f"task-{id}", workspace)
                .id,
                workspace=str(workspace),
                token=principal.token_id,
                tools=principal.tools,
                created=now,
                updated=now,
            )
            connection.execute(tasks.insert(), vars(task))
            self.queue.enqueue_workflow(connection, TASK_QUEUE, id, task.priority)
        return task

    def find_task(self, id: str) -> Task | None:
        return next(iter(self._select_tasks(tasks.c.id == id)), None)

    def get_task(self, principal: Principal, id: str) -> Task:
        task = self.find_task(id) if id.isascii() and id.isalnum() else None
        if task is None or task.owner != principal.user:
            raise NotFoundError(f"Task {id[:80]!r} was not found. Run `agentkit task list`.")
        return task

    def list_tasks(self, principal: Principal, limit: int, status: str | None = None) -> list[Task]:
        status_conditions = [_build_status_expression() == status] if status else []
        return self._select_tasks(tasks.c.owner == principal.user, *status_conditions, limit=limit)

    def get_details(self, task: Task) -> dict[str, Any]:
        """Return the summary of `task` with its tool calls and pending changes."""
        state = load_last_turn(Journal(self.db, task.owner), task.conversation)
        pending_changes = state.pending_changes if task.status == "needs_approval" else []
        calls = [tool_result.to_summary() for tool_result in state.results.values()]
        return task.to_summary() | {
            "calls": calls,
            "waiting": [vars(change) for change in pending_changes],
        }

    def approve_task(
        self, principal: Principal, id: str, call_ids: Sequence[str] | None = None
    ) -> Task:
        """Approve the pending changes of task `id` and requeue it.

        Raises:
            ConflictError: If the task is not pending approval, or if `call_ids` is not None and
                differs from the ids of the pending changes.
            ForbiddenError: If `principal` may not use the tool of a pending change.
        """
        with self._begin_transaction() as connection:
            task = self._lock_task(self.get_task(principal, id).id)
            if task is None or task.status != "needs_approval":
                raise ConflictError(f"Task {id} is {task and task.status}, not pending approval.")
            pending_changes = load_last_turn(
                Journal(self.db, task.owner), task.conversation
            ).pending_changes
            pending_ids = [change.id for change in pending_changes]
            if call_ids is not None and set(call_ids) != set(pending_ids):
                raise ConflictError(f"Task {id} now has different pending changes. Review them.")
            principal.require_tools(change.tool for change in pending_changes)
            allowed_tools = (
                principal.tools
                if task.tools is None
                else [*filter(principal.can_use_tool, task.tools)]
            )
            self.queue.enqueue_workflow(connection, TASK_QUEUE, id, task.priority)
            approved_ids = [*task.approved, *pending_ids]
            return self._update_task(
                task, status="queued", output="", approved=approved_ids, tools=allowed_tools
            )

    def cancel_task(self, principal: Principal, id: str) -> Task:
        self._stop_tasks(tasks.c.id == self.get_task(principal, id).id, "cancelled", "Cancelled.")
        task = self.get_task(principal, id)
        if task.status != "cancelled":
            raise ConflictError(f"Task {id} has already ended: it is {task.status}.")
        return task

    def cancel_token_tasks(self, token_ids: Sequence[str]) -> int:
        return self._stop_tasks(
            tasks.c.token.in_(token_ids), "cancelled", "Cancelled: its token was revoked."
        )

    def fail_task(self, id: str, reason: str) -> None:
        self._stop_tasks(tasks.c.id == id, "failed", reason)

    def expire_overdue_tasks(self) -> None:
        self._stop_tasks(tasks.c.deadline <= datetime.now(UTC), "expired", EXPIRED_MESSAGE)

    def claim_task(
        self, id: str, is_workflow_owner: Callable[[], bool]
    ) -> tuple[Task, ConversationLease] | None:
        """Mark task `id` as running and fence its previous worker. Return None if it cannot run.

        `is_workflow_owner` is called under the row lock, so a worker that was suspended before
        this call cannot resume and reclaim a reassigned task.
        """
        with self._begin_transaction():
            task = self._lock_task(id)
            if task is None or task.status not in ("queued", "running") or not is_workflow_owner():
                return None
            epoch = Journal(self.db, task.owner).increment_epoch(task.conversation)
            claimed_task = self._update_task(task, status="running", attempts=task.attempts + 1)
        return claimed_task, ConversationLease(task.conversation, epoch)

    def record_attempt_result(self, claimed_task: Task, status: TaskStatus, output: str) -> bool:
        """Store an attempt's result. Return False if the task was stopped or reassigned."""
        with self._begin_transaction():
            task = self._lock_task(claimed_task.id)
            if task is None or (task.status, task.attempts) != ("running", claimed_task.attempts):
                return False
            self._update_task(task, status=status, output=output)
        return True

    def _stop_tasks(self, condition: ColumnElement[bool], status: TaskStatus, reason: str) -> int:
        id_query = select(tasks.c.id).where(condition, tasks.c.status.in_(UNFINISHED_STATUSES))
        with self.db.open_connection() as connection:
            task_ids = connection.scalars(id_query).all()
        for id in task_ids:
            with self._begin_transaction() as connection:
                if connection.scalar(id_query.where(tasks.c.id == id).with_for_update()) and (
                    task := self.find_task(id)
                ):
                    # Fencing fails the worker's next journal write and rolls back its transaction.
                    Journal(self.db, task.owner).increment_epoch(task.conversation)
                    self._update_task(
                        task, status="expired" if task.is_overdue else status, output=reason
                    )
        return len(task_ids)

    @contextmanager
    def _begin_transaction(self) -> Iterator[Connection]:
        _ = self.queue.client
        with self.db.begin_transaction() as connection:
            yield connection

    def _lock_task(self, id: str) -> Task | None:
        return next(iter(self._select_tasks(tasks.c.id == id, for_update=True)), None)

    def _update_task(self, task: Task, **values: Any) -> Task:
        values["updated"] = datetime.now(UTC)
        with self.db.begin_transaction() as connection:
            connection.execute(tasks.update().where(tasks.c.id == task.id).values(values))
            if values["status"] not in UNFINISHED_STATUSES:
                self.queue.enqueue_workflow(connection, WEBHOOK_QUEUE, task.id)
        return replace(task, **values)

    def _select_tasks(
        self, *conditions: ColumnElement[bool], limit: int | None = None, for_update: bool = False
    ) -> list[Task]:
        columns = [
            _build_status_expression().label("status") if column.name == "status" else column
            for column in tasks.c
        ]
        query = select(*columns).where(*conditions).order_by(tasks.c.created.desc()).limit(limit)
        with self.db.open_connection() as connection:
            rows = connection.execute(query.with_for_update() if for_update else query)
            stored_tasks = [Task(**row._asdict()) for row in rows]
        return [
            replace(task, output=EXPIRED_MESSAGE) if task.status == "expired" else task
            for task in stored_tasks
        ]


def _build_status_expression() -> ColumnElement[str]:
    """Return the SQL status, which reports overdue idle tasks as `expired` without a worker."""
    is_idle = tasks.c.status.in_(("queued", "needs_approval"))
    is_expired = and_(is_idle, tasks.c.deadline <= datetime.now(UTC))
    return case((is_expired, "expired"), else_=tasks.c.status)

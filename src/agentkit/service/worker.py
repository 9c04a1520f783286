"""Worker that runs tasks from the DBOS queue and requeues the workflows of dead workers."""

import asyncio
import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from dbos import DBOS
from sqlalchemy import event

from agentkit.errors import AgentkitError, TransientError
from agentkit.service import heartbeats
from agentkit.service.app_state import AppState
from agentkit.service.attempts import run_attempt
from agentkit.service.queue import APPLICATION_NAME, TASK_QUEUE, WEBHOOK_QUEUE, WORKFLOW_VERSION
from agentkit.service.webhook import deliver_webhook
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.threads import run_in_daemon_thread

MAX_MISSED_HEARTBEATS = 5
POLL_SECONDS = 0.2
MAX_RETRY_DELAY_SECONDS = 300
GRACE_SECONDS = 10
_OWNERSHIP_LOST_MESSAGE = "Task %s was cancelled, expired or taken over, so this worker skips it."
_ABANDONED_MESSAGE = "Stopped: its worker died too many times while running it."
# DBOS stores step names and rejects a recovered workflow whose names differ. Do not change them.
_TASK_STEP_NAME = "Worker._try_task"
_WEBHOOK_STEP_NAME = "Worker._try_webhook"
log = logging.getLogger("agentkit.worker")


class Worker:
    """Background task worker. A process can run only one, because DBOS is a singleton."""

    def __init__(self, app_state: AppState) -> None:
        self.id = f"agentkit-{secrets.token_hex(6)}"
        self._app_state, self._task_store, self._config = (
            app_state,
            app_state.task_store,
            app_state.task_store.config,
        )
        self._heartbeat_ttl = self._config.heartbeat * MAX_MISSED_HEARTBEATS
        self._stop_event = threading.Event()
        self._active_task_count = 0

    @contextmanager
    def run_in_background(self, grace_seconds: int = GRACE_SECONDS) -> Iterator[None]:
        """Process tasks in background threads for the duration of the `with` block.

        On exit, active tasks have `grace_seconds` to finish. Other workers recover the remainder.
        """
        db = self._app_state.db
        if not db.is_sqlite:
            # Other workers use `application_name` to terminate these sessions if heartbeats stop.
            connect_args = {"application_name": self.id}
            event.listen(
                db.engine, "do_connect", lambda *event_args: event_args[-1].update(connect_args)
            )
            db.close()
        _ = self._task_store.queue.client
        self._send_heartbeat()
        self._launch_dbos()
        maintenance_thread = threading.Thread(
            target=self._run_maintenance_loop, name="agentkit-heartbeat", daemon=True
        )
        maintenance_thread.start()
        try:
            yield
        finally:
            timeout_seconds = grace_seconds if self._active_task_count else 0
            DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=timeout_seconds)
            self._stop_event.set()
            maintenance_thread.join(1)
            with suppress(TransientError):
                heartbeats.delete_workers(db, [self.id])

    def _launch_dbos(self) -> None:
        DBOS(
            config={
                "name": APPLICATION_NAME,
                "system_database_url": self._task_store.queue.database_url,
                "db_engine_kwargs": {
                    "connect_args": {"application_name": self.id, "connect_timeout": 10},
                    "pool_pre_ping": True,
                },
                "sys_db_pool_size": 5,
                "executor_id": self.id,
                "application_version": WORKFLOW_VERSION,
                "log_level": "ERROR",
            }
        )

        @DBOS.workflow(name=TASK_QUEUE)
        async def run_task_workflow(id: str) -> None:
            for delay in self._compute_retry_delays():
                if await DBOS.run_step_async(
                    {"name": _TASK_STEP_NAME}, self._run_task_step, id, delay is None
                ):
                    break
                await DBOS.sleep_async(delay or 0)
            DBOS.wake_queue(TASK_QUEUE)

        @DBOS.workflow(name=WEBHOOK_QUEUE)
        async def run_webhook_workflow(id: str) -> None:
            for delay in self._compute_retry_delays():
                if await DBOS.run_step_async(
                    {"name": _WEBHOOK_STEP_NAME}, self._run_webhook_step, id, delay is None
                ):
                    return
                await DBOS.sleep_async(delay or 0)

        for queue_name in (TASK_QUEUE, WEBHOOK_QUEUE):
            self._task_store.queue.client.register_queue(
                queue_name,
                worker_concurrency=self._config.concurrency,
                polling_interval_sec=POLL_SECONDS,
                on_conflict="always_update",
            )
        DBOS.launch()

    def _compute_retry_delays(self) -> list[float | None]:
        """Return the backoff delay in seconds after each attempt, with None for the last."""
        initial_delay, retries = self._config.retry_delay, self._config.retries
        return [
            *(
                min(initial_delay * 2**retry_index, MAX_RETRY_DELAY_SECONDS)
                for retry_index in range(retries)
            ),
            None,
        ]

    async def _run_task_step(self, id: str, is_last_attempt: bool) -> bool:
        """Run one attempt of task `id`. Return False if it should be retried."""
        self._active_task_count += 1
        try:
            while True:
                try:
                    return await self._claim_and_run_task(id, is_last_attempt)
                except Exception as error:
                    # Only database errors reach this handler. Retry without a limit, because
                    # raising would leave the task in status `running` permanently.
                    log.warning(
                        "Task %s: database error, retrying. %s", id, format_single_line(str(error))
                    )
                    await asyncio.sleep(1)
        finally:
            self._active_task_count -= 1

    async def _claim_and_run_task(self, id: str, is_last_attempt: bool) -> bool:
        def is_workflow_owner() -> bool:
            workflow = DBOS.get_workflow_status(str(DBOS.workflow_id))
            return bool(
                workflow and (workflow.status, workflow.executor_id) == ("PENDING", self.id)
            )

        claim = await run_in_daemon_thread(
            lambda: self._task_store.claim_task(id, is_workflow_owner)
        )
        if claim is None:
            log.info(_OWNERSHIP_LOST_MESSAGE, id)
            return True
        task, lease = claim
        try:
            status, output = await run_attempt(self._app_state, task, lease)
        except TransientError:
            raise
        except Exception as error:
            log.exception("Unhandled exception in task %s.", id)
            status, output = "failed", f"Unexpected {type(error).__name__}. See the worker's log."
        if status == "queued" and is_last_attempt:
            status = "failed"
        if await run_in_daemon_thread(
            lambda: self._task_store.record_attempt_result(task, status, output)
        ):
            log.info("Task %s: %s", id, f"will retry. {output}" if status == "queued" else status)
        else:
            log.info(_OWNERSHIP_LOST_MESSAGE, id)
        return status != "queued"

    async def _run_webhook_step(self, id: str, is_last_attempt: bool) -> bool:
        """Send the webhook for task `id`. Return False if delivery should be retried."""

        def send_webhook() -> None:
            if (url := self._config.webhook) and (task := self._task_store.find_task(id)):
                deliver_webhook(self._app_state.settings, url, task)

        try:
            await run_in_daemon_thread(send_webhook)
        except AgentkitError as error:
            should_retry = isinstance(error, TransientError) and not is_last_attempt
            log.warning(
                "Task %s: %s %s", id, error, "Will retry." if should_retry else "Will not retry."
            )
            return not should_retry
        return True

    def _send_heartbeat(self) -> None:
        heartbeats.record_heartbeat(
            self._app_state.db, self.id, self._app_state.settings.user, self._heartbeat_ttl
        )

    def _run_maintenance_loop(self) -> None:
        last_heartbeat_time, recovery_allowed_at = time.monotonic(), 0.0
        while not self._stop_event.wait(self._config.heartbeat):
            try:
                self._send_heartbeat()
                now = time.monotonic()
                if now - last_heartbeat_time > self._heartbeat_ttl / 2:
                    # A database outage delays all heartbeats, so postpone failure detection.
                    recovery_allowed_at = now + 2 * self._config.heartbeat
                last_heartbeat_time = now
                if now >= recovery_allowed_at:
                    self._recover_orphaned_workflows()
                self._fail_abandoned_tasks()
                self._task_store.expire_overdue_tasks()
                self._purge_old_workflows()
            except Exception as error:
                log.warning("Heartbeat: %s", format_single_line(str(error)))

    def _recover_orphaned_workflows(self) -> None:
        db = self._app_state.db
        pending_workflows = self._task_store.queue.client.list_workflows(
            status="PENDING", load_input=False
        )
        live_ids, expired_ids = heartbeats.partition_workers_by_liveness(db)
        dead_ids = (
            ({str(workflow.executor_id) for workflow in pending_workflows} | expired_ids)
            - live_ids
            - {self.id}
        )
        if dead_ids:
            heartbeats.terminate_worker_sessions(db, dead_ids)
            if recovered_workflows := DBOS.recover_workflows(sorted(dead_ids)):
                log.info(
                    "Requeued %d workflows of %s.", len(recovered_workflows), ", ".join(dead_ids)
                )
            heartbeats.delete_workers(db, dead_ids)

    def _fail_abandoned_tasks(self) -> None:
        """Fail the tasks whose workflows DBOS no longer recovers, and delete those workflows."""
        client = self._task_store.queue.client
        for workflow in client.list_workflows(
            status="MAX_RECOVERY_ATTEMPTS_EXCEEDED", name=TASK_QUEUE, load_output=False
        ):
            if workflow.input:
                (task_id,) = workflow.input["args"]
                self._task_store.fail_task(task_id, _ABANDONED_MESSAGE)
                log.warning("Task %s: %s", task_id, _ABANDONED_MESSAGE)
            client.delete_workflows([workflow.workflow_id])

    def _purge_old_workflows(self) -> None:
        """Delete successful workflow records older than 7 days, at most 500 per call."""
        client, cutoff = self._task_store.queue.client, datetime.now(UTC) - timedelta(days=7)
        old_workflows = client.list_workflows(
            status="SUCCESS", end_time=cutoff.isoformat(), limit=500, load_input=False
        )
        if old_workflows:
            client.delete_workflows([workflow.workflow_id for workflow in old_workflows])

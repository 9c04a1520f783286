"""`Client` that runs the agent in this process.

Imports are function-local so that `task` loads no tools, and `undo` no model.
"""

from collections.abc import Coroutine, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agentkit.cli.attachments import read_mentioned_files
from agentkit.cli.clients.protocol import ACTIVE_TASK_STATUSES, JsonObject, UndoPlan
from agentkit.cli.options import Flags
from agentkit.cli.terminal import print_stdout
from agentkit.errors import AgentkitError, build_unknown_name_error, require_extra
from agentkit.gc_tuning import resume_collection
from agentkit.service.principals import Principal
from agentkit.settings import Settings
from agentkit.store.database import Database
from agentkit.store.turn_state import load_last_turn
from agentkit.toolkit.approval import Approver, list_granted_tools
from agentkit.toolkit.threads import run_sync

if TYPE_CHECKING:
    from agentkit.agent.result import TurnResult
    from agentkit.cli.session import Session
    from agentkit.service.app_state import AppState
    from agentkit.service.tasks import TaskStore
    from agentkit.store.events import JournalEntry
    from agentkit.store.journal import Conversation
    from agentkit.toolkit.turn import EventListener


class LocalClient:
    def __init__(self, flags: Flags, listener: EventListener, approver: Approver | None) -> None:
        self.flags, self._listener, self._approver = flags, listener, approver
        self._session: Session | None = None
        self._worker_state: AppState | None = None

    @property
    def session(self) -> Session:
        """Context, tools and executor, loaded on first use."""
        if self._session is None:
            from agentkit.cli.session import Session

            self._session = Session(self.flags, self._listener)
        return self._session

    @property
    def settings(self) -> Settings:
        return self._session.ctx.settings if self._session else self._initial_settings

    @cached_property
    def _initial_settings(self) -> Settings:
        return Settings.load()

    @property
    def conversation_name(self) -> str | None:
        return memory.name if (memory := self.session.executor.memory) else None

    def connect(self) -> None:
        _ = self.session.executor

    def preload_model(self) -> None:
        run_sync(self.session.executor.preload_model())

    def describe_model(self, new_name: str = "") -> str:
        session, previous_flags = self.session, self.session.flags
        if new_name:
            session.reload_settings(previous_flags._replace(model=new_name))
        try:
            model = run_sync(session.executor.gateway.get_model(session.ctx))
        except AgentkitError, KeyboardInterrupt:
            session.reload_settings(previous_flags)
            raise
        calling_mode = "native tool calls" if model.uses_native_tools else "constrained calling"
        return f"{model.name}: {model.context_window:,} tokens, {calling_mode}."

    def reload_changed_files(self) -> None:
        self.session.reload_changed_files()

    def list_tools(self) -> tuple[list[JsonObject], list[str]]:
        tools = [
            {"name": tool.name, "effect": tool.effect, "description": tool.description}
            for tool in self.session.tools.values()
        ]
        return tools, self.session.tool_registry.errors

    def send_message(self, text: str, attachments: Mapping[str, str]) -> JsonObject:
        session = self.session
        attachments = {**attachments, **read_mentioned_files(text, self.settings)}
        approvals = session.create_approvals(self._approver)
        return _run_turn(session.executor.run_turn(text, attachments, approvals, self._listener))

    def resume_turn(
        self, *, approve_waiting: bool = False, preview_digest: str | None = None
    ) -> JsonObject:
        executor, approvals = self.session.executor, self.session.create_approvals(self._approver)
        return _run_turn(
            executor.resume_turn(
                approvals,
                self._listener,
                approve_waiting=approve_waiting,
                preview_digest=preview_digest,
            )
        )

    def preview_undo(
        self, conversation_name: str | None, skip_count: int, previous_workspace: Path | None = None
    ) -> UndoPlan:
        from agentkit.toolkit.change_history import find_last_changes, list_other_workspaces
        from agentkit.toolkit.undo import revert_changes

        ctx, tools = self.session.ctx, self.session.tools
        conversation_id = conversation_name and self._get_conversation(conversation_name).id
        records = find_last_changes(
            ctx, conversation_id, skip_count=skip_count, workspace=previous_workspace
        )
        return UndoPlan(
            [record.change for record in records],
            lambda selected_ids: revert_changes(ctx, tools, records, selected_ids),
            ctx.settings.undo_days,
            () if records or skip_count else list_other_workspaces(ctx, conversation_id),
        )

    def switch_conversation(self, name: str | None) -> None:
        from agentkit.memory.buffer import BufferMemory

        self.session.executor.memory = BufferMemory(name)

    def resolve_conversation(self, name: str | None) -> str:
        if name:
            return self._get_conversation(name).name
        ctx = self.session.ctx
        if conversations := ctx.journal.list_conversations(1, ctx.workspace, include_direct=True):
            return conversations[0].name
        raise AgentkitError(f"There is no turn in workspace {ctx.workspace} to resume.")

    def list_pending_conversations(self) -> list[str]:
        ctx = self.session.ctx
        return [
            conversation.name
            for conversation in ctx.journal.list_conversations(
                2, ctx.workspace, include_direct=True
            )
            if load_last_turn(ctx.journal, conversation.id).pending_changes
        ]

    def has_conversation(self, name: str) -> bool:
        return self.session.ctx.journal.find_conversation(name) is not None

    def list_conversations(self, limit: int) -> list[JsonObject]:
        return [*map(vars, self.session.ctx.journal.list_conversations(limit))]

    def list_entries(self, conversation_name: str) -> list[JournalEntry]:
        return self.session.ctx.journal.list_entries(self._get_conversation(conversation_name).id)

    def list_permissions(self, conversation_name: str) -> list[str]:
        conversation = self._get_conversation(conversation_name)
        return list_granted_tools(self.session.ctx.journal, conversation.id)

    def revoke_permission(self, conversation_name: str, tool_name: str) -> None:
        from agentkit.toolkit.direct_call import revoke_tool_permission

        conversation = self._get_conversation(conversation_name)
        revoke_tool_permission(self.session.ctx, conversation, tool_name)

    def _get_conversation(self, name: str) -> Conversation:
        return self.session.ctx.journal.get_conversation(name)

    def submit_task(self, text: str, **task_options: Any) -> JsonObject:
        from agentkit.service.deadlines import parse_deadline
        from agentkit.service.tasks import TaskRequest

        for tool_name in task_options.get("allow", ()):
            if tool_name not in self.session.tools:
                raise build_unknown_name_error("tool", tool_name, self.session.tools)
        attachments = read_mentioned_files(text, self.settings)
        task_options["deadline"] = parse_deadline(
            task_options.get("deadline"), self.settings.get_current_time()
        )
        request = TaskRequest(text, attachments, **task_options)
        # Discard the cached store, because the REPL may have reloaded the settings.
        vars(self).pop("_task_store", None)
        return self._task_store.submit_task(self._principal, request).to_summary()

    def list_tasks(self, limit: int, status: str | None) -> list[JsonObject]:
        tasks = self._task_store.list_tasks(self._principal, limit, status)
        return [task.to_summary() for task in tasks]

    def get_task(self, task_id: str) -> JsonObject:
        return self._task_store.get_details(self._task_store.get_task(self._principal, task_id))

    def approve_task(self, task_id: str, call_ids: Sequence[str]) -> JsonObject:
        return self._task_store.approve_task(self._principal, task_id, call_ids).to_summary()

    def cancel_task(self, task_id: str) -> JsonObject:
        return self._task_store.cancel_task(self._principal, task_id).to_summary()

    def has_workers(self) -> bool:
        from agentkit.service.heartbeats import partition_workers_by_liveness

        return bool(partition_workers_by_liveness(self._task_store.db)[0])

    def ensure_worker(self) -> None:
        ctx, tools, gateway = self.session.ctx, self.session.tools, self.session.executor.gateway
        if self._worker_state:
            self._worker_state.apply_configuration(ctx, tools, gateway)
        # Only on SQLite: on PostgreSQL, an in-process worker would dequeue other users' tasks.
        elif ctx.db.is_sqlite and not self.has_workers():
            with require_extra("server"):
                from agentkit.service.app_state import AppState
                from agentkit.service.worker import Worker

            app_state, click_context = AppState(ctx, tools, gateway), click.get_current_context()
            click_context.call_on_close(self._report_unfinished_tasks)
            click_context.with_resource(Worker(app_state).run_in_background(grace_seconds=0))
            self._worker_state = app_state

    def _report_unfinished_tasks(self) -> None:
        if any(self.list_tasks(1, status) for status in ACTIVE_TASK_STATUSES):
            print_stdout("Some tasks have not ended. To finish them: agentkit worker")

    @cached_property
    def _task_store(self) -> TaskStore:
        from agentkit.service.tasks import TaskStore

        db = self._session.ctx.db if self._session else Database(self.settings)
        return TaskStore(db, self.settings)

    @property
    def _principal(self) -> Principal:
        return Principal(self.settings.user)


def _run_turn(turn_coroutine: Coroutine[Any, Any, TurnResult]) -> JsonObject:
    resume_collection()
    return run_sync(turn_coroutine).to_dict()

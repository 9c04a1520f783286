"""Execution of one task attempt. Retries resume from the journal."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

from agentkit.agent.result import TurnResult
from agentkit.errors import AgentkitError, TransientError
from agentkit.service.app_state import AppState
from agentkit.service.principals import Principal
from agentkit.service.tasks import EXPIRED_MESSAGE, Task, TaskStatus
from agentkit.store.database import DatabaseDisconnectedError
from agentkit.store.events import UserMessageEvent
from agentkit.store.journal import ConversationLease, ConversationLockError
from agentkit.toolkit.approval import ApprovalPolicy

# Well above the retry limit. It bounds a task that crashes every worker that runs it.
MAX_ATTEMPTS = 40
_TASK_STATUS_BY_TURN_STATUS: dict[str, TaskStatus] = {
    "done": "done",
    "needs_approval": "needs_approval",
}


async def run_attempt(
    app_state: AppState, task: Task, lease: ConversationLease
) -> tuple[TaskStatus, str]:
    """Run `task` and return its new status and output. A transient error gives status `queued`."""
    if task.is_overdue:
        return "expired", EXPIRED_MESSAGE
    if task.attempts > MAX_ATTEMPTS + len(task.approved):
        return "failed", f"Stopped: the task did not finish within {MAX_ATTEMPTS} attempts."
    timeout_seconds = (task.deadline - datetime.now(UTC)).total_seconds() if task.deadline else None
    try:
        async with asyncio.timeout(timeout_seconds):
            result = await _run_or_resume_turn(app_state, task, lease)
    except TimeoutError:
        return "expired", EXPIRED_MESSAGE
    except DatabaseDisconnectedError:
        raise
    except (TransientError, ConversationLockError) as error:
        return "queued", str(error)
    except AgentkitError as error:
        return "failed", str(error)
    return "queued" if result.is_transient else _TASK_STATUS_BY_TURN_STATUS.get(
        result.status, "failed"
    ), result.output


async def _run_or_resume_turn(
    app_state: AppState, task: Task, lease: ConversationLease
) -> TurnResult:
    principal = Principal(task.owner, task.token, task.tools)
    executor = app_state.create_executor(
        principal, task.conversation_name, Path(task.workspace), lease
    )
    approvals = ApprovalPolicy(
        auto_approve=task.yes, allowed_tools=task.allow, approved_call_ids=task.approved
    )
    messages = executor.context.journal.list_entries(task.conversation, UserMessageEvent)
    user_message_count = sum(entry.parent is None for entry in messages)
    if not user_message_count:
        return await executor.run_turn(
            task.text, task.attachments, approvals, app_state.metrics.create_turn_listener()
        )
    if user_message_count > 1 or task.attempts == 1:
        # The task's pre-approvals (`yes`, `allow`) apply only to its original message.
        raise AgentkitError(
            f"Stopped: {task.conversation_name} received a message from outside the task."
        )
    return await executor.resume_turn(approvals, app_state.metrics.create_turn_listener())

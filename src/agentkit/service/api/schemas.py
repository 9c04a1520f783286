"""Request and response body models.

The names of the classes that routes reference are published as OpenAPI schema names, so renaming
one breaks generated clients.
"""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from agentkit.service.queue import MAX_PRIORITY
from agentkit.service.tasks import MAX_TEXT_CHARACTERS, TaskStatus
from agentkit.store.events import CallStatus, ChangePreviewEvent, TurnStatus

NAME_CONSTRAINTS: dict[str, Any] = {
    "min_length": 1,
    "max_length": 200,
    "pattern": r"^[^\x00-\x1f]+$",
}
Name = Annotated[str, Field(**NAME_CONSTRAINTS)]
Names = Annotated[list[Name], Field(max_length=1000)]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class ApprovalOptions(RequestBody):
    yes: bool = False
    """Pre-approve every change that does not require explicit approval."""
    allow: Names = []
    """Names of the tools whose changes are pre-approved."""


class MessageBody(ApprovalOptions):
    text: str = Field(min_length=1, max_length=MAX_TEXT_CHARACTERS)
    attachments: dict[str, str] = Field({}, max_length=100)
    """Text content of attached files, keyed by file name."""


class TurnOptions(ApprovalOptions):
    max_iterations: int | None = Field(None, ge=1)
    """Maximum number of model steps, capped at the server's `max_iterations`."""


class MessageRequest(MessageBody, TurnOptions):
    conversation: Name | None = None
    """Conversation name. The conversation is created if this is null or does not exist."""


class ResumeRequest(TurnOptions):
    conversation: Name
    approve_waiting: bool = False
    """Approve the turn's pending changes."""
    preview: str | None = Field(None, max_length=200)
    """Digest of the previews that were shown. If others are pending, nothing is approved."""


class ApprovalRequest(TurnOptions):
    conversation: Name
    call: str
    """The `id` of a change in `waiting`."""
    approved: bool
    reason: str = Field("", max_length=10_000)
    """Reason for a denial, which is sent to the model."""
    args: dict[str, Any] | None = None
    """Replacement arguments. The change is previewed again and requires a new approval."""
    always: bool = False
    """Also approve later calls of this tool, with the same `scope`, in this conversation."""
    preview: str | None = Field(None, max_length=200)
    """Digest of the preview that was shown. The request fails if the change was edited since."""


class UndoRequest(RequestBody):
    conversation_id: Name
    calls: list[str]
    """Change ids from `GET /undo`. The request fails if they are no longer the most recent."""
    only: list[str] | None = Field(None, min_length=1)
    """The ids in `calls` to undo. The default is all of them."""
    allow_earlier_turn: bool = False
    """Accept the `calls` of an earlier turn, from `GET /undo/{skip_count}`."""


class TaskRequest(MessageBody):
    priority: int = Field(0, ge=-MAX_PRIORITY, le=MAX_PRIORITY)
    """Tasks with a higher priority are dequeued first."""
    deadline: str | None = Field(None, max_length=200)
    """An ISO timestamp, a duration such as `30m`, or a phrase such as `tomorrow 9am`."""


class TaskApproval(RequestBody):
    calls: list[str] | None = None
    """Change ids from `waiting`. The request fails if they differ from the pending changes."""


class ErrorResponse(BaseModel):
    message: str


class CallSummary(BaseModel):
    tool: str
    args: dict[str, Any]
    status: CallStatus
    result: Any
    message: str = ""


class TurnResult(BaseModel):
    status: TurnStatus
    output: str
    conversation: str
    calls: list[CallSummary]
    usage: dict[str, int]
    waiting: list[ChangePreviewEvent]


class ConversationSummary(BaseModel):
    name: str
    title: str
    updated: datetime


class ConversationDetails(ConversationSummary):
    entries: list[dict[str, Any]]
    waiting: list[ChangePreviewEvent]
    permissions: list[str]


class UndoableChanges(BaseModel):
    conversation_id: str | None
    changes: list[ChangePreviewEvent]
    days: int


class ToolSummary(BaseModel):
    name: str
    effect: str
    description: str


class PrincipalSummary(BaseModel):
    user: str
    model: str
    tools: list[ToolSummary]
    workers: int


class TaskSummary(BaseModel):
    id: str
    status: TaskStatus
    text: str
    output: str
    priority: int
    attempts: int
    created: datetime
    updated: datetime
    deadline: datetime | None
    conversation: str


class TaskDetails(TaskSummary):
    calls: list[CallSummary]
    waiting: list[ChangePreviewEvent]

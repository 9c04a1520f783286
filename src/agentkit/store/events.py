"""Conversation event types, which the journal stores and the front ends render.

An event's `serialized_name` and field names are its format in the journal, the HTTP API and the
JSON logs. Changing either breaks stored data and clients; the class name is free to change.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Literal, get_args

VERSION = 1

CallStatus = Literal["ok", "error", "needs_approval", "denied", "unknown"]
TurnStatus = Literal["done", "needs_approval", "limit", "error", "interrupted"]
Consent = Literal["yes", "allow", "ask"]
"""What can approve a change in advance: `--yes`, only `--allow TOOL`, or nothing."""


@dataclass(frozen=True)
class View:
    """A result as people read it: a sentence, then perhaps a table and verbatim text."""

    text: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    body: str = ""

    def __str__(self) -> str:
        table = [" | ".join(row) for row in (self.columns, *self.rows)] if self.rows else []
        return "\n".join(part for part in (self.text, *table, self.body.rstrip("\n")) if part)


@dataclass(frozen=True)
class Call:
    """A request to run a tool."""

    id: str
    tool: str
    args: Mapping[str, Any]
    problem: str = ""
    """Why the arguments could not be read. Such a call is never run."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Fields that the provider wants back with the call, such as a thought signature."""


@dataclass(frozen=True)
class Message:
    """The user speaks, and a turn begins."""

    serialized_name: ClassVar[str] = "Message"

    text: str
    workspace: str
    attachments: Mapping[str, str] = field(default_factory=dict)
    notes: str = ""
    """What the model was told with it, such as the time."""
    prompts: str = ""
    """The version of the prompts."""
    direct: bool = False
    """The turn is one call that no model asked for or will answer."""
    now: str = ""
    """The user's clock, which `AGENTKIT_NOW` may have fixed, and its zone in brackets."""


@dataclass(frozen=True)
class Reply:
    """One step: an answer, or calls to run."""

    serialized_name: ClassVar[str] = "Reply"

    text: str = ""
    calls: Sequence[Call] = ()
    reasoning: str = ""
    model: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Fields that this model wants back with the reply."""
    rendered: bool = False
    """Code words the answer from the calls' views, not a model."""


@dataclass(frozen=True)
class Usage:
    """One request to a model."""

    serialized_name: ClassVar[str] = "Usage"

    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    seconds: float = 0
    tools: Sequence[str] = ()
    """The tools that it asked for, or the tool that made the request."""
    estimated: bool = False
    """The endpoint gave no counts."""


@dataclass(frozen=True)
class Change:
    """A change as it was previewed. These arguments are what runs."""

    serialized_name: ClassVar[str] = "Change"

    id: str
    tool: str
    args: Mapping[str, Any]
    asked: Mapping[str, Any]
    """The arguments before they were resolved."""
    preview: str
    workspace: str
    diff: str = ""
    state: Any = None
    consent: Consent = "yes"
    atomic: bool = False
    undoable: bool = False


@dataclass(frozen=True)
class Approval:
    serialized_name: ClassVar[str] = "Approval"

    id: str
    approved: bool
    reason: str = ""


@dataclass(frozen=True)
class Permission:
    """A tool may, or may no longer, make changes in this conversation without asking."""

    serialized_name: ClassVar[str] = "Permission"

    tool: str
    granted: bool


@dataclass(frozen=True)
class Started:
    """A change outside the database is about to run. With no outcome after it, it may have."""

    serialized_name: ClassVar[str] = "Started"

    id: str


@dataclass(frozen=True)
class Outcome:
    serialized_name: ClassVar[str] = "Outcome"

    id: str
    tool: str
    args: Mapping[str, Any]
    status: CallStatus
    result: Any = None
    message: str = ""
    view: View | None = None
    seconds: float = 0
    repeat: bool = False
    """Nothing ran: this is the outcome of an identical, earlier change."""

    def summary(self) -> dict[str, Any]:
        """The call as `--json` prints it."""
        entry = {"tool": self.tool, "args": self.args, "result": self.result, "status": self.status}
        return entry | ({"message": self.message} if self.message else {})


@dataclass(frozen=True)
class Undone:
    serialized_name: ClassVar[str] = "Undone"

    id: str
    undone: bool
    message: str


@dataclass(frozen=True)
class Summary:
    """Stands in for the turns before `before` when the model is reminded of them."""

    serialized_name: ClassVar[str] = "Summary"

    text: str
    before: int
    ids: Mapping[str, str] = field(default_factory=dict)
    """The ids that are still in play, each with the last that was heard of it."""


@dataclass(frozen=True)
class Recalled:
    """What long-term memory added to the turn's message."""

    serialized_name: ClassVar[str] = "Recalled"

    facts: Mapping[str, str]
    """By id."""
    examples: Sequence[Mapping[str, Any]]
    notes: str
    """Both, as the model reads them: a fact is a line that starts with a dash and its id."""

    def without(self, ids: Collection[str]) -> Recalled:
        starts = tuple(f"- {id} " for id in ids)
        notes = "\n".join(line for line in self.notes.split("\n") if not line.startswith(starts))
        return Recalled({k: v for k, v in self.facts.items() if k not in ids}, self.examples, notes)


@dataclass(frozen=True)
class Handoff:
    """A task goes to a sub-agent, or its report comes back."""

    serialized_name: ClassVar[str] = "Handoff"

    sender: str
    recipient: str
    text: str


@dataclass(frozen=True)
class Ended:
    serialized_name: ClassVar[str] = "Ended"

    status: TurnStatus
    message: str = ""
    """Why the turn stopped, if it did not end with an answer."""


@dataclass(frozen=True)
class Signal:
    """Something to show as it happens. It is not stored."""

    serialized_name: ClassVar[str] = "Signal"

    kind: Literal[
        "text", "reasoning", "restart", "running", "progress", "notice", "model", "checklist"
    ]
    text: str = ""
    id: str = ""
    done: float = 0
    total: float = 0


Event = (
    Message
    | Reply
    | Usage
    | Change
    | Approval
    | Permission
    | Started
    | Outcome
    | Undone
    | Summary
    | Recalled
    | Handoff
    | Ended
)
_KINDS = {kind.serialized_name: kind for kind in get_args(Event)}


@dataclass(frozen=True)
class Entry:
    """An event, and its place in the journal."""

    event: Event
    conversation: str
    sequence: int
    turn: int
    at: datetime
    parent: str | None = None

    @property
    def trace(self) -> str:
        """The id that a turn has in traces and logs."""
        return f"{self.conversation[:8]}-{self.turn}"


def encode(event: Event | Signal) -> str:
    return json.dumps(event, default=vars, ensure_ascii=False, separators=(",", ":"))


def decode(kind: str, data: str) -> Event:
    fields = json.loads(data)
    if "calls" in fields:
        fields["calls"] = [Call(**call) for call in fields["calls"]]
    if fields.get("view"):
        fields["view"] = View(**fields["view"])
    event: Event = _KINDS[kind](**fields)
    return event

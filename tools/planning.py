"""Tools for multi-step requests: a progress checklist and delegation to sub-agents."""

from typing import Annotated, Any, TypedDict

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

from agentkit import AgentkitError, View, context, tool
from agentkit.store.events import EphemeralEvent
from agentkit.text.sanitize import format_single_line

MAX_STEPS = 30
MAX_TASKS = 12


class Checklist(TypedDict):
    text: str
    open: list[str]


def _show_checklist(result: Checklist) -> View:
    open_steps = result["open"]
    text = (
        f"{len(open_steps)} to go. Next: {open_steps[0]}" if open_steps else "Every step is done."
    )
    return View(text, body=result["text"])


@tool(
    delegable=False,
    effect="read",
    stepwise=True,
    show=_show_checklist,
    examples={
        "Plan it: book a room, write the agenda": {"steps": ["book a room", "write the agenda"]},
        "Of draft and send, 1 is done": {"steps": ["draft", "send"], "done": [1]},
    },
)
async def checklist(steps: list[str], done: list[int] | None = None) -> Checklist:
    """Show the user your plan for a request of 4+ steps. Send it again as steps end.

    Args:
        done: Numbers of the finished steps, from 1.
    """
    if not 0 < len(steps) <= MAX_STEPS:
        raise AgentkitError(f"steps must have 1 to {MAX_STEPS} items, got {len(steps)}.")
    steps_by_number = {
        number: format_single_line(step, 200) for number, step in enumerate(steps, 1)
    }
    finished_numbers = set(done or ())
    if invalid_numbers := finished_numbers - steps_by_number.keys():
        raise AgentkitError(
            f"There is no step {min(invalid_numbers)}: values in done must be from 1 to"
            f" {len(steps)}."
        )
    text = "\n".join(
        f"[{'x' if number in finished_numbers else ' '}] {step}"
        for number, step in steps_by_number.items()
    )
    if turn := context().turn:
        turn.emit_ephemeral_event(EphemeralEvent("checklist", text))
    return {
        "text": text,
        "open": [
            step for number, step in steps_by_number.items() if number not in finished_numbers
        ],
    }


class Task(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    agent: str = "general"
    task: str


# Inlined because some providers reject a schema that contains `$ref`.
_STRING_SCHEMA = {"type": "string"}
_TASK_SCHEMA = {
    "type": "object",
    "properties": {"agent": _STRING_SCHEMA, "task": _STRING_SCHEMA},
    "required": ["task"],
}
TaskArgument = Annotated[
    Task,
    BeforeValidator(lambda value: {"task": value} if isinstance(value, str) else value),
    WithJsonSchema(_TASK_SCHEMA),
]


def _show_reports(result: dict[str, Any]) -> View:
    reports = result["results"]
    finished_count = sum(report["status"] == "done" for report in reports)
    report_texts = (
        f"{report['agent']} ({report['status']}): {report['output']}" for report in reports
    )
    return View(f"{finished_count} of {len(reports)} tasks done.", body="\n\n".join(report_texts))


# The effect is "read" because each sub-agent change is previewed and approved separately. The turn
# timeout bounds the call; unlike a tool timeout, it excludes time spent waiting for approval.


@tool(
    delegable=False,
    effect="read",
    stepwise=True,
    ordered=True,
    timeout=float("inf"),
    show=_show_reports,
    examples={
        "Have ops check api": {"tasks": [{"agent": "ops", "task": "check api"}]},
        "Get rooms to book B202 at 3pm and files to summarise notes/": {
            "tasks": [
                {"agent": "rooms", "task": "book B202 at 3pm"},
                {"agent": "files", "task": "summarise notes/"},
            ]
        },
    },
)
async def delegate(tasks: list[TaskArgument]) -> dict[str, Any]:
    """Run independent, multi-step tasks in parallel sub-agents. Each sees only its task's text."""
    if not 0 < len(tasks) <= MAX_TASKS or not all(task.task.strip() for task in tasks):
        raise AgentkitError(f"tasks must have 1 to {MAX_TASKS} items, each with a non-empty task.")
    return {"results": await context().delegate_tasks([(task.agent, task.task) for task in tasks])}

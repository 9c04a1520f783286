"""Fake model, approver and tools for replaying a script."""

from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from types import MappingProxyType
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from agentkit.agent.result import format_call_result
from agentkit.errors import AgentkitError
from agentkit.store.events import ChangePreviewEvent, EphemeralEvent, JournalEntry, ToolResultEvent
from agentkit.testing.matching import AliasMap
from agentkit.testing.script import UNSET, ScriptedCall, ScriptTurn, iter_calls
from agentkit.testing.yaml_documents import YamlMapping, to_plain_value
from agentkit.toolkit.contexts import Context, context
from agentkit.toolkit.tools import Tool

UNUSED_STEP_MESSAGE = "Unused model step: the turn made no model request for it."
_call_id_counter = count(1)


def is_stubbed(tool: Tool, live_tools: Collection[str] = ()) -> bool:
    """Return whether `tool` is stubbed: it has external effects and is not in `live_tools`."""
    return tool.is_external and tool.name not in live_tools


def can_run_live(tool: Tool) -> bool:
    """Return whether a script may list `tool` under `live:`.

    A built-in external read contacts a public service, which a script cannot redirect.
    """
    return not (tool.builtin and tool.is_external and tool.effect == "read")


def create_stub_tool(name: str, spec: YamlMapping) -> Tool:
    """Create a placeholder from `spec` for a tool unavailable in replay, such as an MCP tool."""

    def raise_stub_error(**_: Any) -> Any:
        raise AgentkitError(f"{name} is a stub. Give its result as `returns:`.")

    return Tool(
        name=name,
        description=spec.get_typed("description", str, name),
        args_schema=to_plain_value(spec.get_mapping("schema")) or {"additionalProperties": True},
        effect="read" if spec.get("effect") == "read" else "change",
        func=raise_stub_error,
    )


class _AttributeDict(dict[str, Any]):
    """Dictionary with attribute access, substituting for a tool's dataclass result."""

    _args: Mapping[str, Any] = MappingProxyType({})

    def __getattr__(self, name: str) -> Any:
        for mapping in (self, self._args):
            if name in mapping:
                return mapping[name]
        raise AttributeError(name)


def wrap_stub_result(result: Any, args: Mapping[str, Any]) -> Any:
    """Wrap the dictionaries in `result` so that the tool's `show` function can format them.

    A missing attribute falls back to `args`, so scripts need not repeat arguments in results. If
    `show` still raises for a missing attribute, the tool runner prints the keys and values.
    """
    if type(result) is list:
        return [wrap_stub_result(item, {}) for item in result]
    if type(result) is not dict:
        return result
    fields = _AttributeDict({key: wrap_stub_result(item, {}) for key, item in result.items()})
    fields._args = args
    return fields


class TurnFakes:
    """Fake model, approver, event listener and tool stubs for one turn."""

    def __init__(self, turn: ScriptTurn, ctx: Context, aliases: AliasMap) -> None:
        self.turn, self._ctx, self._aliases = turn, ctx, aliases
        self.changes: dict[str, ChangePreviewEvent] = {}
        self.tool_results: dict[str, ToolResultEvent] = {}
        self.scripted_calls: dict[str, ScriptedCall] = {}
        self.stubbed_tools: set[str] = set()
        self._step_queues = {("", ""): deque(turn.model or ())}
        self._missing_replies: list[tuple[int, str]] = []
        self._call_counts: Counter[str] = Counter()
        self._result_counts: Counter[str] = Counter()

    def find_step_mismatches(self) -> list[tuple[int, str]]:
        """Return (line number, message) for each missing or unused model step."""
        unused_step_lines = (steps[0].line for steps in self._step_queues.values() if steps)
        return [
            *self._missing_replies,
            *((line, UNUSED_STEP_MESSAGE) for line in unused_step_lines),
        ]

    def generate_reply(self, messages: list[BaseMessage]) -> AIMessage:
        """Return the next scripted reply for the main agent, a sub-agent or a tool's request."""
        ctx = context(default=self._ctx)
        parent_call_id = ctx.call_id if ctx.tool_name else ""
        if not (parent_call_id or isinstance(messages[0], SystemMessage)):
            return AIMessage("A replay keeps no summary of the earlier turns.")
        parts = next(
            filter(None, (message.additional_kwargs.get("parts") for message in messages)), None
        )
        task = parts.text if parent_call_id and parts else ""
        if not (steps := self._step_queues.get((parent_call_id, task))):
            if isinstance(messages[-1], ToolMessage):
                return AIMessage(self._build_default_answer(messages))
            reply_location = (
                f"`tasks:` under the call, for {task!r}" if task else "`model:` under the call"
            )
            error_message = (
                f"{ctx.tool_name} made a model request. Add the reply in {reply_location}."
            )
            self._missing_replies.append((self.scripted_calls[parent_call_id].line, error_message))
            raise AgentkitError("The script has no reply.")
        step, calls = steps.popleft(), []
        for scripted_call in step.calls:
            id = f"call_{next(_call_id_counter)}"
            self.scripted_calls[id] = scripted_call
            for subagent_task, nested_steps in {
                "": scripted_call.model,
                **scripted_call.tasks,
            }.items():
                self._step_queues[id, self._aliases.to_runtime(subagent_task)] = deque(nested_steps)
            calls.append(
                {
                    "id": id,
                    "name": scripted_call.tool,
                    "args": self._aliases.to_runtime(scripted_call.args),
                }
            )
        return AIMessage(self._aliases.to_runtime(step.say), tool_calls=calls)

    def _build_default_answer(self, messages: list[BaseMessage]) -> str:
        """Return the last step's formatted tool results, as the answer of a turn without `say`."""
        last_reply = next(
            message for message in reversed(messages) if isinstance(message, AIMessage)
        )
        call_ids = (str(call["id"]) for call in last_reply.tool_calls)
        return (
            "\n\n".join(format_call_result(self.tool_results[id]) for id in call_ids).strip()
            or "Done."
        )

    def approve_change(self, change: ChangePreviewEvent) -> bool:
        decisions = self.turn.approve
        if isinstance(decisions, Sequence):
            change_index = list(self.changes).index(change.id)
            return change_index < len(decisions) and decisions[change_index]
        return bool(decisions)

    def handle_event(self, entry: JournalEntry | EphemeralEvent) -> None:
        event = entry.event if isinstance(entry, JournalEntry) else None
        if isinstance(event, ChangePreviewEvent):
            self.changes[event.id] = event
        elif isinstance(event, ToolResultEvent):
            self.tool_results[event.id] = event
            self._aliases.mark_seen(event.args)
            if event.status == "ok":
                # Bind ids immediately, because the next model step may reference them.
                expected_results = self._get_expected_results(event.tool)
                if (result_index := self._result_counts[event.tool]) < len(expected_results):
                    self._aliases.bind_new_ids(expected_results[result_index], event.result)
                self._result_counts[event.tool] += 1
                self._aliases.mark_seen(event.result)

    def _get_expected_results(self, tool_name: str) -> list[Any]:
        return [
            expected_call.result
            for expected_call in self.turn.expected_calls
            if (expected_call.tool, expected_call.status) == (tool_name, "ok")
        ]

    def patch_tool(self, tool: Tool, is_always_stubbed: bool) -> Tool:
        """Return `tool`, or a copy that returns this turn's stub results if any apply."""
        scripted_calls = [
            scripted_call
            for scripted_call in iter_calls(self.turn.model)
            if scripted_call.tool == tool.name
        ]
        turn_stub = self.turn.stub_results.get(tool.name)
        if not (is_always_stubbed or turn_stub or any(map(_has_stub_result, scripted_calls))):
            return tool

        def get_stub_result(args: Mapping[str, Any]) -> Any:
            call_index = self._call_counts[tool.name]
            self._call_counts[tool.name] += 1
            # In an eval, call ids are not scripted, so stub results are assigned in call order.
            scripted_call = self.scripted_calls.get(context().call_id) or next(
                iter(scripted_calls[call_index:]), None
            )
            scripted_call = (
                scripted_call if scripted_call and _has_stub_result(scripted_call) else turn_stub
            )
            if not (scripted_call or is_always_stubbed):
                return UNSET
            self.stubbed_tools.add(tool.name)
            if scripted_call and scripted_call.fails is not None:
                raise AgentkitError(scripted_call.fails)
            result = (
                scripted_call.returns
                if scripted_call
                else next(iter(self._get_expected_results(tool.name)[call_index:]), UNSET)
            )
            placeholder_message = f"{tool.name} was not run, and the script has no result for it."
            return (
                placeholder_message
                if result is UNSET
                else wrap_stub_result(self._aliases.to_runtime(result), args)
            )

        def run_tool(**args: Any) -> Any:
            result = get_stub_result(args)
            return tool.func(**args) if result is UNSET else result  # type: ignore[misc]

        async def run_tool_async(**args: Any) -> Any:
            result = get_stub_result(args)
            return await tool.coroutine(**args) if result is UNSET else result  # type: ignore[misc]

        # Compute the schema on the original, so that it is cached across per-turn copies.
        overrides: dict[str, Any] = {"parameters": tool.parameters}
        overrides |= {
            "func": tool.func and run_tool,
            "coroutine": tool.coroutine and run_tool_async,
        }
        # Disable previews: they read external state, which stubbed changes have not modified.
        stub_calls = [turn_stub] if turn_stub else scripted_calls
        never_runs = is_always_stubbed or all(
            scripted_call.returns is not UNSET for scripted_call in stub_calls
        )
        return tool.model_copy(
            update=overrides | ({"preview": None, "undo": None} if never_runs else {})
        )


def _has_stub_result(scripted_call: ScriptedCall) -> bool:
    return scripted_call.returns is not UNSET or scripted_call.fails is not None

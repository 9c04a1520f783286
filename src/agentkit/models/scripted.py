"""Fake chat model that returns scripted replies, for tests and replays."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from agentkit.errors import AgentkitError


def call(tool: str, /, **args: Any) -> ToolCall:
    """Return a scripted step that calls `tool` with `args`."""
    return ToolCall(name=tool, args=args, id=None)


class ScriptedModel(BaseChatModel):
    """Chat model that consumes one step per request and raises when the steps are exhausted.

    A step is an answer (text), a `call(...)`, a list of calls, an `AIMessage`, an exception to
    raise, or a function of the request's messages that returns one of these.
    """

    steps: list[Any] = Field(default_factory=list)
    default: Callable[[list[BaseMessage]], Any] | None = None
    """Callback that supplies the step when `steps` is empty."""
    requests: list[list[BaseMessage]] = Field(default_factory=list)
    model_name: str = "scripted"

    def __init__(self, *steps: Any, **fields: Any) -> None:
        fields.setdefault("steps", list(steps))
        super().__init__(**fields)

    def add_steps(self, *steps: Any) -> None:
        self.steps += steps

    def assert_finished(self) -> None:
        if self.steps:
            raise AssertionError(f"The model was never asked for these steps: {self.steps}")

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> ScriptedModel:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        self.requests.append(messages)
        step = self.steps.pop(0) if self.steps else self.default
        step = step(messages) if callable(step) else step
        if step is None:
            raise AgentkitError("The scripted model was asked for more steps than it has.")
        if isinstance(step, Exception):
            raise step
        if isinstance(step, str):
            step = AIMessage(step)
        elif not isinstance(step, AIMessage):
            requested_calls = step if isinstance(step, list) else [step]
            calls = [
                tool_call | {"id": tool_call["id"] or f"call_{secrets.token_hex(6)}"}
                for tool_call in requested_calls
            ]
            step = AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=step)])

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        return self._generate(messages)

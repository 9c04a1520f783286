"""The `Model` record and the exceptions raised by model requests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from agentkit.errors import AgentkitError, TransientError
from agentkit.settings import Settings
from agentkit.store.events import EphemeralEvent
from agentkit.toolkit.tools import Tool

DEFAULT_CONTEXT_WINDOW = 128_000
LOCAL_PREFIX = "local:"
Notify = Callable[[EphemeralEvent], None]


class ModelUnavailableError(TransientError):
    """The endpoint is overloaded or unreachable, or its response was incomplete."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ContextLengthError(AgentkitError):
    """The request exceeds the model's context window."""


class CachePrimer(Protocol):
    def __call__(self, messages: Sequence[BaseMessage], tools: Sequence[Any] = ()) -> None:
        """Load the prefix `messages` into the server's prompt cache, unless it is already there."""


@dataclass(frozen=True)
class Model:
    name: str
    chat_model: BaseChatModel
    context_window: int = DEFAULT_CONTEXT_WINDOW
    prime_cache: CachePrimer | None = None
    close: Callable[[], None] = lambda: None
    uses_native_tools: bool = True
    """Whether the model uses the API's tool calls instead of constrained calling."""

    def prepare_tools(self, tools: Sequence[Tool]) -> list[Any]:
        if self.uses_native_tools:
            return [tool.definition for tool in tools]
        return [tool for tool in tools if not tool.stepwise]


def select_calling_format(model: Model, settings: Settings, *, prefers_native: bool) -> Model:
    """Return `model` with the format that `tool_calling` names, or for "auto" its preferred one."""
    uses_native_tools = (
        prefers_native if settings.tool_calling == "auto" else settings.tool_calling == "native"
    )
    return replace(model, uses_native_tools=uses_native_tools)

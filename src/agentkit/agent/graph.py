"""LangChain's `create_agent` graph, with middleware that delegates each step to an `AgentLoop`.

The graph has no checkpointer and its state holds only call ids. Every request is built from the
journal, so a killed turn resumes through the same code path as an uninterrupted one.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import Any, cast

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from agentkit.agent.loop import AgentLoop
from agentkit.models.tracing import configure_tracing


class JournalMiddleware(AgentMiddleware[Any, Any]):
    """Middleware that routes model calls and tool calls through the journal-backed `AgentLoop`."""

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> AIMessage:
        async def call_model(
            chat_model: BaseChatModel, messages: Sequence[BaseMessage], tools: list[Any]
        ) -> Any:
            model_request = request.override(
                model=chat_model, messages=cast(Any, messages), tools=tools
            )
            return (await handler(model_request)).result[0]

        calls = await _get_agent_loop(request).run_iteration(call_model)
        return AIMessage(
            "", tool_calls=[{"id": call.id, "name": call.tool, "args": {}} for call in calls]
        )

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Any) -> ToolMessage:
        call_id, batch = str(request.tool_call["id"]), _get_agent_loop(request).batch
        if batch:
            await batch.run_call(call_id)
        return ToolMessage("", tool_call_id=call_id)


def _get_agent_loop(request: Any) -> AgentLoop:
    return cast(AgentLoop, request.runtime.context)


@cache
def get_graph() -> Any:
    """Return the shared graph. Each `AgentLoop` supplies the model and tools per request."""
    return create_agent(cast(BaseChatModel, None), tools=[], middleware=[JournalMiddleware()])


async def run_graph(agent_loop: AgentLoop) -> None:
    """Invoke the graph with `agent_loop` until the turn ends."""
    config = {
        "callbacks": [agent_loop.stream_handler],
        "recursion_limit": 2 * agent_loop.max_iterations + 10,
    }
    with configure_tracing(agent_loop.runner.ctx.settings):
        await get_graph().ainvoke({"messages": []}, config, context=agent_loop)

"""LangChain chat model that exposes constrained calling as standard tool calls."""

import json
import secrets
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from agentkit.memory.messages import PLAN_KEY
from agentkit.models.local.answers import quotes_result
from agentkit.models.local.client import CompletionClient
from agentkit.models.local.step import ModelStep
from agentkit.models.local.transcript import parse_exchanges
from agentkit.models.replies import VERBATIM_KEY


class ConstrainedChatModel(BaseChatModel):
    """Chat model that runs one `ModelStep` per call and sums the usage of its requests."""

    inner_model: BaseChatModel
    """A model on a llama.cpp server, which accepts `grammar`."""
    ctx: Any
    tools: Sequence[Any] = ()
    streaming: bool = True

    @property
    def _llm_type(self) -> str:
        return "constrained"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> ConstrainedChatModel:
        return self.model_copy(update={"tools": tools})

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        raise NotImplementedError("Constrained calling is async only.")

    async def _astream(
        self, messages: list[BaseMessage], *_: Any, **__: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        # Disable callbacks, or the turn would stream the inner model's tokens as its answer.
        if not self.tools:
            async for chunk in self.inner_model.astream(messages, {"callbacks": []}):
                yield ChatGenerationChunk(message=chunk)
            return
        client = CompletionClient(self.inner_model, self.ctx.prompts)
        step = ModelStep(client, self.ctx, self.tools, parse_exchanges(messages, self.tools))
        decision = await step.decide_reply()
        plan = {
            "intent": asdict(step.exchange.intent),
            "text": step.exchange.plan,
            "translation": step.exchange.translation,
        }
        chunk = AIMessageChunk(
            content=decision if isinstance(decision, str) else "",
            additional_kwargs={} if step.exchange.steps else {PLAN_KEY: plan},
            usage_metadata=client.usage,
        )
        if isinstance(decision, str):
            chunk.additional_kwargs[VERBATIM_KEY] = quotes_result(decision, step.exchange)
        else:
            call_id, args = f"call_{secrets.token_hex(6)}", json.dumps(decision.args)
            chunk.tool_call_chunks = [
                {"name": decision.tool, "args": args, "id": call_id, "index": 0}
            ]
        yield ChatGenerationChunk(message=chunk)

"""Dispatch between native tool calls and the constrained calling format of `models.local`."""

import json
from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage

from agentkit.models.local.prefix import build_intent_prefix, build_main_prefix
from agentkit.models.model import Model
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.prompts import PromptLibrary
from agentkit.toolkit.threads import run_in_daemon_thread
from agentkit.toolkit.tools import Tool


def build_caller(model: Model, ctx: Context) -> BaseChatModel:
    """Return the chat model to bind `model.prepare_tools(tools)` to."""
    if model.uses_native_tools:
        return model.chat_model
    from agentkit.models.local.chat import ConstrainedChatModel

    return ConstrainedChatModel(inner_model=model.chat_model, ctx=ctx, streaming=True)


def build_prefix_text(
    model: Model, system_prompt: str, prompts: PromptLibrary, tools: Sequence[Tool]
) -> str:
    """Return the text that starts every request to `model`, for an estimate of its size."""
    request_tools = model.prepare_tools(tools)
    if model.uses_native_tools or not request_tools:
        return system_prompt + json.dumps(request_tools)
    return "\n".join(message.text for message in build_main_prefix(prompts, request_tools))


async def prime_prompt_cache(
    model: Model, system_prompt: str, prompts: PromptLibrary, tools: Sequence[Tool]
) -> None:
    """Load the fixed prompt prefixes into the server's cache, if `model` supports it."""
    if not (prime_cache := model.prime_cache):
        return
    request_tools = model.prepare_tools(tools)
    if model.uses_native_tools or not request_tools:
        await run_in_daemon_thread(
            lambda: prime_cache([SystemMessage(system_prompt)], request_tools)
        )
    else:
        await run_in_daemon_thread(lambda: prime_cache(build_main_prefix(prompts, request_tools)))
        await run_in_daemon_thread(lambda: prime_cache(build_intent_prefix(prompts)))

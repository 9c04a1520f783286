"""Allocation of a model's context window between the prompt prefix and the conversation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from agentkit.memory.buffer import BufferMemory
from agentkit.models.calling_format import build_prefix_text
from agentkit.models.model import Model
from agentkit.text.sanitize import estimate_tokens
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.pagination import compute_page_size
from agentkit.toolkit.prompts import PromptLibrary
from agentkit.toolkit.tools import Tool


@dataclass(frozen=True)
class ContextUsage:
    """Context window usage, in estimated tokens."""

    model: Model
    prefix_tokens: int
    """Token count of the system prompt and the tool definitions."""
    summary: str
    turn_token_counts: Sequence[int]
    """Token count of each uncompacted turn."""


def compute_token_budget(
    model: Model, system_prompt: str, prompts: PromptLibrary, tools: Sequence[Tool]
) -> tuple[int, int]:
    """Return the token count of the prompt prefix and the token budget for the conversation."""
    prefix_tokens = estimate_tokens(build_prefix_text(model, system_prompt, prompts, tools))
    # The estimate is about 25% too high for prose and schemas, which reserves output tokens.
    return prefix_tokens, max(model.context_window - prefix_tokens, model.context_window // 4)


def compute_context_usage(
    ctx: Context, model: Model, system_prompt: str, tools: Sequence[Tool], memory: BufferMemory
) -> ContextUsage:
    prefix_tokens, token_budget = compute_token_budget(model, system_prompt, ctx.prompts, tools)
    if memory.name:
        memory.sync_from_journal(ctx, math.inf)
    return ContextUsage(
        model,
        prefix_tokens,
        memory.build_preamble(token_budget),
        memory.list_turn_token_counts(compute_page_size(model.context_window)),
    )

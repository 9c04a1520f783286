"""Client for the generation and classification requests of constrained calling."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.messages.ai import UsageMetadata, add_usage

from agentkit.models.local.intent import CHANGE, INTENT_GRAMMAR, Intent
from agentkit.models.local.prefix import build_intent_prefix
from agentkit.toolkit.prompts import PromptLibrary


@dataclass
class CompletionClient:
    chat_model: BaseChatModel
    prompts: PromptLibrary
    usage: UsageMetadata | None = None
    """The sum over all requests so far."""

    async def generate_text(self, messages: Sequence[BaseMessage], grammar: str = "") -> str:
        return (await self._send_request(messages, grammar)).text.strip()

    async def translate_text(self, text: str, language: str) -> str:
        request = self.prompts.render_template("small/translate", language=language, text=text)
        return await self.generate_text([HumanMessage(request)])

    async def classify_intent(self, query: str) -> Intent:
        """Return the intent of `query`, which `format_intent_query` built."""
        return Intent(*await self.classify_text(query, INTENT_GRAMMAR, CHANGE))

    async def classify_text(self, query: str, grammar: str, target: str) -> tuple[str, float]:
        """Return the classifier's label for `query`, and the probability that it is `target`."""
        messages = [*build_intent_prefix(self.prompts), HumanMessage(query)]
        reply = await self._send_request(messages, grammar, logprobs=True, top_logprobs=8)
        label = reply.text.strip()
        if not (tokens := (reply.response_metadata.get("logprobs") or {}).get("content")):
            return label, float(label.startswith(target))
        # Tokens that the grammar forbids have probabilities too, and do not count.
        probabilities = {
            token: math.exp(candidate["logprob"])
            for candidate in tokens[0]["top_logprobs"]
            if (token := candidate["token"]) and f'"{token}' in grammar
        }
        target_probability = sum(
            probability for token, probability in probabilities.items() if target.startswith(token)
        )
        return label, round(target_probability / (sum(probabilities.values()) or 1), 3)

    async def _send_request(
        self, messages: Sequence[BaseMessage], grammar: str, **options: Any
    ) -> AIMessage:
        if grammar:
            options["extra_body"] = {"grammar": grammar}
        # Disable callbacks, or the turn would stream these tokens as its answer.
        reply = await self.chat_model.ainvoke(messages, {"callbacks": []}, temperature=0, **options)
        if reply.usage_metadata:
            self.usage = add_usage(self.usage, reply.usage_metadata)
        return reply

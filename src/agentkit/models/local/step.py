"""One step of constrained calling: reply generation, validation and retries."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, HumanMessage

from agentkit.models.local.answers import describe_last_result
from agentkit.models.local.client import CompletionClient
from agentkit.models.local.grammar import build_grammar
from agentkit.models.local.intent import (
    INFO,
    MAX_MESSAGE_CHARACTERS,
    Intent,
    format_intent_query,
)
from agentkit.models.local.notation import ASK, CANNOT, DONE, PLAN, SAY, SHOW
from agentkit.models.local.prefix import build_main_prefix
from agentkit.models.local.review import REPLAN, ReplyReviewer
from agentkit.models.local.transcript import Exchange, collect_evidence, render_exchanges
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.guidance import ProposedCall, ReplyRejection
from agentkit.toolkit.tools import Tool

MAX_ATTEMPTS = 4
MAX_FAILED_CALLS = 3
MAX_READS = 5


@dataclass
class ModelStep:
    client: CompletionClient
    ctx: Context
    tools: Sequence[Tool]
    exchanges: Sequence[Exchange]

    @property
    def exchange(self) -> Exchange:
        return self.exchanges[-1]

    async def decide_reply(self) -> ProposedCall | str:
        """Return the next call, or the answer that ends the turn.

        A turn's first step also sets the last exchange's `intent`, `translation` and `plan`.
        """
        exchange = self.exchange
        if not exchange.steps:
            exchange.intent = await self._classify_message()
            if exchange.intent.language:
                message_text = exchange.message.text[:MAX_MESSAGE_CHARACTERS]
                exchange.translation = await self.client.translate_text(message_text, "English")
        evidence = collect_evidence(self.exchanges)
        reviewer = ReplyReviewer(self.client, self.ctx, self.tools, exchange, evidence)
        if self._is_stopped():
            return await reviewer.report_outcomes()
        if self._is_first_miss() and (answer := await reviewer.try_answer_from_excerpts()):
            return answer
        messages = build_main_prefix(self.ctx.prompts, self.tools)
        messages += render_exchanges(
            self.exchanges, self.ctx.prompts.render_template("small/opening")
        )
        tools = [tool for tool in self.tools if self._may_call(tool)]
        keywords = self._list_keywords() if tools else {SAY}
        # Forced into a call without a plan, a model completes "cannot" to "cancel_booking".
        with_plan = not (keywords and describe_last_result(exchange))
        grammar = build_grammar(tools, keywords, with_plan=with_plan)
        for _ in range(MAX_ATTEMPTS):
            text = reply = await self.client.generate_text(messages, grammar)
            if text.startswith(PLAN):
                plan, _, reply = text.partition("\n")
                exchange.plan = exchange.plan if exchange.steps else plan
            decision = await reviewer.review_reply(reply)
            if not isinstance(decision, ReplyRejection):
                return decision
            if decision.text != REPLAN:
                messages += [AIMessage(text), HumanMessage(f"Error: {decision.text}")]
            tools = [tool for tool in tools if tool.name not in decision.excluded_tools]
            if decision.requires_call and tools:
                grammar = build_grammar(tools, (), with_plan=True)
            elif decision.allows_question:
                grammar = build_grammar(tools, keywords | {ASK, CANNOT})
            else:
                grammar = build_grammar(tools, keywords - {ASK} | {CANNOT}, with_plan=True)
        return await reviewer.report_outcomes()

    async def _classify_message(self) -> Intent:
        query = format_intent_query(self.exchange.message.text)
        # Only a correction or an answer needs the previous turn, which confuses other labels.
        previous_exchange = self.exchange.previous
        if previous_exchange and (
            previous_exchange.changes or previous_exchange.is_answered_with_question
        ):
            earlier_texts = previous_exchange.message.text, previous_exchange.answer
            query = format_intent_query(self.exchange.message.text, *earlier_texts)
        return await self.client.classify_intent(query)

    def _is_stopped(self) -> bool:
        """Return whether the last change was declined with no reason, or has an unknown outcome."""
        if not self.exchange.steps:
            return False
        outcome = self.exchange.steps[-1].outcome
        is_denied = outcome.status == "denied" and " Reason: " not in outcome.message
        return is_denied or outcome.status == "unknown"

    def _is_first_miss(self) -> bool:
        """Return whether the last call is the turn's first read with an error or empty result."""
        steps = self.exchange.steps
        unsuccessful_steps = [
            step for step in steps if step.outcome.status != "ok" or step.is_empty
        ]
        return (
            bool(unsuccessful_steps)
            and unsuccessful_steps == steps[-1:]
            and not unsuccessful_steps[0].is_change
        )

    def _may_call(self, tool: Tool) -> bool:
        intent, steps = self.exchange.intent, self.exchange.steps
        if sum(step.outcome.status != "ok" for step in steps) >= MAX_FAILED_CALLS:
            return False
        if self.exchange.is_remark:
            return False
        if tool.effect == "read":
            return sum(not step.is_change for step in steps) < MAX_READS
        # A plain `@tool` counts as a change, even if it only looks something up.
        may_be_lookup = not (tool.builtin or tool.preview or tool.undo)
        return intent.change_policy != "forbidden" or (may_be_lookup and INFO in intent.parts)

    def _list_keywords(self) -> set[str]:
        """Return the reply keywords allowed in a step's first attempt."""
        exchange, intent = self.exchange, self.exchange.intent
        failures = [step for step in exchange.steps if step.outcome.status != "ok"]
        if any(change.status == "ok" for change in exchange.changes):
            return {ASK, DONE, SAY}
        if self._is_first_miss():
            return set()
        if describe_last_result(exchange) and not intent.is_only_change:
            return {CANNOT, SAY} if intent.language else {CANNOT, SAY, SHOW}
        if intent.change_policy == "required":
            # A text reply applies no change, and allowing a question causes confirmation prompts.
            return {ASK, CANNOT} if failures else {CANNOT}
        return {ASK, CANNOT, SAY}

"""Validation of a small model's reply against the conversation and the journal."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agentkit.errors import AgentkitError
from agentkit.models.local.answers import (
    add_translation,
    describe_changes,
    describe_last_result,
    match_language,
    remove_claims,
)
from agentkit.models.local.client import CompletionClient
from agentkit.models.local.fallbacks import answer_from_excerpts, rewrite_text
from agentkit.models.local.grounding import (
    drop_ungrounded_arguments,
    find_ungrounded_argument,
    find_ungrounded_number,
    is_unrelated_call,
)
from agentkit.models.local.intent import (
    CHANGE,
    format_intent_query,
)
from agentkit.models.local.notation import ASK, CANNOT, DONE, SAY, SHOW, format_call, parse_call
from agentkit.models.local.transcript import Exchange
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.guidance import ConversationEvidence, ProposedCall, ReplyRejection
from agentkit.toolkit.tools import Tool

REPLAN = ""
"""Rejection without a message. The model generates a plan and then a new reply."""
NOTHING_CHANGED = "Nothing was changed."
CALCULATOR = "evaluate_expression"


@dataclass
class ReplyReviewer:
    """Validator for the reply attempts of one step."""

    client: CompletionClient
    ctx: Context
    tools: Sequence[Tool]
    exchange: Exchange
    evidence: ConversationEvidence
    rejections: list[ReplyRejection] = field(default_factory=list)

    async def review_reply(self, reply: str) -> ProposedCall | str | ReplyRejection:
        """Return the call to run, the final answer, or a rejection that triggers a retry."""
        call = parse_call(reply)
        decision = await (self._review_call(call) if call else self._review_answer(reply))
        has_invalid_arguments = isinstance(decision, ReplyRejection) and not decision.excluded_tools
        if call and has_invalid_arguments and not self.rejections:
            decision = await self._rewrite_target(call) or decision
        if isinstance(decision, ReplyRejection):
            self.rejections.append(decision)
        return decision

    async def _rewrite_target(self, call: ProposedCall) -> ProposedCall | None:
        """Return a call for the change that the rejected `call` was meant to make, if possible."""
        tools = {tool.name: tool for tool in self.tools}
        tool = tools.get(call.tool)
        if not (tool and (prepare_rewrite := tool.guidance.prepare_rewrite)):
            return None
        # A call that lacks its text was probably meant for another tool.
        if not call.args.keys() >= set(tool.parameters["required"]):
            return None
        with suppress(AgentkitError), self.ctx.activate():
            rewrite = prepare_rewrite(call.args)
            # A rewrite applies the whole message, so it could duplicate an earlier change.
            non_error_changes = (
                change for change in self.exchange.changes if change.status != "error"
            )
            if not rewrite or any(
                rewrite.name in change.args.values() for change in non_error_changes
            ):
                return None
            rewritten_call = await rewrite_text(self.client, self.exchange, rewrite)
            if rewritten_call and rewritten_call.tool in tools:
                return None if self._is_repeated(rewritten_call) else rewritten_call
        return None

    async def try_answer_from_excerpts(self) -> str:
        """Return the answer to a question from the context excerpts, or ""."""
        if self.exchange.intent.change_policy != "forbidden" or self.exchange.is_remark:
            return ""
        answer = await answer_from_excerpts(self.client, self.exchange)
        return answer and await match_language(self.client, answer, self.exchange.intent.language)

    async def report_outcomes(self) -> str:
        """Return an answer built only from tool results, with no model-generated text."""
        if changes := describe_changes(self.exchange):
            return await self._add_translation(changes)
        return describe_last_result(self.exchange) or await self._add_translation(
            "I could not work that out, and changed nothing. Please say it another way."
        )

    def _format_request_reminder(self) -> str:
        return f"The message was: {self.exchange.message.text[:300]}"

    def _is_first_rejection(self, rejection_text: str) -> bool:
        """Return whether a rejection is the first of its kind. Most apply only once per step."""
        return all(rejection.text != rejection_text for rejection in self.rejections)

    async def _review_call(self, call: ProposedCall) -> ProposedCall | str | ReplyRejection:
        tools = {tool.name: tool for tool in self.tools}
        if not (tool := tools.get(call.tool)):
            return ReplyRejection(f"There is no tool {call.tool}.")
        intent, is_change = self.exchange.intent, tool.effect == "change"
        if is_change and intent.change_policy == "forbidden" and not await self._is_lookup(tool):
            return ReplyRejection("The user asked for no change. Only answer.", [tool.name])
        args = drop_ungrounded_arguments(tool, call.args, self.evidence)
        call = ProposedCall(tool.name, args)
        if missing_names := [
            name for name in tool.parameters.get("required", ()) if name not in args
        ]:
            text = f"{missing_names[0]} is missing."
            return ReplyRejection(
                text, () if self._is_first_rejection(text) else tools, allows_question=True
            )
        # A small model may ignore the message and imitate an example or a similar tool.
        if is_unrelated_call(tool, args, self.evidence):
            if is_change and self.exchange.steps:
                return ReplyRejection(
                    f"That was not asked for. {self._format_request_reminder()}", [tool.name]
                )
            if not self.exchange.steps and (answer := await self.try_answer_from_excerpts()):
                return answer
        review = None
        # A bad path or value is left to the runner, which journals its error.
        with suppress(AgentkitError), self.ctx.activate():
            review = tool.guidance.review_call and tool.guidance.review_call(args, self.evidence)
        if isinstance(review, ReplyRejection) and self._is_first_rejection(review.text):
            return review
        if isinstance(review, ProposedCall) and review.tool not in tools and is_change:
            return ReplyRejection(
                f"That needs {review.tool} first, which is not loaded.", [tool.name]
            )
        if isinstance(review, ProposedCall) and review.tool == tool.name:
            call, args = review, dict(review.args)
        if isinstance(review, ProposedCall) and review.tool in tools.keys() - {tool.name}:
            call = review
        elif is_change and (name := find_ungrounded_argument(tool, args, self.evidence)):
            text = f"You guessed {name}. Use the user's own words, look it up, or ask."
            if self._is_first_rejection(text):
                return ReplyRejection(text, allows_question=True)
            if name in tool.guidance.verbatim_parameters:
                return ReplyRejection(f"Ask the user for {name}.", tools, allows_question=True)
        if self._is_repeated(call):
            return ReplyRejection(
                "You already made that call. Use its result.", [tool.name, call.tool]
            )
        return call

    def _is_repeated(self, call: ProposedCall) -> bool:
        """Return whether `call` already ran in this turn, with no other change after it."""
        for step in reversed(self.exchange.steps):
            if step.call_text == format_call(call.tool, call.args):
                return True
            if step.is_change and step.outcome.status == "ok":
                break
        return False

    async def _is_lookup(self, tool: Tool) -> bool:
        """Return whether the description of a tool with no declared effect indicates a read."""
        intent = await self.client.classify_intent(format_intent_query(tool.description))
        return intent.change_probability < 0.5

    async def _review_answer(self, reply: str) -> str | ReplyRejection:
        exchange, intent = self.exchange, self.exchange.intent
        keyword, _, text = reply.partition(" ")
        if keyword not in (SAY, ASK, CANNOT, SHOW, DONE):
            return ReplyRejection("The call was cut off. Write a shorter one.")
        if keyword in (ASK, CANNOT) and (answer := await self.try_answer_from_excerpts()):
            return answer
        is_unfinished = len(exchange.changes) < intent.parts.count(CHANGE)
        is_unfinished &= intent.change_policy == "required" or bool(exchange.changes)
        if keyword in (SAY, SHOW, DONE) and is_unfinished and self._is_first_rejection(REPLAN):
            reads = [tool.name for tool in self.tools if tool.effect == "read"]
            return ReplyRejection(REPLAN, () if exchange.changes else reads)
        if keyword in (SHOW, DONE) or (
            keyword == SAY and intent.is_only_change and exchange.changes
        ):
            report = await self.report_outcomes()
            is_unchanged = intent.change_policy == "required" and not exchange.changes
            return f"{report}\n\n{NOTHING_CHANGED}" if is_unchanged else report
        if figure := find_ungrounded_number(text, self.evidence.text):
            rejection = self._reject_ungrounded_number(figure, is_answer=keyword == SAY)
            if self._is_first_rejection(rejection.text):
                return rejection
            if exchange.steps:
                return await self.report_outcomes()
            text += "\n\n(This is from the model's memory. No tool confirmed it.)"
        text = await match_language(self.client, text, intent.language)
        return await self._compose_answer(text, is_question=keyword == ASK)

    def _reject_ungrounded_number(self, figure: str, *, is_answer: bool) -> ReplyRejection:
        if all(tool.name != CALCULATOR for tool in self.tools):
            return ReplyRejection(f"{figure} is in no result. Use a tool if one fits.")
        # Without operands or a source excerpt, the question is one of general knowledge.
        has_operands = self.exchange.steps or re.search(r"\d", self.exchange.message.text)
        has_source = bool(has_operands) or "\nFrom " in self.evidence.context_text
        text = f"{figure} is in no result. Calculate it with {CALCULATOR}, or look it up."
        return ReplyRejection(text, requires_call=has_source and is_answer)

    async def _compose_answer(self, text: str, *, is_question: bool) -> str | ReplyRejection:
        """Return the model's `text`, with its change claims replaced by the journal's results."""
        exchange, intent = self.exchange, self.exchange.intent
        if is_question:
            report = describe_changes(exchange)
            return f"{await self._add_translation(report)}\n\n{text}" if report else text
        # Lookups have their result reported by the model, whatever effect the tool declares.
        if intent.change_policy == "forbidden":
            text = await remove_claims(self.client, text, intent) or "I have changed nothing."
            return "\n\n".join(filter(None, [text, self._format_listing()]))
        report = describe_changes(exchange)
        checked_text = await remove_claims(self.client, text, intent)
        if not report and checked_text != text:
            feedback_text = "Nothing has changed yet. Make the call."
            if self._is_first_rejection(feedback_text):
                return ReplyRejection(feedback_text)
        if not report and (checked_text != text or intent.change_policy == "required"):
            report = NOTHING_CHANGED
        return "\n\n".join(filter(None, [checked_text, await self._add_translation(report)]))

    def _format_listing(self) -> str:
        """Return the turn's only result if it is a listing, which the model would truncate."""
        if len(self.exchange.steps) != 1 or not (view := self.exchange.steps[0].outcome.view):
            return ""
        listing_tools = [tool.name for tool in self.tools if tool.guidance.is_listing]
        is_listing = self.exchange.steps[0].outcome.tool in listing_tools and len(view.rows) > 1
        return str(replace(view, text="")) if is_listing else ""

    async def _add_translation(self, text: str) -> str:
        return await add_translation(self.client, text, self.exchange.intent.language)

"""Rendering of conversation messages in the calling format, with truncated results."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agentkit.memory.keywords import extract_keywords
from agentkit.memory.messages import PLAN_KEY, MessageParts, ResultParts
from agentkit.models.local.intent import REMARK, Intent
from agentkit.models.local.notation import (
    ASK,
    COMPARISON_HEADING,
    DONE,
    EXAMPLE_HEADING,
    SAY,
    TOOLS_HEADING,
    format_call,
    format_full_signature,
)
from agentkit.models.local.shorten import shorten_text
from agentkit.store.events import ToolResultEvent
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.guidance import ConversationEvidence
from agentkit.toolkit.tools import Tool

MAX_RESULT_TOKENS = 320
MAX_ANSWER_TOKENS = 120
LONG_RESULT_CHARACTERS = 300
"""Result length from which the request is repeated after the result."""
_CONTROL_TOKEN = re.compile(r"<\|(?=\w+\|>)")


@dataclass(frozen=True)
class ToolStep:
    call_text: str
    outcome: ToolResultEvent
    result_text: str
    is_change: bool
    is_empty: bool
    """Whether a read succeeded with an empty result, which usually indicates wrong arguments."""


@dataclass
class Exchange:
    """One turn: the user's message, the calls so far, and the answer if there is one."""

    message: MessageParts
    summary: str
    """Summary of the compacted turns. Set only on the first exchange."""
    previous: Exchange | None
    intent: Intent = field(default_factory=Intent)
    plan: str = ""
    """The line that the model wrote before its first call or answer."""
    translation: str = ""
    """The message in English, if it is in another language."""
    steps: list[ToolStep] = field(default_factory=list)
    answer: str = ""

    @property
    def request_line(self) -> str:
        language = self.intent.language
        if not language:
            return f"Message: {self.message.text}"
        return (
            f"Message (answer in {language}): {self.message.text}\nIn English: {self.translation}"
        )

    @property
    def is_remark(self) -> bool:
        """Return whether the message contains no request. With tools, a model would invent one."""
        has_question_mark = any(mark in self.message.text for mark in "?？")
        is_labelled = self.intent.parts == [REMARK] and self.intent.change_policy == "forbidden"
        return is_labelled and not has_question_mark

    @property
    def is_answered_with_question(self) -> bool:
        return self.answer.endswith(("?", "？"))

    @property
    def changes(self) -> list[ToolResultEvent]:
        """Return the results of the calls to change tools, regardless of status."""
        return [step.outcome for step in self.steps if step.is_change]


def parse_exchanges(messages: Sequence[BaseMessage], tools: Sequence[Tool]) -> list[Exchange]:
    """Group the conversation messages into one `Exchange` per turn."""
    tools_by_name = {tool.name: tool for tool in tools}
    exchanges: list[Exchange] = []
    call_texts: dict[str | None, str] = {}
    for message in messages:
        if isinstance(message, HumanMessage):
            extra = message.additional_kwargs
            previous_exchange = exchanges[-1] if exchanges else None
            exchanges.append(Exchange(extra["parts"], extra.get("summary", ""), previous_exchange))
        elif isinstance(message, AIMessage):
            exchange = exchanges[-1]
            if stored_plan := message.additional_kwargs.get(PLAN_KEY):
                exchange.intent, exchange.plan = (
                    Intent(**stored_plan["intent"]),
                    stored_plan["text"],
                )
                exchange.translation = stored_plan["translation"]
            exchange.answer = "" if message.tool_calls else message.text
            call_texts |= {
                tool_call["id"]: format_call(tool_call["name"], tool_call["args"])
                for tool_call in message.tool_calls
            }
        elif isinstance(message, ToolMessage):
            exchange, outcome = exchanges[-1], message.artifact.call_result
            tool = tools_by_name.get(outcome.tool)
            result_text = _format_result(
                message.artifact, tool, f"{exchange.message.text} {exchange.translation}"
            )
            is_change = tool is not None and tool.effect == "change"
            is_empty = not is_change and tool is not None and _is_empty(outcome, tool)
            call_text = call_texts[message.tool_call_id]
            exchange.steps.append(ToolStep(call_text, outcome, result_text, is_change, is_empty))
    return exchanges


def _is_empty(outcome: ToolResultEvent, tool: Tool) -> bool:
    items, key = outcome.result, tool.guidance.items_key
    if key and isinstance(items, dict):
        items = items.get(key)
    return outcome.status == "ok" and items in ([], {})


def _format_result(result: ResultParts, tool: Tool | None, request: str) -> str:
    outcome = result.call_result
    if outcome.status != "ok":
        text = outcome.message
    elif tool and tool.show and not tool.builtin:
        # A user's `show` may leave out the id that the next call needs.
        text = json.dumps(outcome.result, ensure_ascii=False)
    else:
        text = str(outcome.view)
    text = shorten_text(text, extract_keywords(request), MAX_RESULT_TOKENS) + result.note
    if tool and not tool.guidance.is_in_prefix and len(outcome.args) == 1:
        # A review substituted this call, so the model has not seen the tool's other parameters.
        text += f"\n{format_full_signature(tool)}"
    return text


def render_exchanges(exchanges: Sequence[Exchange], preamble: str) -> list[BaseMessage]:
    """Return the messages that follow the fixed prefix, with `opening` prepended to the first.

    An exchange renders identically in every later request, so that the prompt cache stays valid.
    """
    messages: list[BaseMessage] = []
    shown_paragraphs: set[str] = set()
    last_answer = ""
    for exchange in exchanges:
        context = [
            note_paragraph
            for note_paragraph in exchange.message.notes.split("\n\n")
            if note_paragraph not in shown_paragraphs
        ]
        shown_paragraphs.update(context)
        paragraphs = [preamble, exchange.summary, *context, *exchange.message.attachments]
        if context and last_answer:
            # Otherwise "put that on my list" is taken to mean the excerpt just above it.
            paragraphs.append(f"Your last answer: {format_single_line(last_answer, 100)}")
        preamble, last_answer = "", "" if exchange.changes else exchange.answer
        text = "\n".join(filter(None, [*paragraphs, exchange.request_line]))
        texts = [text, *_render_steps(exchange)]
        if exchange is not exchanges[-1]:
            texts.append(_render_answer(exchange))
        if exchange.plan and texts[1:]:
            texts[1] = f"{exchange.plan}\n{texts[1]}"
        message_types = cycle((HumanMessage, AIMessage))
        messages += [next(message_types)(escape_control_tokens(text)) for text in texts]
    return messages


def _render_steps(exchange: Exchange) -> Iterator[str]:
    """Yield the text of each call, and of its result."""
    has_several_parts = len(exchange.intent.parts) > 1
    for index, step in enumerate(exchange.steps):
        text = f"{'Result' if step.outcome.status == 'ok' else 'Error'}: {step.result_text}"
        if step.is_empty:
            text += "\nNothing was found. Try once with fewer conditions, or look elsewhere."
        if index or has_several_parts or len(text) > LONG_RESULT_CHARACTERS:
            text += f"\n(The message was: {exchange.message.text[:300]})"
        if exchange.intent.language:
            text += f"\n(Answer in {exchange.intent.language}.)"
        yield from (step.call_text, text)


def _render_answer(exchange: Exchange) -> str:
    answer = shorten_text(exchange.answer, frozenset(), MAX_ANSWER_TOKENS)
    if exchange.is_answered_with_question:
        return f"{ASK} {answer}"
    if any(change.status == "ok" for change in exchange.changes):
        return DONE
    return f"{SAY} {answer or '(interrupted)'}"


def escape_control_tokens(text: str) -> str:
    """Escape control tokens such as `<|im_end|>`, so that quoted text cannot end a message."""
    return _CONTROL_TOKEN.sub("<\u200b|", text)


def collect_evidence(exchanges: Sequence[Exchange]) -> ConversationEvidence:
    steps = [step for exchange in exchanges for step in exchange.steps]
    user_texts: list[str] = []
    result_texts: list[str] = []
    context_texts: list[str] = []
    for exchange in exchanges:
        user_texts += [exchange.summary, exchange.message.text, exchange.translation]
        user_texts += exchange.message.facts
        result_texts += exchange.message.attachments
        for paragraph in exchange.message.notes.split("\n\n"):
            if paragraph.startswith(EXAMPLE_HEADING):
                user_texts.append(paragraph)
            elif not paragraph.startswith((COMPARISON_HEADING, TOOLS_HEADING)):
                context_texts.append(paragraph)
    for step in steps:
        (result_texts if step.outcome.status == "ok" else context_texts).append(step.result_text)
    return ConversationEvidence(
        user_text="\n".join(user_texts),
        result_text="\n".join(result_texts),
        context_text="\n".join(context_texts),
        tool_results=[step.outcome for step in steps],
        message=exchanges[-1].translation or exchanges[-1].message.text,
    )

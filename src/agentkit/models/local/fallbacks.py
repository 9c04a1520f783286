"""Single-task fallback prompts, used when generation with the main prefix fails.

After 2,000 tokens of examples, a small model tends to copy the examples and ignore the input. A
prompt with only the text and the request is more accurate.
"""

from langchain_core.messages import HumanMessage

from agentkit.models.local.client import CompletionClient
from agentkit.models.local.grounding import find_ungrounded_number
from agentkit.models.local.notation import EXCERPT_HEADING
from agentkit.models.local.transcript import Exchange, escape_control_tokens
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.guidance import ProposedCall, TextRewrite

FENCE = "```"
UNKNOWN = "UNKNOWN"
MAX_NOTE_CHARACTERS = 400
_FENCED_GRAMMAR = rf'root ::= "{FENCE}\n" [^`]+ "{FENCE}"'


async def rewrite_text(
    client: CompletionClient, exchange: Exchange, rewrite: TextRewrite
) -> ProposedCall | None:
    """Generate a new version of `rewrite.text`, and return the call that applies it."""
    if "`" in rewrite.text:
        return None
    results = [step.result_text for step in exchange.steps if step.outcome.status == "ok"]
    sources = [*_list_excerpts(exchange), *results]
    notes = [text[:MAX_NOTE_CHARACTERS] for text in sources if rewrite.name not in text[:200]]
    prompt = client.prompts.render_template(
        "small/rewrite",
        name=rewrite.name,
        text=rewrite.text,
        notes="\n".join([*notes, _quote_previous_turn(exchange)]).strip(),
        message=exchange.message.text,
    )
    reply = await client.generate_text(
        [HumanMessage(escape_control_tokens(prompt))], _FENCED_GRAMMAR
    )
    new_text, closing_fence, _ = reply.removeprefix(FENCE).rpartition(FENCE)
    return rewrite.build_call(new_text.strip("\n")) if closing_fence else None


async def answer_from_excerpts(client: CompletionClient, exchange: Exchange) -> str:
    """Answer the message of `exchange` from its context excerpts. Return "" if unsupported."""
    if not (excerpts := _list_excerpts(exchange)):
        return ""
    prompt = client.prompts.render_template(
        "small/excerpts",
        excerpts="\n\n".join(excerpts),
        notes=_quote_previous_turn(exchange),
        message=exchange.message.text,
        unknown=UNKNOWN,
    )
    answer = await client.generate_text([HumanMessage(escape_control_tokens(prompt))])
    is_supported = UNKNOWN not in answer.upper() and not find_ungrounded_number(answer, prompt)
    return answer if is_supported else ""


def _list_excerpts(exchange: Exchange) -> list[str]:
    paragraphs = exchange.message.notes.split("\n\n")
    return [paragraph for paragraph in paragraphs if paragraph.startswith(EXCERPT_HEADING)]


def _quote_previous_turn(exchange: Exchange) -> str:
    if not (previous_exchange := exchange.previous):
        return ""
    return (
        f"User: {format_single_line(previous_exchange.message.text)}\nAssistant:"
        f" {format_single_line(previous_exchange.answer)}"
    )

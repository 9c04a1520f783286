"""Construction of the final answer: change summaries, claim removal and translation.

Changes are summarized from the journal, so that the model cannot misreport one. An empty
`language` argument means English.
"""

import re

from agentkit.models.local.client import CompletionClient
from agentkit.models.local.grounding import find_ungrounded_number
from agentkit.models.local.intent import (
    ACTED,
    CLAIM_GRAMMAR,
    INFO,
    Intent,
    format_claim_query,
    format_intent_query,
)
from agentkit.models.local.transcript import Exchange
from agentkit.store.events import ToolResultEvent

MAX_QUOTED_CHARACTERS = 300
MAX_TRANSLATED_CHARACTERS = 400
MIN_CLAIM_PROBABILITY = 0.6
_FIRST_PERSON = re.compile(
    r"\bI(?:['’](?:ve|ll)| have| will| just| \w+ed| put| set| made| wrote)\b"
)
_PASSIVE = re.compile(r"\b(?:been|is now|are now|successfully)\b|^\W*\w+ed\b|\w+ed\W*$|^\W*Done")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[。！？])")


def describe_changes(exchange: Exchange) -> str:
    """Return the result or failure reason of each change in `exchange`, or "" if it has none.

    Omit a failed call that a later call retried. If the message also contains a question, prepend
    the last read result of at most `MAX_QUOTED_CHARACTERS`.
    """
    changes, lines = exchange.changes, []
    for index, change in enumerate(changes):
        if change.status == "ok":
            lines.append(str(change.view))
        elif change.status != "error":
            lines.append(change.message)
        elif not any(
            _is_retry(later_change, change, exchange) for later_change in changes[index + 1 :]
        ):
            lines.append(f"Not done: {change.message}")
    reads = [
        step.outcome
        for step in exchange.steps
        if not step.is_change and step.outcome.status == "ok"
    ]
    if lines and reads and INFO in exchange.intent.parts:
        result = str(reads[-1].view)
        lines = [result, *lines] if len(result) <= MAX_QUOTED_CHARACTERS else lines
    return "\n\n".join(dict.fromkeys(lines))


def _is_retry(
    later_change: ToolResultEvent, failed_change: ToolResultEvent, exchange: Exchange
) -> bool:
    shares_argument = any(
        later_change.args.get(name) == value for name, value in failed_change.args.items()
    )
    return later_change.tool == failed_change.tool and (
        shares_argument or len(exchange.intent.parts) == 1
    )


def describe_last_result(exchange: Exchange) -> str:
    """Return the turn's last result in full, or "" if the last call failed or there is none."""
    if not exchange.steps or exchange.steps[-1].outcome.status != "ok":
        return ""
    # "Check web and api" is two calls to one tool.
    call_results = [step.outcome for step in exchange.steps if step.outcome.status == "ok"]
    if len(exchange.intent.parts) == 1:
        call_results = call_results[-1:]
    return "\n\n".join(str(call_result.view) for call_result in call_results)


def quotes_result(answer: str, exchange: Exchange) -> bool:
    """Return whether a line of `answer` equals the last line of a result in `exchange`."""
    results = (str(step.outcome.view or "").splitlines() for step in exchange.steps)
    return not {lines[-1] for lines in results if lines}.isdisjoint(answer.splitlines())


async def remove_claims(client: CompletionClient, text: str, intent: Intent) -> str:
    """Return `text` without the sentences that report or promise a change."""
    kept_sentences = []
    for sentence in _SENTENCE_END.split(text):
        if _may_be_claim(sentence, intent):
            query = format_claim_query(sentence)
            _, probability = await client.classify_text(query, CLAIM_GRAMMAR, ACTED)
            if probability >= MIN_CLAIM_PROBABILITY:
                continue
        kept_sentences.append(sentence)
    return "".join(kept_sentences).strip()


def _may_be_claim(sentence: str, intent: Intent) -> bool:
    """Prefilter `sentence` by its grammar, because the classifier has many false positives."""
    if not sentence.strip() or sentence.endswith(("?", "？")):
        return False
    if _FIRST_PERSON.search(sentence):
        return True
    # In the answer to a question, "the invoice has been paid" quotes a file and claims no change.
    is_lookup = intent.change_policy == "forbidden"
    return not is_lookup and bool(intent.language or _PASSIVE.search(sentence))


async def match_language(client: CompletionClient, text: str, language: str) -> str:
    """Return the model's `text`, translated into `language` if the model wrote English."""
    if not language:
        return text
    query = format_intent_query(text[:100])
    intent = await client.classify_intent(query)
    return text if intent.language else await _translate_answer(client, text, language)


async def add_translation(client: CompletionClient, text: str, language: str) -> str:
    """Prepend its translation into `language` to the code-generated `text`."""
    return "\n\n".join(dict.fromkeys([await _translate_answer(client, text, language), text]))


async def _translate_answer(client: CompletionClient, text: str, language: str) -> str:
    """Translate `text`. Return it unchanged if it is too long or the translation adds a number."""
    if not (language and 0 < len(text) <= MAX_TRANSLATED_CHARACTERS):
        return text
    translation = await client.translate_text(text, language)
    return text if find_ungrounded_number(translation, text) else translation

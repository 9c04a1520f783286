"""Summarization of old turns. The original turns remain in the journal."""

from collections.abc import AsyncIterator, Sequence

from agentkit.errors import AgentkitError
from agentkit.memory import pinned_ids
from agentkit.memory.transcripts import format_turn_transcript
from agentkit.store.events import JournalEntry, SummaryEvent, UserMessageEvent
from agentkit.text.sanitize import estimate_tokens, format_single_line
from agentkit.toolkit.contexts import Context

MAX_SUMMARY_TOKENS = 1500
MAX_REQUEST_LIST_CHARACTERS = 2000


async def generate_summaries(
    ctx: Context,
    summary: SummaryEvent,
    turns: Sequence[Sequence[JournalEntry]],
    context_window: int,
) -> AsyncIterator[SummaryEvent]:
    """Yield cumulative summaries of `turns`, in batches that fit half of `context_window`."""
    summary_tokens, input_budget = min(MAX_SUMMARY_TOKENS, context_window // 8), context_window // 2
    transcripts = [
        truncate_middle(format_turn_transcript(entries), input_budget) for entries in turns
    ]
    while turns:
        turn_count, used_tokens = 1, estimate_tokens(transcripts[0])
        while (
            turn_count < len(transcripts)
            and (used_tokens := used_tokens + estimate_tokens(transcripts[turn_count]))
            <= input_budget
        ):
            turn_count += 1
        prompt = ctx.prompts.render_template(
            "compact",
            summary=truncate_middle(summary.text, 2 * summary_tokens),
            turns="\n\n".join(transcripts[:turn_count]),
            words=summary_tokens // 3,
        )
        if not (text := await ctx.ask(prompt)):
            raise AgentkitError("The model returned an empty summary. Try again.")
        summary = _advance_summary(
            summary, truncate_middle(text, 2 * summary_tokens), turns[:turn_count]
        )
        yield summary
        turns, transcripts = turns[turn_count:], transcripts[turn_count:]


def build_extractive_summary(
    summary: SummaryEvent, turns: Sequence[Sequence[JournalEntry]]
) -> SummaryEvent:
    """Return `summary` extended with the user messages of `turns`, without a model request."""
    first_events = (entries[0].event for entries in turns)
    new_requests = [
        f"> {format_single_line(event.text, 160)}"
        for event in first_events
        if isinstance(event, UserMessageEvent)
    ]
    old_requests = [line for line in summary.text.splitlines() if line.startswith("> ")]
    prose_lines = [line for line in summary.text.splitlines() if not line.startswith("> ")]
    request_list = "\n".join([*old_requests, *new_requests])[-MAX_REQUEST_LIST_CHARACTERS:]
    return _advance_summary(
        summary, "\n".join([*prose_lines, request_list[request_list.find("> ") :]]), turns
    )


def truncate_middle(text: str, max_tokens: int) -> str:
    """Return `text`, with its middle removed if it exceeds `max_tokens`."""
    if (token_count := estimate_tokens(text)) <= max_tokens:
        return text
    encoded_text = text.encode(errors="replace")
    bytes_per_side = 1 + len(encoded_text) * max_tokens // token_count // 2
    return (encoded_text[:bytes_per_side] + b" [...] " + encoded_text[-bytes_per_side:]).decode(
        errors="ignore"
    )


def _advance_summary(
    summary: SummaryEvent, text: str, turns: Sequence[Sequence[JournalEntry]]
) -> SummaryEvent:
    return SummaryEvent(
        text, turns[-1][0].turn + 1, pinned_ids.update_pinned_ids(summary.ids, turns)
    )

"""Retrieval of long-term memories, appended to the newest message after the cached prefix."""

import json
import re
from collections.abc import Mapping, Sequence

from agentkit.memory import episodes
from agentkit.memory.buffer import BufferMemory
from agentkit.memory.facts import Fact, FactStore
from agentkit.memory.provenance import MEMORY_TOOLS
from agentkit.store.events import MemoryRecallEvent, UserMessageEvent
from agentkit.text.sanitize import estimate_tokens
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.threads import run_in_daemon_thread
from agentkit.toolkit.tools import Tool
from agentkit.toolkit.turn import Turn

MAX_FACTS_WITHOUT_SEARCH = 12
"""Fact count up to which sending all facts is cheaper and more reliable than semantic search."""
MAX_GLOBAL_INSTRUCTIONS = 4
_GLOBAL_INSTRUCTION = re.compile(
    r"(?i)^(?:please )?(?:always|never|call me)\b|\b(?:answers?|repl(?:y|ies)|respond)\b"
    r"|回答|回复|叫我|总是|永远"
)


async def retrieve_memories(
    ctx: Context,
    turn: Turn,
    memory: BufferMemory,
    tools: Mapping[str, Tool],
    max_tokens: int,
    *,
    uses_native_tools: bool,
) -> MemoryRecallEvent | None:
    """Return the facts and examples for `turn`, each limited to `max_tokens`, or None if empty.

    Facts require a built-in memory tool in `tools`, and an example requires the tools that it
    calls. If `uses_native_tools` is false, only the highest-ranked facts are returned.
    """
    request = turn.list_level_events(UserMessageEvent)[0].text[:2000]
    has_memory_tool = any(name in tools and tools[name].builtin for name in MEMORY_TOOLS)
    row_ids = FactStore(ctx).list_row_ids() if has_memory_tool else set()
    visible_fact_ids = {
        fact_id for recall_event in memory.list_recall_events() for fact_id in recall_event.facts
    }
    memory.remove_facts(
        {fact_id for fact_id in visible_fact_ids if int(fact_id[1:]) not in row_ids}
    )
    if uses_native_tools and len(row_ids) <= MAX_FACTS_WITHOUT_SEARCH:
        facts = FactStore(ctx).get_facts(
            row_id for row_id in row_ids if f"M{row_id}" not in visible_fact_ids
        )
    elif row_ids:
        with turn.stopwatch.pause_timing():
            facts = await run_in_daemon_thread(
                lambda: _find_relevant_facts(ctx, request, uses_native_tools)
            )
    else:
        facts = []
    examples = (
        []
        if turn.parent_call_id
        else episodes.find_similar_examples(ctx, turn, request, uses_native_tools=uses_native_tools)
    )
    examples = [
        example for example in examples if all(call["tool"] in tools for call in example["calls"])
    ]
    if uses_native_tools:
        # Skip items that are already in the history. Constrained calling deduplicates separately.
        visible_examples = [
            example
            for recall_event in memory.list_recall_events()
            for example in recall_event.examples
        ]
        facts = [fact for fact in facts if fact.id not in visible_fact_ids]
        examples = [example for example in examples if example not in visible_examples]
    zone = ctx.settings.zone
    fact_lines = _take_lines_within_budget(
        [f"- {fact.id} ({fact.created.astimezone(zone):%F}): {fact.text}" for fact in facts],
        max_tokens,
    )
    example_lines = _take_lines_within_budget(
        [json.dumps(example, ensure_ascii=False) for example in examples], max_tokens
    )
    notes = (
        [ctx.prompts.render_template("memory", facts="\n".join(fact_lines))] if fact_lines else []
    )
    if example_lines and uses_native_tools:
        notes.append(
            ctx.prompts.render_template("memory-examples", examples="\n".join(example_lines))
        )
    fact_texts = {fact.id: fact.text for fact in facts[: len(fact_lines)]}
    return (
        MemoryRecallEvent(fact_texts, examples[: len(example_lines)], "\n".join(notes))
        if fact_lines or example_lines
        else None
    )


def _find_relevant_facts(ctx: Context, request: str, uses_native_tools: bool) -> list[Fact]:
    from agentkit.memory.search import list_facts, search_facts

    if not uses_native_tools:
        return search_facts(ctx, request, 3)
    # An instruction such as "Answer in French" matches no query but applies to every request.
    global_instructions = [
        fact for fact in list_facts(ctx)[:500] if _GLOBAL_INSTRUCTION.search(fact.text)
    ]
    return list(
        dict.fromkeys([*search_facts(ctx, request), *global_instructions[:MAX_GLOBAL_INSTRUCTIONS]])
    )


def _take_lines_within_budget(lines: Sequence[str], max_tokens: int) -> list[str]:
    selected_lines = []
    for line in lines:
        max_tokens -= estimate_tokens(line)
        if max_tokens < 0:
            break
        selected_lines.append(line)
    return selected_lines

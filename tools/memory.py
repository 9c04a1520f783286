"""Long-term memory: facts and preferences that persist across conversations."""

from typing import TYPE_CHECKING, Any

from agentkit import AgentkitError, Done, Preview, View, context, tool

if TYPE_CHECKING:
    from agentkit.memory.facts import Fact

MAX_LISTED_FACTS = 50


def _format_facts(facts: list[Fact]) -> str:
    return " and ".join(f'{fact.id} "{fact.text}"' for fact in facts)


def _prepare_fact(
    fact: str, workspace_only: bool, replaced_ids: list[str] | None
) -> tuple[str, str, list[Fact]]:
    """Return the normalized text of `fact`, its workspace and the facts that it replaces."""
    from agentkit.memory import facts, search

    ctx, text = context(), facts.normalize_fact(fact)
    workspace = str(ctx.workspace) if workspace_only else ""
    replaced_facts = [search.resolve_fact(ctx, fact_id) for fact_id in replaced_ids or ()]
    replaced_facts += search.find_identical_facts(ctx, text, workspace)
    return (
        text,
        workspace,
        sorted(set(replaced_facts), key=lambda replaced_fact: replaced_fact.row_id),
    )


def _preview_remember(fact: str, here: bool, replaces: list[str] | None) -> Preview:
    from agentkit.memory.provenance import is_from_untrusted_source

    text, _, replaced_facts = _prepare_fact(fact, here, replaces)
    is_untrusted = is_from_untrusted_source(context(), text)
    preview_text = f'Remember{" in this folder" if here else ""}: "{text}"'
    if replaced_facts:
        preview_text += f", in place of {_format_facts(replaced_facts)}"
    if is_untrusted:
        preview_text += " (these words come from a file or a result, not from you)"
    replaced_ids = [replaced_fact.id for replaced_fact in replaced_facts]
    args = (
        {"fact": text}
        | ({"here": True} if here else {})
        | ({"replaces": replaced_ids} if replaced_ids else {})
    )
    state = [{"text": replaced_fact.text} for replaced_fact in replaced_facts]
    return Preview(preview_text, args, state, consent="ask" if is_untrusted else "yes", atomic=True)


def _restore_facts(done: Done, result_key: str) -> list[Fact]:
    """Restore the facts in `done.result[result_key]`, with the unmasked texts of `done.state`."""
    from agentkit.memory.facts import Fact, FactStore

    # Version 0.1.0 stored no texts in the state.
    overrides = [item for item in done.state or () if isinstance(item, dict)]
    results = done.result[result_key]
    facts = [
        Fact.from_json(fields | override)
        for fields, override in zip(results, overrides or [{}] * len(results), strict=True)
    ]
    FactStore(context()).restore_facts(facts)
    return facts


def _undo_remember(done: Done) -> str:
    from agentkit.memory.facts import Fact, FactStore

    added_facts = [*map(Fact.from_json, done.result["memories"])]
    if not FactStore(context()).remove_facts(added_facts):
        raise AgentkitError(f"Memory {added_facts[0].id} has since been deleted or replaced.")
    replaced_facts = _restore_facts(done, "replaced")
    restored_note = f", and brought back {_format_facts(replaced_facts)}" if replaced_facts else ""
    return f"Forgot {_format_facts(added_facts)}{restored_note}."


def _show_remember_result(result: dict[str, list[Fact]]) -> str:
    (added_fact,), replaced_facts = result["memories"], result["replaced"]
    scope_text = " in this folder" if added_fact.workspace else ""
    replaced_note = f" It replaces {_format_facts(replaced_facts)}." if replaced_facts else ""
    return f"I will remember{scope_text} {_format_facts([added_fact])}.{replaced_note}"


@tool(
    default_token=True,
    preview=_preview_remember,
    undo=_undo_remember,
    show=_show_remember_result,
    examples={
        "Remember that my manager is Helen": {"fact": "my manager is Helen"},
        "Keep in mind: I prefer rooms with a window": {"fact": "I prefer rooms with a window"},
        "For this project, note that reports go in out/": {
            "fact": "reports go in out/",
            "here": True,
        },
    },
)
def remember(fact: str, here: bool = False, replaces: list[str] | None = None) -> Any:
    """Keep one fact or preference, in the user's words, for later conversations.

    Args:
        here: It holds only in this folder.
        replaces: Ids of memories that it contradicts.
    """
    from agentkit.memory.facts import FactStore

    text, workspace, replaced_facts = _prepare_fact(fact, here, replaces)
    store = FactStore(context())
    with context().db.begin_transaction():
        store.remove_facts(replaced_facts)
        return {"memories": [store.add_fact(text, workspace)], "replaced": replaced_facts}


def _show_recall_result(result: dict[str, Any]) -> View:
    facts, earlier_turns_text = result["memories"], "\n\n".join(result.get("earlier", ()))
    if not facts:
        return View(
            "From earlier:" if earlier_turns_text else "I remember nothing about that.",
            body=earlier_turns_text,
        )
    if len(facts) == 1:
        return View(f"I remember {_format_facts(facts)}.", body=earlier_turns_text)
    zone, total_count = context().settings.zone, result.get("total", 0)
    rows = [
        [
            fact.id,
            f"{fact.text} (this folder)" if fact.workspace else fact.text,
            f"{fact.created.astimezone(zone):%F}",
        ]
        for fact in facts
    ]
    truncation_note = f", the newest of {total_count:,}" if total_count > len(facts) else ""
    return View(
        f"I remember these {len(facts)}{truncation_note}:",
        ["Id", "Memory", "Since"],
        rows,
        earlier_turns_text,
    )


@tool(
    default_token=True,
    effect="read",
    show=_show_recall_result,
    examples={
        "What did I tell you about the launch?": {"query": "the launch"},
        "Who is responsible for billing?": {"query": "Who is responsible for billing"},
    },
)
def recall(query: str = "") -> Any:
    """Search remembered facts, and this conversation's older turns. No query lists the facts."""
    from agentkit.memory import search
    from agentkit.memory.conversations import search_compacted_turns
    from agentkit.memory.keywords import extract_keywords

    ctx = context()
    if not extract_keywords(query):
        facts = search.list_facts(ctx)
        return {"memories": facts[:MAX_LISTED_FACTS], "total": len(facts)}
    earlier_turns = search_compacted_turns(ctx, query)
    return {"memories": search.search_facts(ctx, query)} | (
        {"earlier": earlier_turns} if earlier_turns else {}
    )


def _preview_forget(id: str) -> Preview:
    from agentkit.memory.search import resolve_fact

    fact = resolve_fact(context(), id)
    state = [{"text": fact.text}]
    return Preview(f"Forget {_format_facts([fact])}", {"id": fact.id}, state, atomic=True)


def _undo_forget(done: Done) -> str:
    return f"Brought back {_format_facts(_restore_facts(done, 'memories'))}."


@tool(
    default_token=True,
    preview=_preview_forget,
    undo=_undo_forget,
    show=lambda result: f"Forgot {_format_facts(result['memories'])}.",
    examples={
        "Forget M12": {"id": "M12"},
        "Forget what I said about the launch": {"id": "the launch"},
    },
)
def forget(id: str) -> Any:
    """Delete a memory, given its id or some of its words."""
    from agentkit.memory.facts import FactStore
    from agentkit.memory.search import resolve_fact

    fact = resolve_fact(context(), id)
    FactStore(context()).remove_facts([fact])
    return {"memories": [fact]}

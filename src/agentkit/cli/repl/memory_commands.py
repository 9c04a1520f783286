"""Slash commands for memory and conversations, registered when this module is imported."""

import re
from typing import TYPE_CHECKING

from agentkit.cli.repl.slash_commands import NO_MESSAGES_MESSAGE, register_command, split_first_word
from agentkit.cli.terminal import print_stdout, print_table
from agentkit.errors import AgentkitError
from agentkit.text.sanitize import estimate_tokens

if TYPE_CHECKING:
    from agentkit.cli.clients.local import LocalClient
    from agentkit.cli.repl.chat import Chat

MAX_LISTED_FACTS = 100


@register_command("/memory [WORDS|add|edit|forget]")
def _manage_memories(chat: Chat[LocalClient], argument: str) -> None:
    """List or search memories; or `add TEXT`, `edit ID TEXT`, `forget ID`."""
    from agentkit.memory import search

    ctx = chat.client.session.ctx
    subcommand, remainder = split_first_word(argument)
    if subcommand == "add":
        first_word, fact = split_first_word(remainder)
        _run_memory_tool(
            chat,
            "remember",
            fact=fact if first_word == "--here" else remainder,
            here=first_word == "--here",
        )
    elif subcommand == "edit":
        fact_id, fact = split_first_word(remainder)
        existing_fact = search.resolve_fact(ctx, fact_id)
        _run_memory_tool(
            chat,
            "remember",
            fact=fact,
            here=bool(existing_fact.workspace),
            replaces=[existing_fact.id],
        )
    elif subcommand in ("forget", "delete"):
        _run_memory_tool(chat, "forget", id=remainder)
    elif facts := search.search_facts(ctx, argument) if argument else search.list_facts(ctx):
        rows = (
            (
                stored_fact.id,
                stored_fact.text,
                "this folder" if stored_fact.workspace else "everywhere",
            )
            for stored_fact in facts[:MAX_LISTED_FACTS]
        )
        print_table(["Id", "Memory", "Holds in"], rows)
        if len(facts) > MAX_LISTED_FACTS:
            print_stdout(
                f"… and {len(facts) - MAX_LISTED_FACTS:,} older ones. Search with /memory WORDS."
            )
    else:
        qualifier = " about that" if argument else ""
        print_stdout(f"Nothing is remembered{qualifier}. To add: /memory add TEXT")


def _run_memory_tool(chat: Chat[LocalClient], tool_name: str, **args: object) -> None:
    """Run the memory tool `tool_name` as a pre-approved turn, so that it can be undone."""
    from agentkit.toolkit.approval import ApprovalPolicy
    from agentkit.toolkit.direct_call import call_tool
    from agentkit.toolkit.threads import run_sync

    session, memory = chat.client.session, chat.client.session.executor.memory
    conversation = memory.open_conversation(session.ctx) if memory else None
    tool_result = run_sync(
        call_tool(
            session.ctx,
            session.tools,
            tool_name,
            args,
            ApprovalPolicy(auto_approve=True),
            conversation,
        )
    )
    print_stdout(str(tool_result.view or tool_result.message))


@register_command("/context")
def _show_context_usage(chat: Chat[LocalClient], _: str) -> None:
    """Show context window usage and the summary of older turns."""
    from agentkit.toolkit.threads import run_sync

    with chat.renderer.show_live_region():
        context_usage = run_sync(chat.client.session.executor.measure_context_usage())
    model = context_usage.model
    tokens_by_section = {
        "System prompt and tools": context_usage.prefix_tokens,
        "Summary of older turns": estimate_tokens(context_usage.summary)
        if context_usage.summary
        else 0,
        f"Turns kept whole ({len(context_usage.turn_token_counts)})": sum(
            context_usage.turn_token_counts
        ),
    }
    tokens_by_section["Free"] = max(model.context_window - sum(tokens_by_section.values()), 0)
    print_stdout(
        f"{model.name} has a window of {model.context_window:,} tokens. These are estimates."
    )
    rows = (
        (name, f"{token_count:,}", f"{token_count / model.context_window:.0%}")
        for name, token_count in tokens_by_section.items()
    )
    print_table(["Part", "Tokens", "Share"], rows)
    if context_usage.summary:
        print_stdout(f"\n{context_usage.summary}")


@register_command("/compact")
def _compact_conversation(chat: Chat[LocalClient], _: str) -> None:
    """Compact the conversation into a summary. The journal keeps every turn."""
    from agentkit.toolkit.threads import run_sync

    with chat.renderer.show_live_region():
        turn_count = run_sync(chat.client.session.executor.compact_conversation(chat.renderer))
    turn_count_text = f"{turn_count} turn{'' if turn_count == 1 else 's'}"
    print_stdout(
        f"Folded {turn_count_text} into the summary. /context shows it."
        if turn_count
        else "Nothing to fold."
    )


@register_command("/search WORDS")
def _search_conversations(chat: Chat[LocalClient], query: str) -> None:
    """Search conversations for WORDS. /resume NAME switches to one."""
    from agentkit.cli.commands.history import print_search_matches
    from agentkit.memory.conversations import search_conversations

    ctx = chat.client.session.ctx
    print_search_matches(search_conversations(ctx, query, 20), ctx.settings.zone)


@register_command("/export [FILE]")
def _export_conversation(chat: Chat[LocalClient], output_path: str) -> None:
    """Export this conversation as Markdown."""
    from agentkit.cli.commands.history import export_conversation

    name = _require_conversation_name(chat)
    output_path = (
        output_path.strip("'\"") or re.sub(r"[^\w-]+", "-", f"conversation-{name}") + ".md"
    )
    ctx, overwrite = chat.client.session.ctx, chat.client.flags.yes
    print_stdout(export_conversation(ctx, name, output_path, overwrite=overwrite)["output"])


@register_command("/fork [TURN] [NAME]")
def _fork_conversation(chat: Chat[LocalClient], argument: str) -> None:
    """Switch to a copy of this conversation that ends at TURN."""
    from agentkit.cli.commands.history import fork_conversation

    first_word, remainder = split_first_word(argument)
    last_turn, name = (int(first_word), remainder) if first_word.isdecimal() else (None, argument)
    report = fork_conversation(
        chat.client.session.ctx, _require_conversation_name(chat), last_turn, name or None
    )
    chat.switch_conversation(report["conversation"])
    print_stdout(f"{report['output'].splitlines()[0]} You are now in {chat.name}.")


@register_command("/delete [NAME]")
def _delete_conversation(chat: Chat[LocalClient], name: str) -> None:
    """Permanently delete this conversation, or the conversation NAME."""
    from agentkit.cli.commands.history import delete_conversation

    name = name or _require_conversation_name(chat)
    report = delete_conversation(chat.client.session.ctx, name, yes=chat.client.flags.yes)
    if report["status"] == "done" and name == chat.name:
        chat.switch_conversation(None)
    print_stdout(report["output"])


def _require_conversation_name(chat: Chat[LocalClient]) -> str:
    if not (name := chat.find_stored_name()):
        raise AgentkitError(NO_MESSAGES_MESSAGE)
    return name

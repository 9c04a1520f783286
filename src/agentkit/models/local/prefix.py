"""Fixed prompt prefixes, which the server evaluates once and caches."""

import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from agentkit.models.local.notation import format_short_signature
from agentkit.toolkit.prompts import PromptLibrary
from agentkit.toolkit.tools import Tool


def build_main_prefix(prompts: PromptLibrary, tools: Sequence[Tool]) -> list[BaseMessage]:
    """Return the instructions, the built-in tools' signatures and the example chats."""
    builtin_tools = [tool for tool in tools if tool.builtin]
    loaded_names = {tool.name for tool in builtin_tools}
    _, *chats = re.split(r"\n\s*\n", prompts.render_template("small/chats"))
    examples = [chat for chat in chats if _find_required_tools(chat) <= loaded_names]
    signatures = "\n".join(
        format_short_signature(tool) for tool in builtin_tools if tool.guidance.is_in_prefix
    )
    instructions = prompts.render_template("small/calls", signatures=signatures)
    return [SystemMessage(instructions), *_parse_chat("\n".join(examples))]


def build_intent_prefix(prompts: PromptLibrary) -> list[BaseMessage]:
    instructions, _, examples = prompts.render_template("small/intent").partition("\n\n")
    return [SystemMessage(instructions), *_parse_chat(examples)]


def _parse_chat(text: str) -> list[BaseMessage]:
    """Parse an example chat: lines that start with `>` are user messages, the rest replies."""
    messages: list[BaseMessage] = []
    for user_lines, reply in re.findall(r"(?m)((?:^>.*\n)+)((?:^[^>].*\n?)+)", text):
        user_text = re.sub(r"(?m)^> ?", "", user_lines)
        messages += [HumanMessage(user_text.strip()), AIMessage(reply.strip())]
    return messages


def _find_required_tools(chat: str) -> set[str]:
    """Return the tools that an example chat calls without declaring them."""
    return {*re.findall(r"(?m)^(\w+)\(", chat)} - {*re.findall(r"(?m)^> (\w+)\(", chat)}

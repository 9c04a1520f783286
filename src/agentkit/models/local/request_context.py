"""Per-message context for a small model: resource names, tool signatures and examples."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentkit.errors import AgentkitError
from agentkit.memory.keywords import extract_keywords
from agentkit.models.local.notation import (
    COMPARISON_HEADING,
    EXAMPLE_HEADING,
    EXCERPT_HEADING,
    TOOLS_HEADING,
    format_call,
    format_full_signature,
)
from agentkit.store.events import MemoryRecallEvent
from agentkit.text.keyword_search import Bm25Index
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.prompts import PromptLibrary
from agentkit.toolkit.tools import Tool

MAX_CUSTOM_TOOLS = 10
MAX_EXAMPLES = 2
MAX_NAMED_TOOLS = 5
MAX_FOLLOW_UP_KEYWORDS = 3
MAX_REQUEST_CHARACTERS = 2000
_PATH = re.compile(r"\S*\w[./]\w\S*")


def add_request_context(
    ctx: Context,
    tools: Sequence[Tool],
    requests: Sequence[str],
    recall_event: MemoryRecallEvent | None,
) -> MemoryRecallEvent | None:
    """Return `recalled` with context paragraphs appended to its notes, most stable first.

    The notes are journalled with secrets redacted, and later requests repeat them verbatim.

    Args:
        requests: The user's messages, ending with the newest.
    """
    tools = [tool for tool in tools if not tool.stepwise]
    request, recall_event = requests[-1], recall_event or MemoryRecallEvent({}, [], "")
    inventories, details = _describe_domains(ctx, tools, requests)
    paragraphs = [
        *inventories,
        _describe_custom_tools(tools, request, details),
        *details,
        _format_matching_tools_hint(tools, request),
        *_find_builtin_examples(tools, request),
        recall_event.notes,
        *_find_user_examples(ctx.prompts, tools, request),
        *map(_format_episode, recall_event.examples),
    ]
    notes = "\n\n".join(filter(None, paragraphs))
    return replace(recall_event, notes=notes) if notes else None


def _describe_domains(
    ctx: Context, tools: Sequence[Tool], requests: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return the name lists and paragraphs from the tools' `describe` functions."""
    request_keywords = extract_keywords(requests[-1][:MAX_REQUEST_CHARACTERS])
    if len(request_keywords) <= MAX_FOLLOW_UP_KEYWORDS:
        # "Who signed it?" is about the subject of the messages before it.
        request_keywords |= extract_keywords(" ".join(requests[-3:])[:MAX_REQUEST_CHARACTERS])
    paragraphs: list[str] = []
    with ctx.activate():
        for describe in dict.fromkeys(
            filter(None, (tool.guidance.describe_context for tool in tools))
        ):
            # A broken setting is reported by the tool that needs it, not by every message.
            with suppress(AgentkitError):
                paragraphs += describe(request_keywords)
    if not paragraphs:
        return [], []
    inventories = [paragraph for paragraph in paragraphs if "\n" not in paragraph]
    details = [paragraph for paragraph in paragraphs if "\n" in paragraph]
    return [f"Date: {ctx.now:%A %Y-%m-%d}", *inventories], details


def _describe_custom_tools(tools: Sequence[Tool], request: str, details: Sequence[str]) -> str:
    """Return the signatures of the custom tools, or of those that best match `request`.

    Omit them if `request` names a quoted file and shares no keyword with them, because a small
    model is biased toward the tools that appear last in the prompt.
    """
    custom_tools = [tool for tool in tools if not tool.builtin]
    request = request[:MAX_REQUEST_CHARACTERS]
    # Names and descriptions start with a generic verb, such as "list" or "add".
    subjects = [
        " ".join([tool.name.partition("_")[2], tool.description.partition(" ")[2], *tool.examples])
        for tool in custom_tools
    ]
    quoted_paths = re.findall(rf"(?m)^{EXCERPT_HEADING}(\S+)", "\n".join(details))
    names_file = extract_keywords(request) & extract_keywords(" ".join(quoted_paths))
    if not custom_tools or (
        names_file and not extract_keywords(request) & extract_keywords(" ".join(subjects))
    ):
        return ""
    # Without a keyword match, keep the relevance order of `tools`.
    top_positions = dict.fromkeys(
        [*Bm25Index(subjects).rank_documents(request, MAX_CUSTOM_TOOLS), *range(len(subjects))]
    )
    positions = sorted([*top_positions][:MAX_CUSTOM_TOOLS])
    signatures = (format_full_signature(custom_tools[position]) for position in positions)
    return "\n".join([TOOLS_HEADING, *signatures])


def _format_matching_tools_hint(tools: Sequence[Tool], request: str) -> str:
    """Return a reminder of the user's tools whose names share a word with `request`."""
    request_keywords = extract_keywords(request[:MAX_REQUEST_CHARACTERS])
    # The first word is a verb such as "list" or "add", which is not distinctive.
    names = [
        tool.name
        for tool in tools
        if not tool.builtin and request_keywords & extract_keywords(tool.name.partition("_")[2])
    ]
    return f"Tools that may fit: {', '.join(names[:MAX_NAMED_TOOLS])}" if names else ""


def _find_builtin_examples(tools: Sequence[Tool], request: str) -> list[str]:
    """Return an example for each built-in tool whose name and description match `request`.

    A small model misses rarely used signatures early in the prompt. Unlike user examples, these
    are not evidence for argument values.
    """
    request_keywords = extract_keywords(_PATH.sub(" ", request[:MAX_REQUEST_CHARACTERS]))
    candidates = [
        candidate_tool
        for candidate_tool in tools
        if candidate_tool.builtin
        and candidate_tool.examples
        and candidate_tool.guidance.is_in_prefix
    ]
    name_counts = Counter(word for tool in candidates for word in extract_keywords(tool.name))
    examples = []
    for tool in candidates:
        name_words = request_keywords & extract_keywords(tool.name)
        shared_words = name_words | (request_keywords & extract_keywords(tool.description))
        if len(shared_words) > 1 and any(name_counts[word] == 1 for word in name_words):
            text = max(
                tool.examples, key=lambda text: len(extract_keywords(text) & request_keywords)
            )
            call = format_call(tool.name, tool.examples[text])
            examples.append(f'{COMPARISON_HEADING} "{text}" is {call}')
    return examples[:MAX_EXAMPLES]


def _find_user_examples(prompts: PromptLibrary, tools: Sequence[Tool], request: str) -> list[str]:
    """Return the user-defined examples most similar to `request`, one paragraph each.

    They come from `prompts/small/examples/` and from the `examples` of custom tools.
    """
    examples = [*_read_example_files(prompts)]
    examples += [
        (text, format_call(tool.name, args))
        for tool in tools
        if not tool.builtin
        for text, args in tool.examples.items()
    ]
    request_keywords = extract_keywords(request[:MAX_REQUEST_CHARACTERS])
    examples = [example for example in examples if request_keywords & extract_keywords(example[0])]
    top_positions = Bm25Index(text for text, _ in examples).rank_documents(
        request[:MAX_REQUEST_CHARACTERS], MAX_EXAMPLES
    )
    return [_format_example(*examples[position]) for position in top_positions]


def _format_episode(episode: Mapping[str, Any]) -> str:
    """Format a past request and its tool calls as an example paragraph."""
    calls = (format_call(call["tool"], call["args"]) for call in episode["calls"])
    return _format_example(episode["request"], ", then ".join(calls))


def _format_example(request: str, reply: str) -> str:
    return f'{EXAMPLE_HEADING} for "{request}" you wrote {reply}'


def _read_example_files(prompts: PromptLibrary) -> Iterator[tuple[str, str]]:
    """Yield each request and its reply. A file's first paragraph and `#` lines are comments."""
    for name, text in sorted(prompts.templates.items()):
        if name.startswith("small/examples"):
            for paragraph in re.split(r"\n\s*\n", text)[1:]:
                requests = re.findall(r"(?m)^> ?(.*)", paragraph)
                replies = re.findall(r"(?m)^[^>#\n].*", paragraph)
                if requests and replies:
                    yield " / ".join(requests), ", then ".join(replies)

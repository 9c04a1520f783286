"""Selection of the tools for a request: a fixed core set plus those relevant to the message."""

import json
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from agentkit.store.events import ToolResultEvent, UserMessageEvent
from agentkit.text.keyword_search import Bm25Index
from agentkit.toolkit.contexts import context
from agentkit.toolkit.pagination import read_result_page
from agentkit.toolkit.tools import Tool, tool
from agentkit.toolkit.turn import Turn

MAX_DEFINITION_BYTES = 17_000
MAX_SEARCH_RESULTS = 8


@tool(
    delegable=False,
    effect="read",
    stepwise=True,
    show=lambda page: f"Read {len(page['text']):,} more characters.",
)
async def read_result(id: str, offset: Annotated[int, Field(ge=0)]) -> dict[str, Any]:
    """Read on in a result that was cut short."""
    text, next_offset = await read_result_page(context(), id, offset)
    return {"text": text, "next_offset": next_offset}


_SEARCH_TOOL = Tool(
    name="search_tools",
    description="Many more tools are installed. Find them by keywords; they can then be called.",
    args_schema={
        "properties": {
            "query": {"type": "string", "description": "In English, and in the user's language."}
        },
        "required": ["query"],
    },
    effect="read",
    stepwise=True,
    delegable=False,
)


class ToolSelection:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self.loaded_tools = tools
        self._search_tool = _SEARCH_TOOL.model_copy(update={"func": self._describe_matching_tools})
        helper_tools = [read_result, self._search_tool] if tools else []
        self.tools = {candidate.name: candidate for candidate in (*tools, *helper_tools)}

    @cached_property
    def core_tools(self) -> list[Tool]:
        """The tools in every request: all if they fit the size limit, otherwise the built-ins."""
        all_tools = [
            candidate for candidate in self.tools.values() if candidate is not self._search_tool
        ]
        if _count_definition_bytes(all_tools) <= MAX_DEFINITION_BYTES:
            return all_tools
        return [
            *(candidate for candidate in all_tools if candidate.always_offered),
            read_result,
            self._search_tool,
        ]

    def select_tools(self, turn: Turn, recent_names: Sequence[str] = ()) -> list[Tool]:
        """Return `core_tools` plus the searched, relevant and recently used tools that fit."""
        selected_tools = {candidate.name: candidate for candidate in self.core_tools}
        if self._search_tool.name not in selected_tools:
            return self.core_tools
        searches = [
            call_result
            for call_result in turn.list_level_events(ToolResultEvent)
            if (call_result.tool, call_result.status) == ("search_tools", "ok")
        ]
        searched_names = [match["name"] for search in reversed(searches) for match in search.result]
        relevant_names = [
            candidate.name
            for candidate in self._search_tools(turn.list_level_events(UserMessageEvent)[0].text)
        ]
        remaining_bytes = MAX_DEFINITION_BYTES - _count_definition_bytes(self.core_tools)
        for name in dict.fromkeys(
            (*searched_names, *relevant_names[:3], *recent_names, *relevant_names)
        ):
            if name in self.tools and name not in selected_tools:
                definition_bytes = _count_definition_bytes([self.tools[name]])
                # The top match is exempt from the size limit, or it could never be called.
                if definition_bytes <= remaining_bytes or len(selected_tools) == len(
                    self.core_tools
                ):
                    selected_tools[name] = self.tools[name]
                    remaining_bytes -= definition_bytes
        return list(selected_tools.values())

    def _search_tools(self, query: str) -> list[Tool]:
        searchable_tools, index = self._search_index
        return [
            searchable_tools[position]
            for position in index.rank_documents(_append_translations(query), MAX_SEARCH_RESULTS)
        ]

    @cached_property
    def _search_index(self) -> tuple[list[Tool], Bm25Index]:
        searchable_tools = [
            candidate for candidate in self.loaded_tools if not candidate.always_offered
        ]
        texts = (
            " ".join(
                (
                    candidate.name,
                    candidate.name,
                    candidate.description,
                    *candidate.parameters["properties"],
                    *candidate.examples,
                )
            )
            for candidate in searchable_tools
        )
        return searchable_tools, Bm25Index(map(_append_translations, texts))

    def _describe_matching_tools(self, query: object) -> list[dict[str, str]]:
        matches = self._search_tools(str(query))
        return [
            {"name": candidate.name, "description": candidate.description[:200]}
            for candidate in matches
        ]


def _append_translations(text: str) -> str:
    """Return `text` plus English translations of its Chinese words, for cross-language search."""
    if text.isascii():
        return text
    return " ".join(
        [text, *(translation for word, translation in _load_glossary() if word in text)]
    )


@cache
def _load_glossary() -> list[list[str]]:
    lines = Path(__file__).with_name("glossary.txt").read_text(encoding="utf-8").splitlines()
    entries = (entry for line in lines if not line.startswith("#") for entry in line.split("; "))
    return [entry.split(" ", 1) for entry in entries]


def _count_definition_bytes(tools: Sequence[Tool]) -> int:
    definitions = [candidate.definition for candidate in tools]
    return len(json.dumps(definitions, ensure_ascii=False, separators=(",", ":")).encode())

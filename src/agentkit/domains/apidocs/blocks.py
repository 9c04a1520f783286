"""Markdown parser that produces a flat list of blocks, each with its heading path."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

_HTML_TAG_PATTERN = re.compile(
    r"(?i)</?(?:a|b|br|code|details|div|em|font|h\d|hr|i|img|kbd|li|[ou]l|p|pre|span|strong|sub|sup"
    r"|summary|table|t[rdh]|thead|tbody|tt|u)(?:\s[^<>]*)?/?>"
)
_SUBSECTION_WORDS = (
    r"(?:(?:https?|api|sample|example|success(?:ful)?|error|query|path|url|uri|data|json|form"
    r"|request|response|resource|required|optional|endpoint|route|method|syntax|definition|usage"
    r"|body|string|payload|header|param|parameter|argument|field|attribute|return|description"
    r"|curl|call|code)s? ?)+"
    r"|(?:接口|请求|返回|响应|查询|路径|调用|示例|参数|地址|方式|方法|说明|描述|结果|内容|头|体|值|url)+"
)
# A matching heading starts a subsection of an endpoint's description, regardless of its level.
_SUBSECTION_HEADING_PATTERN = re.compile(rf"(?i)[\W\d]*(?:{_SUBSECTION_WORDS})[\W\d]*(?:\(.*\))?")


@dataclass(frozen=True)
class Heading:
    line_number: int
    level: int
    text: str


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "label", "text", "item", "code", "table"]
    line_number: int
    text: str = ""
    """Plain text, with only the backticks of inline code preserved."""
    rows: list[list[str]] = field(default_factory=list)
    list_depth: int = 0
    """Number of enclosing lists."""
    section: tuple[Heading, ...] = ()


def parse_blocks(markdown: str) -> tuple[str, list[Block]]:
    """Return the title of `markdown` ("" if it has none) and its blocks."""
    title = ""
    if front_matter := re.match(r"---\n(\w+:.*?\n)---\n", markdown, re.DOTALL):
        title_match = re.search(r"(?m)^title: *(.*)", front_matter[1])
        title = title_match[1].strip("\"' ") if title_match else ""
        markdown = "\n" * front_matter[0].count("\n") + markdown[front_matter.end() :]
    blocks_with_levels = list(
        _flatten_tokens(MarkdownIt("commonmark").enable("table").parse(markdown))
    )
    headings = [(block, level) for block, level in blocks_with_levels if level]
    group_line_numbers = {
        block.line_number
        for (block, level), (next_heading, next_level) in pairwise(headings)
        if next_level > level and not _is_subsection_heading(next_heading.text)
    }
    blocks, section = [], list[Heading]()
    for block, level in blocks_with_levels:
        # "Examples" continues the preceding endpoint, but "Fields" may title a group of endpoints.
        is_group = block.line_number in group_line_numbers and (
            len(section) < 2 or level <= section[-1].level
        )
        if level and section and _is_subsection_heading(block.text) and not is_group:
            block = replace(block, kind="label")
            section = [heading for heading in section if heading.level <= level]
        elif level:
            section = [heading for heading in section if heading.level < level]
            section.append(
                Heading(block.line_number, level, block.text.replace("`", "").strip(" :："))
            )
            if not title and level == 1:
                title = section[0].text
        blocks.append(replace(block, section=tuple(section)))
    return title, blocks


def _is_subsection_heading(heading: str) -> bool:
    return len(heading) < 50 and bool(_SUBSECTION_HEADING_PATTERN.fullmatch(heading))


def _flatten_tokens(tokens: list[Token]) -> Iterator[tuple[Block, int]]:
    """Yield each block with its heading level, which is 0 for other blocks."""
    rows: list[list[str]] | None = None
    list_depth = table_line_number = 0
    for index, token in enumerate(tokens):
        line_number = token.map[0] + 1 if token.map else table_line_number
        if token.tag == "li":
            list_depth += token.nesting
        elif token.type == "table_open":
            rows, table_line_number = [], line_number
        elif token.type == "table_close":
            yield Block("table", table_line_number, rows=rows or []), 0
            rows = None
        elif rows is not None:
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline":
                rows[-1].append(_extract_plain_text(token).replace("\n", " ").strip())
        elif token.type in ("fence", "code_block"):
            yield (
                Block(
                    "code", line_number + 1 if token.type == "fence" else line_number, token.content
                ),
                0,
            )
        elif token.type == "html_block":
            yield from _parse_html_block(token.content, line_number)
        elif token.type == "inline" and tokens[index - 1].type == "heading_open":
            yield (
                Block("heading", line_number, _extract_plain_text(token).strip()),
                int(tokens[index - 1].tag[1]),
            )
        elif token.type == "inline":
            is_item_start = index > 1 and tokens[index - 2].type == "list_item_open"
            for line_offset, text in enumerate(_extract_plain_text(token).split("\n")):
                kind: Literal["item", "text"] = (
                    "item" if is_item_start and not line_offset else "text"
                )
                if text.strip():
                    yield (
                        Block(
                            kind,
                            line_number + line_offset,
                            text.strip()[:2000],
                            list_depth=list_depth,
                        ),
                        0,
                    )


def _extract_plain_text(inline_token: Token) -> str:
    parts = []
    for token in inline_token.children or ():
        if token.type == "code_inline":
            parts.append(f"`{token.content}`")
        elif token.type in ("softbreak", "hardbreak"):
            parts.append("\n")
        elif token.type == "html_inline":
            parts.append(_strip_html(token.content))
        elif token.type in ("text", "image"):
            parts.append(token.content)
    return "".join(parts).replace("\xa0", " ")


def _strip_html(text: str) -> str:
    """Remove HTML tags and comments from `text`, keeping placeholders such as /users/<id>."""
    text = re.sub(r"(?s)<!--.*?(?:-->|$)", "", text)
    text = _HTML_TAG_PATTERN.sub(lambda tag: " " if tag[0].lower().startswith("<br") else "", text)
    return html.unescape(text)


def _parse_html_block(content: str, line_number: int) -> Iterator[tuple[Block, int]]:
    content = re.sub(
        r"(?s)<!--.*?(?:-->|$)", lambda comment: "\n" * comment[0].count("\n"), content
    )
    if rows := re.split(r"(?i)<tr\b[^<>]*>", content)[1:]:
        cells = (re.split(r"(?i)<t[dh]\b[^<>]*>", row)[1:] for row in rows)
        yield (
            Block(
                "table",
                line_number,
                rows=[[_strip_html(cell).strip() for cell in row] for row in cells],
            ),
            0,
        )
        return
    for line_offset, markup in enumerate(content.split("\n")):
        if text := _strip_html(markup).strip()[:2000]:
            heading_match = re.match(r"(?i)\s*<h([1-6])", markup)
            level = int(heading_match[1]) if heading_match else 0
            yield Block("heading" if level else "text", line_number + line_offset, text), level

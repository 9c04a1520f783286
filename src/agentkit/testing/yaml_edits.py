"""Replacement of mapping entries in YAML source text, preserving comments and layout."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from agentkit.testing.yaml_documents import Loader, dump_yaml

_LINE_BREAK_PATTERN = re.compile("[\n\x85\u2028\u2029]")
_TRAILER_PATTERN = re.compile(
    r"(?P<comment>[^\n]*)(?P<blank_lines>(?:\n[ \t]*(?:#.*)?$)*\n?)", re.M
)
_PLAIN_SCALAR_PATTERN = re.compile(r"[-+]?[\w~][\w.+-]*", re.ASCII)
# JSON leaves these unescaped, but YAML forbids them or reads them as line breaks.
_UNPRINTABLE_PATTERN = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class EntryEdit:
    key: yaml.Node
    old_value: yaml.Node
    new_value: Any
    is_in_flow_mapping: bool = False


def expand_affected_aliases(text: str, edits: Iterable[EntryEdit]) -> str:
    """Replace each alias that shares a node with an edited value by a copy of its target.

    Each copy takes one line, so line numbers do not change.
    """
    edits = list(edits)
    edited_spans = {
        _get_span(node) for edit in edits for node, _ in _walk_nodes([edit.key, edit.old_value])
    }
    aliases = (event for event in yaml.parse(text, Loader) if isinstance(event, yaml.AliasEvent))
    documents = list(yaml.compose_all(text, Loader))
    targets = (node for node, is_alias in _walk_nodes(documents) if is_alias)
    source = _SourceText(text)
    return source.apply_replacements(
        (
            source.get_offset(alias.start_mark),
            source.get_offset(alias.end_mark),
            _format_inline(target),
        )
        for alias, target in zip(aliases, targets, strict=True)
        if any(_get_span(node) in edited_spans for node, _ in _walk_nodes([target]))
    )


def apply_edits(text: str, edits: Iterable[EntryEdit]) -> str:
    """Return `text` with `edits` applied. Their values must not contain aliases."""
    source = _SourceText(text)
    return source.apply_replacements(_build_replacement(source, edit) for edit in edits)


class _SourceText:
    def __init__(self, text: str) -> None:
        self.text = text
        self._line_offsets = [0, *(match.end() for match in _LINE_BREAK_PATTERN.finditer(text))]

    def get_offset(self, mark: Any) -> int:
        if mark.line >= len(self._line_offsets):
            return len(self.text)
        return int(self._line_offsets[mark.line] + mark.column)

    def apply_replacements(self, replacements: Iterable[tuple[int, int, str]]) -> str:
        """Return the text with each (start, end, new text) of `replacements` applied."""
        parts, position = [], 0
        for start, end, new_text in sorted(replacements):
            parts += [self.text[position:start], new_text]
            position = end
        return "".join(parts) + self.text[position:]


def _build_replacement(source: _SourceText, edit: EntryEdit) -> tuple[int, int, str]:
    """Return the edit in block style if the text after it permits that, else on one line."""
    start = source.get_offset(edit.key.start_mark)
    end = source.get_offset(_find_last_node(edit.old_value).end_mark)
    end = start + len(source.text[start:end].rstrip("\n"))
    block_text = dump_yaml({edit.key.value: edit.new_value})
    (block_entry,) = yaml.compose_all(block_text, Loader)
    key_node, value_node = block_entry.value[0]
    inline_text = f"{_format_inline(key_node)}: {_format_inline(value_node)}"
    trailer = _TRAILER_PATTERN.match(source.text, end)
    if trailer and not edit.is_in_flow_mapping:
        indentation = " " * edit.key.start_mark.column
        first_line, *other_lines = block_text.removesuffix("\n").split("\n")
        # After the last line, the comment would become part of a block scalar.
        lines = [first_line + trailer["comment"]]
        lines += [line and indentation + line for line in other_lines]
        new_text = "\n".join(lines)
        # A block scalar can also absorb the blank lines and comments that follow it.
        with suppress(yaml.YAMLError):
            context_text = indentation + new_text + trailer["blank_lines"]
            (parsed_entry,) = yaml.compose_all(context_text, Loader)
            if _format_inline(parsed_entry) == f"{{{inline_text}}}":
                return start, trailer.end("comment"), new_text
    return start, end, inline_text


def _find_last_node(node: yaml.Node) -> yaml.Node:
    """Return the last leaf of `node`. A block node's own end mark includes trailing comments."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = _list_children(node)[-1]
    return node


def _format_inline(node: yaml.Node) -> str:
    """Serialize `node` on one line, in flow style."""
    if isinstance(node, yaml.MappingNode):
        entries = (f"{_format_inline(key)}: {_format_inline(value)}" for key, value in node.value)
        return f"{{{', '.join(entries)}}}"
    if isinstance(node, yaml.SequenceNode):
        return f"[{', '.join(map(_format_inline, node.value))}]"
    is_plain = not getattr(node, "style", None)
    if is_plain and (not node.value or _PLAIN_SCALAR_PATTERN.fullmatch(node.value)):
        return node.value or "null"
    quoted_text = json.dumps(node.value, ensure_ascii=False)
    return _UNPRINTABLE_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted_text)


def _walk_nodes(roots: Sequence[yaml.Node]) -> Iterator[tuple[yaml.Node, bool]]:
    """Yield `(node, is_alias)` in document order, without descending into an alias."""
    visited_ids, stack = set(), list(reversed(roots))
    while stack:
        node = stack.pop()
        yield node, id(node) in visited_ids
        if id(node) not in visited_ids:
            visited_ids.add(id(node))
            stack += reversed(_list_children(node))


def _list_children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for entry in node.value for child in entry]
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def _get_span(node: yaml.Node) -> tuple[int, ...]:
    """Return the position of `node`, which identifies it across two parses of one text."""
    start, end = node.start_mark, node.end_mark
    return start.line, start.column, end.line, end.column

"""The calling format: `tool(name=value)` for a call, and a keyword before any other reply."""

import json
import re
from collections.abc import Mapping
from typing import Any

from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.guidance import ProposedCall
from agentkit.toolkit.tools import Tool

PLAN = "Plan:"
SAY = "say:"
ASK = "ask:"
CANNOT = "cannot:"
SHOW = "show"
DONE = "done"
EXAMPLE_HEADING = "Example:"
COMPARISON_HEADING = "For comparison,"
EXCERPT_HEADING = "From "
TOOLS_HEADING = "More tools:"
MAX_SCHEMA_DEPTH = 3
_TYPE_NAMES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}


def format_call(tool_name: str, args: Mapping[str, Any]) -> str:
    pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in args.items())
    return f"{tool_name}({', '.join(pairs)})"


def parse_call(text: str) -> ProposedCall | None:
    """Return the call that `text` starts with, or None if there is no complete one."""
    if not (name_match := re.match(r"([\w.-]+)\(", text)):
        return None
    remainder = text[name_match.end() :]
    args: dict[str, Any] = {}
    while not remainder.startswith(")"):
        name, _, remainder = remainder.removeprefix(", ").partition("=")
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(remainder)
        except ValueError:
            return None
        args.setdefault(name, value)
        remainder = remainder[end:]
    return ProposedCall(name_match[1], args)


def format_short_signature(tool: Tool) -> str:
    """Return one line with the parameters' names and the description's first clause."""
    required_names = tool.parameters.get("required", ())
    names = [
        name if name in required_names else f"{name}?" for name in tool.parameters["properties"]
    ]
    summary = re.split(r"[.:;](?: |$)| \(", tool.description, maxsplit=1)[0]
    return f"{tool.name}({', '.join(names)}) {summary}"


def format_full_signature(tool: Tool) -> str:
    """Return the typed signature and description, then a line for each documented parameter."""
    definitions = tool.parameters.get("$defs", {})
    fields = _format_fields(tool.parameters, definitions, 0)
    lines = [f"{tool.name}({fields}) {format_single_line(tool.description, 300)}"]
    for name, schema in tool.parameters["properties"].items():
        if description := schema.get("description"):
            lines.append(f"  {name}: {format_single_line(description, 160)}")
    return "\n".join(lines)


def _format_fields(schema: Mapping[str, Any], definitions: Mapping[str, Any], depth: int) -> str:
    required_names = schema.get("required", ())
    return ", ".join(
        f"{name}{'' if name in required_names else '?'}: {_format_type(field, definitions, depth)}"
        for name, field in schema["properties"].items()
    )


def _format_type(schema: Mapping[str, Any], definitions: Mapping[str, Any], depth: int) -> str:
    if depth > MAX_SCHEMA_DEPTH:
        return "any"
    schema = resolve_reference(schema, definitions)
    if "enum" in schema:
        return "|".join(json.dumps(value, ensure_ascii=False) for value in schema["enum"])
    if "anyOf" in schema:
        return "|".join(_format_type(option, definitions, depth + 1) for option in schema["anyOf"])
    if isinstance(schema.get("items"), dict):
        return f"[{_format_type(schema['items'], definitions, depth + 1)}]"
    if schema.get("properties"):
        return f"{{{_format_fields(schema, definitions, depth + 1)}}}"
    type_name = str(schema.get("type", "any"))
    return _TYPE_NAMES.get(type_name, type_name)


def resolve_reference(
    schema: Mapping[str, Any], definitions: Mapping[str, Any]
) -> Mapping[str, Any]:
    """Return the entry of `definitions` that the `$ref` of `schema` names, or else `schema`."""
    return definitions.get(str(schema.get("$ref", "")).rpartition("/")[2], schema)  # type: ignore[no-any-return]

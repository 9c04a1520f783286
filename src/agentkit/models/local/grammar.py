"""GBNF grammar that restricts a reply to one well-typed call or one answer."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from agentkit.models.local.notation import ASK, CANNOT, DONE, PLAN, SAY, SHOW, resolve_reference
from agentkit.toolkit.tools import Tool

MAX_PLAN_CHARACTERS = 200
_KEYWORD_RULES = {
    SAY: rf'"{SAY} " [^\x00]+',
    ASK: rf'"{ASK} " [^\x00\n?？]+ [?？]',
    CANNOT: rf'"{CANNOT} " [^\x00\n]+',
    SHOW: f'"{SHOW}"',
    DONE: f'"{DONE}"',
}
_SCALAR_RULES = {"string": "string", "integer": "integer", "number": "real", "boolean": "boolean"}
_JSON_RULES = r"""
string ::= "\"" ([^"\\\x00-\x1f] | "\\" ["\\nt])* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,17})
real ::= integer ("." [0-9]{1,15})? ("e" "-"? [0-9]{1,2})?
boolean ::= "true" | "false"
value ::= string | real | boolean | array | object
array ::= "[" (value (", " value)*)? "]"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
"""


def build_grammar(
    tools: Iterable[Tool], keywords: Collection[str], *, with_plan: bool = False
) -> str:
    """Return a grammar for a call to one of `tools`, or a reply that starts with a keyword.

    Arguments may appear in any order. Required arguments may be omitted, because forcing a value
    makes the model hallucinate one.
    """
    alternatives = [rule for keyword, rule in _KEYWORD_RULES.items() if keyword in keywords]
    rules = []
    for index, tool in enumerate(tools):
        definitions = tool.parameters.get("$defs", {})
        arguments = [
            f"{_quote_literal(f'{name}=')} {_build_value_rule(schema, definitions)}"
            for name, schema in tool.parameters["properties"].items()
        ]
        argument_list = ""
        if arguments:
            rules.append(f"argument{index} ::= {' | '.join(arguments)}")
            argument_list = f'(argument{index} (", " argument{index}){{0,{len(arguments) - 1}}})?'
        alternatives.append(f'{_quote_literal(f"{tool.name}(")} {argument_list} ")"')
    plan = rf'"{PLAN} " [^\x00\n]{{3,{MAX_PLAN_CHARACTERS}}} "\n" ' if with_plan else ""
    return "\n".join([f"root ::= {plan}({' | '.join(alternatives)})", *rules]) + _JSON_RULES


def _build_value_rule(schema: Mapping[str, Any], definitions: Mapping[str, Any]) -> str:
    schema = resolve_reference(schema, definitions)
    if schema.get("enum"):
        values = (json.dumps(value, ensure_ascii=False) for value in schema["enum"])
        return f"({' | '.join(map(_quote_literal, values))})"
    # Omit the definitions in nested calls, because they may be recursive.
    if options := schema.get("anyOf"):
        return f"({' | '.join(_build_value_rule(option, {}) for option in options)})"
    if isinstance(schema.get("items"), dict):
        item = _build_value_rule(resolve_reference(schema["items"], definitions), {})
        return f'("[" ({item} (", " {item})*)? "]")'
    type_name = str(schema.get("type"))
    return type_name if type_name in ("array", "object") else _SCALAR_RULES.get(type_name, "value")


def _quote_literal(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

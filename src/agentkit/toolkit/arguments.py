"""Tool argument validation. Only unambiguous errors are repaired, and unknown keys are rejected."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.toolkit.tools import Tool


def repair_arguments(tool: Tool, raw_args: Mapping[str, Any]) -> dict[str, Any]:
    """Return `raw_args` as JSON values with the parameter names and types of `tool`.

    Raises:
        AgentkitError: If an argument is unknown, duplicated, missing or invalid.
    """
    properties = tool.parameters["properties"]
    required_names = tool.parameters.get("required", ())
    args: dict[str, Any] = {}
    for key, value in raw_args.items():
        name = _resolve_parameter_name(tool, key)
        if value is None and name not in required_names:
            continue
        value = _coerce_value(name, value, properties.get(name, {}))
        if args.setdefault(name, value) != value:
            raise AgentkitError(f"{name} was passed twice with different values. Pass it once.")
    if missing_names := [name for name in required_names if name not in args]:
        raise _build_missing_arguments_error(tool, missing_names)
    bind_arguments(tool, args)
    return args


def _build_missing_arguments_error(tool: Tool, missing_names: list[str]) -> AgentkitError:
    """Build the error for `missing_names` as a question that the model can relay to the user."""
    descriptions = [
        tool.parameters["properties"].get(name, {}).get("description") for name in missing_names
    ]
    labels = [
        f"{name} ({description.rstrip('.')})" if description else name
        for name, description in zip(missing_names, descriptions, strict=True)
    ]
    pronoun = "they" if len(missing_names) > 1 else "it"
    return AgentkitError(f"{tool.name} needs {' and '.join(labels)}. What should {pronoun} be?")


def bind_arguments(tool: Tool, args: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the repaired `args` and convert them to the tool function's Python types."""
    schema = tool.args_schema
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        return dict(args)
    try:
        values = schema.model_validate(args)
    except ValidationError as error:
        error_messages = (
            f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors()
        )
        raise AgentkitError(
            f"Wrong arguments for {tool.name}. {'; '.join(error_messages)}."
        ) from error
    # A wrapped LangChain tool converts the JSON values itself.
    return dict(args) if tool.is_wrapped else dict(values)


def _resolve_parameter_name(tool: Tool, key: str) -> str:
    parameter_names = tool.parameters["properties"]
    if key in parameter_names or tool.parameters.get("additionalProperties"):
        return key
    normalized_key = _normalize_name(key)
    tool_name_nouns = tool.name.split("_")[1:]
    for get_aliases in (
        lambda name: {name},
        lambda name: {f"{name}id", f"{name}name", *(noun + name for noun in tool_name_nouns)},
    ):
        matches = [
            name for name in parameter_names if normalized_key in get_aliases(_normalize_name(name))
        ]
        if len(matches) == 1:
            return str(matches[0])
    raise AgentkitError(
        f"{tool.name} was not run. {build_unknown_name_error('argument', key, parameter_names)}"
    )


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _coerce_value(name: str, value: Any, schema: Mapping[str, Any]) -> Any:
    json_type = schema.get("type")
    if isinstance(value, str) and json_type in ("integer", "number", "boolean", "array", "object"):
        try:
            parsed_value = json.loads(
                value.lower() if json_type == "boolean" else value.removeprefix("+")
            )
        except ValueError, RecursionError:
            parsed_value = value
        value = parsed_value if json_type != "array" or isinstance(parsed_value, list) else [value]
    if isinstance(value, bool) and json_type in ("integer", "number"):
        raise AgentkitError(f"{name} must be a number, not {json.dumps(value)}.")
    if json_type == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    if json_type == "string" and type(value) is int:
        return str(value)
    if json_type == "array" and isinstance(value, list) and isinstance(schema.get("items"), dict):
        return [_coerce_value(name, item, schema["items"]) for item in value]
    return value

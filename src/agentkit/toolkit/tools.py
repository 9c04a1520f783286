"""The `@tool` decorator, which extends LangChain tools with effect, preview and undo metadata."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_type_hints, overload

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools import Tool as SingleInputTool
from pydantic import BaseModel, ConfigDict, Field, InstanceOf, create_model

from agentkit.store.events import ConsentLevel, View
from agentkit.toolkit.guidance import ToolGuidance

Effect = Literal["read", "change"]


@dataclass(frozen=True)
class Preview:
    """Description of a change, computed before approval is requested."""

    text: str
    """One-line summary, such as "Book B202, Thu 11 Mar 14:00-15:00"."""
    args: Mapping[str, Any] | None = None
    """Fully resolved arguments, which are journalled and passed to the tool."""
    state: Any = None
    """JSON snapshot of the preconditions. The change is rejected if it differs at run time."""
    diff: str = ""
    consent: ConsentLevel = "yes"
    atomic: bool = False
    """Whether the change writes only to `context().db`, and so commits with its result."""
    undoable: bool = True
    scope: str = ""
    """If set, an "always" approval covers only the calls whose preview has the same scope."""


@dataclass(frozen=True)
class Done:
    """Applied change, as passed to its `undo` function. All three fields are JSON values."""

    args: Mapping[str, Any]
    result: Any
    state: Any


class Tool(StructuredTool):
    """LangChain tool with a declared effect and the other options of `@tool`."""

    effect: Effect = "change"
    preview: Callable[..., Preview | str] | None = None
    undo: Callable[[Done], str | None] | None = None
    show: Callable[[Any], View | str] | None = None
    examples: Mapping[str, Mapping[str, Any]] = Field(default_factory=dict)
    timeout: float | None = None
    cache: float = 0
    stepwise: bool = False
    ordered: bool = False
    rerun: bool = False
    external: bool | None = None
    resource: str | None = None
    request_key: Callable[..., object] | None = None
    always_offered: bool = False
    delegable: bool = True
    default_token: bool = False
    guidance: InstanceOf[ToolGuidance] = ToolGuidance()
    source: str = ""
    builtin: bool = False
    is_wrapped: bool = False

    @property
    def is_external(self) -> bool:
        if self.external is None:
            return self.effect == "change" and not self.builtin
        return self.external

    def get_resource(self, args: Mapping[str, Any]) -> Any:
        """Return the argument that identifies what a call with `args` modifies, or None."""
        return args.get(self.resource) if self.resource else next(iter(args.values()), None)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Return the arguments' JSON schema, minified to save tokens."""
        schema = self.args_schema
        full_schema = schema if isinstance(schema, dict) else schema.model_json_schema()  # type: ignore[union-attr]
        minified_schema = {
            key: value for key, value in _minify_schema(full_schema).items() if key != "description"
        }
        return {"type": "object", "properties": {}} | minified_schema

    @property
    def definition(self) -> dict[str, Any]:
        """Return the tool definition in OpenAI function-calling format."""
        function = {"name": self.name, "description": self.description}
        return {"type": "function", "function": function | {"parameters": self.parameters}}


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    name: str | None = None,
    /,
    *,
    effect: Effect = "change",
    preview: Callable[..., Preview | str] | None = None,
    undo: Callable[[Done], str | None] | None = None,
    show: Callable[[Any], View | str] | None = None,
    examples: Mapping[str, Mapping[str, Any]] | None = None,
    timeout: float | None = None,
    cache: float = 0,
    stepwise: bool = False,
    ordered: bool = False,
    rerun: bool = False,
    external: bool | None = None,
    resource: str | None = None,
    request_key: Callable[..., object] | None = None,
    always_offered: bool = False,
    delegable: bool = True,
    default_token: bool = False,
    guidance: ToolGuidance | None = None,
    description: str | None = None,
    args_schema: type[BaseModel] | None = None,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(target: Any = None, /, **options: Any) -> Any:
    """Create a `Tool` from a sync or async function. Its docstring is sent to the model.

    Args:
        effect: "read" runs without approval. "change" is previewed and requires approval.
        preview: Function that takes the tool's arguments and describes the change, with no side
            effects.
        undo: Function that reverts a `Done`, or raises `AgentkitError` if the state has changed.
        show: Function that formats a result for display.
        examples: Arguments by example request. A small model is sent the most similar ones.
        timeout: Timeout in seconds, overriding the `tool_timeout` setting.
        cache: Seconds for which a read's result may be reused in a conversation.
        stepwise: Hide the tool from small models, which cannot plan, paginate or delegate.
        ordered: Schedule this read like a change, because it triggers nested changes.
        rerun: Allow an identical call in the same turn after another change, as for a test run.
        external: The tool accesses something other than the workspace and the database, so scripts
            stub it. Default: true for a change, unless the tool is built in.
        resource: Name of the parameter that identifies what a change modifies. Default: the first.
        request_key: Function that takes the tool's arguments and returns an equal value for calls
            that request the same change. A turn applies only the first. Default: the arguments.
        always_offered: Include the tool in every model request, however many are installed.
        delegable: Sub-agents may use the tool.
        default_token: An API token that is created with the default tools may use it.
        guidance: Context and validation hooks for small models.
    """
    if not callable(target):
        name_option = {"name": target} if target else {}
        return lambda function: tool(function, **name_option, **options)
    summary, argument_descriptions = _parse_docstring(inspect.getdoc(target) or "")
    tool_options = {key: value for key, value in options.items() if value is not None}
    if not summary and "description" not in tool_options:
        raise ValueError(f"{target.__name__} needs a docstring to describe it to the model")
    if unknown_options := tool_options.keys() - Tool.model_fields.keys() - {"parse_docstring"}:
        raise TypeError(f"@tool has no option {min(unknown_options)!r}")
    if "args_schema" not in tool_options:
        tool_options["args_schema"] = _build_arguments_model(target, argument_descriptions)
    callable_field = "coroutine" if inspect.iscoroutinefunction(target) else "func"
    return Tool(
        **{"name": target.__name__, "description": summary, callable_field: target} | tool_options
    )


def wrap_langchain_tool(langchain_tool: BaseTool) -> Tool:
    """Wrap `langchain_tool` as a `Tool`: a change, unless its metadata has `"effect": "read"`."""
    if isinstance(langchain_tool, Tool):
        return langchain_tool
    if langchain_tool.handle_tool_error or langchain_tool.handle_validation_error:
        # The handlers return errors as text, so a failed change would be recorded as successful.
        disabled_handlers = {"handle_tool_error": False, "handle_validation_error": False}
        langchain_tool = langchain_tool.model_copy(update=disabled_handlers)
    schema: Any = langchain_tool.tool_call_schema
    if isinstance(langchain_tool, SingleInputTool) and langchain_tool.args_schema is None:
        schema = {
            "type": "object",
            "properties": langchain_tool.args,
            "required": list(langchain_tool.args),
        }

    def invoke_sync(**args: Any) -> Any:
        return langchain_tool.invoke(args)

    async def invoke_async(**args: Any) -> Any:
        return await langchain_tool.ainvoke(args)

    overrides_arun = type(langchain_tool)._arun is not BaseTool._arun
    is_async = bool(getattr(langchain_tool, "coroutine", overrides_arun))
    return Tool(
        name=langchain_tool.name,
        description=langchain_tool.description,
        args_schema=schema,
        func=None if is_async else invoke_sync,
        coroutine=invoke_async if is_async else None,
        effect="read" if (langchain_tool.metadata or {}).get("effect") == "read" else "change",
        is_wrapped=True,
    )


def _parse_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """Return the summary of `docstring` and its Google-style `Args:` descriptions by name."""
    summary, _, remaining_text = docstring.partition("\nArgs:\n")
    args_block = re.split(r"\n(?=\S)", remaining_text)[0]
    indent = re.match(r" *", args_block)[0]  # type: ignore[index]
    parts = re.split(rf"(?m)^{indent}(\w+)(?: \(.*?\))?:", args_block)[1:]
    argument_descriptions = {
        name: " ".join(description.split())
        for name, description in zip(parts[::2], parts[1::2], strict=True)
    }
    return " ".join(summary.split()), argument_descriptions


def _build_arguments_model(
    function: Callable[..., Any], argument_descriptions: Mapping[str, str]
) -> type[BaseModel]:
    # LangChain builds three models for each tool, which dominates the tool's load time.
    type_hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        type_hint = type_hints.get(name, Any)
        inline_descriptions = [
            annotation
            for annotation in getattr(type_hint, "__metadata__", ())
            if isinstance(annotation, str)
        ]
        default = ... if parameter.default is parameter.empty else parameter.default
        description = argument_descriptions.get(name) or next(iter(inline_descriptions), None)
        fields[name] = (
            type_hint,
            Field(default, description=description) if description else default,
        )
    config = ConfigDict(defer_build=True, protected_namespaces=())
    return create_model(function.__name__, __config__=config, **fields)


def _minify_schema(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_minify_schema(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    minified_schema: dict[str, Any] = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            # The boolean schema `true` accepts any value, and `false` accepts none.
            minified_schema[key] = {
                property_name: {} if property_schema is True else _minify_schema(property_schema)
                for property_name, property_schema in value.items()
                if property_schema is not False
            }
        elif key == "type" and isinstance(value, list):
            minified_schema["anyOf"] = [{"type": item} for item in value]
        elif key != "title" and (key, value) != ("default", None):
            minified_schema[key] = (
                value if key in ("default", "enum", "const") else _minify_schema(value)
            )
    non_null_schemas = [
        item for item in minified_schema.get("anyOf", ()) if item != {"type": "null"}
    ]
    if len(non_null_schemas) == 1:
        del minified_schema["anyOf"]
        return non_null_schemas[0] | minified_schema
    return minified_schema

"""Data model and YAML parser for conversation scripts."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any, get_args
from zoneinfo import ZoneInfo

from agentkit.plugins import merge_plugin_field
from agentkit.store.events import CallStatus, TurnStatus
from agentkit.testing.yaml_documents import (
    ScriptError,
    YamlMapping,
    parse_documents,
    read_text,
    to_plain_value,
)

SCRIPT_SUFFIX = ".chat.yaml"
DEFAULT_NOW = datetime.fromisoformat("2027-03-10T09:00")
UNSET: Any = object()
EXPECT_KEYS = ("calls", "changes", "answer", "status", "files")
STEP_KEYS = ("say", "returns", "fails", "model", "tasks")
# Allowlist of settings that cannot reference a server, a cluster or a file outside the workspace.
_ALLOWED_OPTIONS = ("max_iterations", "context_window", "tool_timeout")
_SCRIPT_KEYS = "version name tags now timezone settings files setup live stubs turns"
_TURN_KEYS = "user now setup attachments model approve returns fails expect"
_STEP_EXAMPLE = "TOOL: {arguments}` or `say: text"


@dataclass(frozen=True)
class ScriptedCall:
    """Tool call in a model step or a setup step."""

    tool: str
    args: Mapping[str, Any]
    line: int
    returns: Any = UNSET
    fails: str | None = None
    model: Sequence[ModelStep] = ()
    """Replies to the model requests that the tool makes."""
    tasks: Mapping[str, Sequence[ModelStep]] = field(default_factory=dict)
    """Model steps of each sub-agent, keyed by task text."""


@dataclass(frozen=True)
class ModelStep:
    line: int
    say: str = ""
    calls: Sequence[ScriptedCall] = ()


@dataclass(frozen=True)
class ExpectedCall:
    """Tool call that a turn must make."""

    tool: str
    line: int
    result: Any = UNSET
    args: Any = UNSET
    status: str = "ok"
    message: Sequence[str] = ()
    preview: Sequence[str] = ()


@dataclass(frozen=True)
class ScriptTurn:
    """One turn of a script: user message, model steps, approvals and expectations."""

    user: str
    source: YamlMapping
    now: datetime | None
    setup: Sequence[ScriptedCall]
    attachments: Mapping[str, str]
    model: Sequence[ModelStep] | None
    approve: bool | Sequence[bool] | None
    stub_results: Mapping[str, ScriptedCall]
    """Stub result or error for every call in the turn, keyed by tool name."""
    expected_calls: Sequence[ExpectedCall]
    expect: YamlMapping


@dataclass(frozen=True)
class FileSpec:
    content: bytes | int
    """File content, or the size in bytes of a file that is listed but never read."""
    modified: datetime | None


@dataclass(frozen=True)
class Script:
    source: YamlMapping
    name: str
    tags: Sequence[str]
    now: datetime
    timezone: ZoneInfo
    settings: Mapping[str, Any]
    files: Mapping[str, FileSpec]
    setup: Sequence[ScriptedCall]
    live: Sequence[str]
    stubs: Mapping[str, YamlMapping]
    turns: Sequence[ScriptTurn]

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def is_replayable(self) -> bool:
        return all(turn.model is not None for turn in self.turns)

    def get_tool_lines(self) -> dict[str, int]:
        """Map each tool name in the script to the line number of its first reference."""
        tool_lines = [(name, self.source.get_line("live")) for name in self.live]
        tool_lines += [(scripted_call.tool, scripted_call.line) for scripted_call in self.setup]
        for turn in self.turns:
            references: list[ScriptedCall | ExpectedCall] = [
                *turn.setup,
                *iter_calls(turn.model),
                *turn.stub_results.values(),
            ]
            references += turn.expected_calls
            tool_lines += [(reference.tool, reference.line) for reference in references]
            tool_lines += [
                (tool_name, turn.expect.get_line("changes"))
                for tool_name in turn.expect.get_strings("changes")
            ]
        return dict(reversed(tool_lines))


def iter_calls(steps: Sequence[ModelStep] | None) -> Iterator[ScriptedCall]:
    """Yield every call in `steps`, including the calls of sub-agents."""
    for scripted_call in (call for step in steps or () for call in step.calls):
        yield scripted_call
        for subagent_steps in scripted_call.tasks.values():
            yield from iter_calls(subagent_steps)


def load_scripts(path: Path, text: str | None = None) -> list[Script]:
    """Parse the scripts in `text`, or in the file `path` if `text` is None.

    A document containing only `defaults:` supplies default keys to the documents after it.

    Raises:
        ScriptError: If a script is invalid or there is none.
    """
    scripts, defaults = [], YamlMapping(path, 1)
    for document in parse_documents(read_text(path) if text is None else text, path):
        if "defaults" in document:
            document.validate_keys(["defaults"])
            defaults = document.get_mapping("defaults")
            continue
        for key in defaults.keys() - document.keys():
            document[key], document.nodes[key] = defaults[key], defaults.nodes[key]
        tags = dict.fromkeys([*defaults.get_strings("tags"), *document.get_strings("tags")])
        scripts.append(_parse_script(document, list(tags)))
    if not scripts:
        raise ScriptError(path, 1, "The file contains no script. Add a document with `turns:`.")
    return scripts


def _parse_script(source: YamlMapping, tags: list[str]) -> Script:
    source.validate_keys(_SCRIPT_KEYS.split())
    if source.get_typed("version", str, "1") != "1":
        raise source.build_error("version", "Unsupported `version`. Only version 1 is supported.")
    turns = [_parse_turn(mapping) for mapping in source.get_mappings("turns", "user: text")]
    if not turns:
        raise source.build_error(
            "turns", "A script requires `turns:` with at least one `- user: text`."
        )
    try:
        zone = ZoneInfo(source.get_typed("timezone", str, "UTC"))
    except (LookupError, ValueError, OSError) as error:
        raise source.build_error(
            "timezone", "Use an IANA time zone, such as Europe/Paris."
        ) from error
    _validate_settings(source.get_mapping("settings"), get_allowed_settings())
    files, stubs = source.get_mapping("files"), source.get_mapping("stubs")
    for name in stubs:
        stubs.get_mapping(name).validate_keys(("effect", "description", "schema"))
    return Script(
        source,
        name=source.get_typed("name", str) or " ".join(turns[0].user.split())[:60],
        tags=tags,
        now=_parse_datetime(source, "now") or DEFAULT_NOW,
        timezone=zone,
        settings=to_plain_value(source.get_mapping("settings")),
        files={
            _validate_relative_path(files, name): _parse_file_spec(files, name) for name in files
        },
        setup=_parse_setup(source),
        live=source.get_strings("live"),
        stubs={name: stubs.get_mapping(name) for name in stubs},
        turns=turns,
    )


def get_allowed_settings() -> dict[str, Any]:
    """Return the settings that a script may set, as `{key: None}`, nested for a table."""
    return dict.fromkeys(_ALLOWED_OPTIONS) | merge_plugin_field("script_settings")


def _validate_settings(settings: YamlMapping, allowed_keys: Mapping[str, Any]) -> None:
    settings.validate_keys(allowed_keys)
    for key in settings:
        if allowed_keys[key]:
            _validate_settings(settings.get_mapping(key), allowed_keys[key])


def _parse_datetime(source: YamlMapping, key: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if (text := source.get_typed(key, str)) else None
    except ValueError as error:
        raise source.build_error(
            key, f"`{key}` must be an ISO time, such as 2027-03-10T09:00."
        ) from error


def _validate_relative_path(source: YamlMapping, name: str, key: str | None = None) -> str:
    # PureWindowsPath treats both `/` and `\` as separators, so this check covers every platform.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or not path.parts or "\0" in name:
        raise source.build_error(key or name, f"{name} must be a relative path, without `..`.")
    return name


def _parse_file_spec(files: YamlMapping, name: str) -> FileSpec:
    if not isinstance(spec := files[name], YamlMapping):
        return FileSpec(files.get_typed(name, str, "").encode(), None)
    spec.validate_keys(("text", "base64", "from", "size", "modified"))
    if len(spec.keys() - {"modified"}) != 1:
        raise files.build_error(
            name, f"{name} requires exactly one of `text`, `base64`, `from`, `size`."
        )
    if "size" in spec:
        if type(size := spec["size"]) is not int or not 0 <= size < 2**40:
            raise spec.build_error("size", "`size` must be a non-negative byte count below 2**40.")
        return FileSpec(size, _parse_datetime(spec, "modified"))
    try:
        if source_path := spec.get_typed("from", str):
            content = (
                files.path.parent / _validate_relative_path(spec, source_path, "from")
            ).read_bytes()
        elif base64_text := spec.get_typed("base64", str):
            content = base64.b64decode("".join(base64_text.split()), validate=True)
        else:
            content = spec.get_typed("text", str, "").encode()
    except (OSError, ValueError) as error:
        raise files.build_error(name, f"Cannot read {name}: {error}.") from error
    return FileSpec(content, _parse_datetime(spec, "modified"))


def _parse_turn(source: YamlMapping) -> ScriptTurn:
    source.validate_keys(_TURN_KEYS.split())
    if not (user_text := source.get_typed("user", str, "")).strip():
        raise source.build_error("user", "A turn requires a non-empty `user:` message.")
    returns, fails, attachments = (
        source.get_mapping(key) for key in ("returns", "fails", "attachments")
    )
    stub_results = {
        name: ScriptedCall(name, {}, returns.get_line(name), returns[name]) for name in returns
    }
    stub_results |= {
        tool_name: ScriptedCall(
            tool_name, {}, fails.get_line(tool_name), fails=fails.get_typed(tool_name, str, "")
        )
        for tool_name in fails
    }
    expect = source.get_mapping("expect")
    _parse_choice(expect, "status", get_args(TurnStatus))
    expect.get_strings("answer")
    for name in expect.get_mapping("files"):
        _validate_relative_path(expect.get_mapping("files"), name)
    calls = [
        ExpectedCall(name, expect.get_line(name), UNSET if result in ({}, None) else result)
        for name, result in expect.items()
        if name not in EXPECT_KEYS
    ]
    return ScriptTurn(
        user_text,
        source,
        now=_parse_datetime(source, "now"),
        setup=_parse_setup(source),
        attachments={name: attachments.get_typed(name, str, "") for name in attachments},
        model=_parse_steps(source, "model") or None,
        approve=_parse_approvals(source),
        stub_results=stub_results,
        expected_calls=[
            *calls,
            *map(_parse_expected_call, expect.get_mappings("calls", "tool: NAME")),
        ],
        expect=expect,
    )


def _parse_setup(source: YamlMapping) -> list[ScriptedCall]:
    return [_parse_call(mapping) for mapping in source.get_mappings("setup", "TOOL: {arguments}")]


def _parse_approvals(source: YamlMapping) -> bool | list[bool] | None:
    boolean_by_word = {"true": True, "yes": True, "false": False, "no": False}
    values = [value.lower() for value in source.get_strings("approve")]
    if not boolean_by_word.keys() >= set(values):
        raise source.build_error(
            "approve", "`approve` must be true, false, or a list of one per change."
        )
    decisions = [boolean_by_word[value] for value in values]
    return decisions if isinstance(source.get("approve"), list) else next(iter(decisions), None)


def _parse_choice(source: YamlMapping, key: str, choices: Sequence[str]) -> str:
    if (value := source.get_typed(key, str, choices[0])) not in choices:
        raise source.build_error(key, f"`{key}` must be one of {', '.join(choices)}.")
    return str(value)


def _parse_expected_call(source: YamlMapping) -> ExpectedCall:
    source.validate_keys(("tool", "args", "result", "status", "message", "preview"))
    if not (tool_name := source.get_typed("tool", str)):
        raise source.build_error("tool", "An expected call requires `tool`.")
    return ExpectedCall(
        tool_name,
        source.line,
        result=source.get("result", UNSET),
        args=source.get_typed("args", dict, UNSET),
        status=_parse_choice(source, "status", get_args(CallStatus)),
        message=source.get_strings("message"),
        preview=source.get_strings("preview"),
    )


def _parse_steps(source: YamlMapping, key: str) -> list[ModelStep]:
    steps = []
    for step in source.get_mappings(key, _STEP_EXAMPLE):
        if "together" in step:
            step.validate_keys(("together", "say"))
            calls = [
                _parse_call(mapping)
                for mapping in step.get_mappings("together", "TOOL: {arguments}")
            ]
        else:
            calls = [] if step.keys() == {"say"} else [_parse_call(step)]
        if not (reply_text := step.get_typed("say", str, "")).strip() and not calls:
            raise step.build_error("say", f"A step must have the form `{_STEP_EXAMPLE}`.")
        steps.append(ModelStep(step.line, reply_text, calls))
    return steps


def _parse_call(source: YamlMapping) -> ScriptedCall:
    # The first key other than `say` is the tool name, even if it is also in STEP_KEYS.
    tool_name = next((key for key in source if key != "say"), "")
    if unexpected_keys := [key for key in source if key not in (tool_name, *STEP_KEYS)]:
        message = (
            f"Unexpected key `{unexpected_keys[0]}`. Indent it under `{tool_name}`, or start it"
            " with `- `."
        )
        raise source.build_error(unexpected_keys[0], message)
    if not tool_name:
        raise source.build_error("", "A call must have the form `TOOL: {arguments}`.")
    tasks = source.get_mapping("tasks")
    return ScriptedCall(
        tool_name,
        to_plain_value(source.get_mapping(tool_name)),
        source.get_line(tool_name),
        returns=to_plain_value(source["returns"]) if "returns" in source else UNSET,
        fails=source.get_typed("fails", str),
        model=_parse_steps(source, "model"),
        tasks={task: _parse_steps(tasks, task) for task in tasks},
    )

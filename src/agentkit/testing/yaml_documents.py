"""YAML parser and writer for JSON values, with source line numbers.

`14:00`, `no` and dates are parsed as strings.
"""

import re
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from agentkit.errors import AgentkitError, build_unknown_name_error

MAX_FILE_BYTES = 50_000_000
MAX_VALUE_COUNT = 1_000_000
MAX_DEPTH = 100
Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_TYPE_DESCRIPTIONS = {str: "a string", list: "a list", dict: "a mapping", bool: "true or false"}


class ScriptError(AgentkitError):
    def __init__(self, path: Path, line: int, message: object) -> None:
        super().__init__(f"{path}:{line}: {message}")


class YamlSequence(list[Any]):
    lines: list[int]


class YamlMapping(dict[str, Any]):
    """Parsed YAML mapping with the source path and the line number of each key."""

    def __init__(self, path: Path, line: int, *, is_flow_style: bool = False) -> None:
        self.path, self.line, self.is_flow_style = path, line, is_flow_style
        self.nodes: dict[str, tuple[yaml.Node, yaml.Node]] = {}

    def get_line(self, key: str) -> int:
        return self.nodes[key][0].start_mark.line + 1 if key in self.nodes else self.line

    def build_error(self, key: str, message: object) -> ScriptError:
        return ScriptError(self.path, self.get_line(key), message)

    def validate_keys(self, allowed_keys: Collection[str]) -> None:
        for key in self:
            if key not in allowed_keys:
                raise self.build_error(key, build_unknown_name_error("key", key, allowed_keys))

    def get_typed(self, key: str, expected_type: type, default: Any = None) -> Any:
        value = self.get(key)
        if value is None:
            return default
        if expected_type is str and key in self.nodes and isinstance(value, int | float):
            return self.nodes[key][1].value
        if not isinstance(value, expected_type):
            raise self.build_error(key, f"`{key}` must be {_TYPE_DESCRIPTIONS[expected_type]}.")
        return value

    def get_mapping(self, key: str) -> YamlMapping:
        mapping: YamlMapping = self.get_typed(key, dict, YamlMapping(self.path, self.get_line(key)))
        return mapping

    def get_mappings(self, key: str, example: str) -> list[YamlMapping]:
        items = self.get_typed(key, list, [])
        for index, item in enumerate(items):
            if not isinstance(item, YamlMapping):
                message = f"Each item of `{key}` must look like `{example}`."
                raise ScriptError(self.path, items.lines[index], message)
        return list(items)

    def get_strings(self, key: str) -> list[str]:
        """Return the scalar or list at `key` as a list of strings, which is empty for null."""
        value = self.get(key)
        if value is None:
            return []
        values = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) for item in values):
            raise self.build_error(
                key, f"`{key}` must be a string or a list of strings. Quote strings with a colon."
            )
        return [str(item) for item in values]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise AgentkitError(f"{path} exceeds {MAX_FILE_BYTES // 10**6} MB. Split the file.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ScriptError(path, 1, "The file is not valid UTF-8. Save it as UTF-8.") from error
    except OSError as error:
        raise AgentkitError(f"Cannot read {path}: {error.strerror}.") from error


def parse_documents(text: str, path: Path) -> list[YamlMapping]:
    """Parse `text` and return its non-empty YAML documents.

    Raises:
        ScriptError: If the YAML is invalid, exceeds a limit, or has a non-mapping document.
    """
    try:
        # Check the depth first: the C composer is recursive, and deep nesting overflows its stack.
        depth = 0
        for event in yaml.parse(text, Loader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_DEPTH and event.start_mark:
                raise ScriptError(
                    path, event.start_mark.line + 1, f"Nesting exceeds {MAX_DEPTH} levels."
                )
        root_nodes = list(yaml.compose_all(text, Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context_text = (
            error.context_mark and f", {error.context} from line {error.context_mark.line + 1}"
        )
        message = f"Invalid YAML: {error.problem}{context_text or ''}."
        raise ScriptError(path, line, message) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise ScriptError(path, line, "Remove the control character here.") from error
    documents, counter = [], count()
    for root in root_nodes:
        if isinstance(value := _convert_node(root, path, counter, 0), YamlMapping):
            documents.append(value)
        elif value is not None:
            message = "A script must be a mapping, with keys such as `turns:`."
            raise ScriptError(path, root.start_mark.line + 1, message)
    return documents


def _convert_node(node: yaml.Node, path: Path, counter: Iterator[int], depth: int) -> Any:
    line = node.start_mark.line + 1
    if next(counter) > MAX_VALUE_COUNT or depth > MAX_DEPTH:
        raise ScriptError(
            path,
            line,
            f"The file exceeds {MAX_VALUE_COUNT:,} values or {MAX_DEPTH} levels after alias"
            " expansion.",
        )
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else _parse_plain_scalar(node.value)
    if isinstance(node, yaml.SequenceNode):
        items = YamlSequence(
            _convert_node(child_node, path, counter, depth + 1) for child_node in node.value
        )
        items.lines = [child_node.start_mark.line + 1 for child_node in node.value]
        return items
    mapping = YamlMapping(path, line, is_flow_style=bool(getattr(node, "flow_style", False)))
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise ScriptError(path, key.start_mark.line + 1, "A key must be a string.")
        if key.value in mapping:
            raise ScriptError(path, key.start_mark.line + 1, f"Duplicate key `{key.value}`.")
        mapping[key.value] = _convert_node(value, path, counter, depth + 1)
        mapping.nodes[key.value] = key, value
    return mapping


def _parse_plain_scalar(text: str) -> Any:
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,99})", text):
        return int(text)
    if re.fullmatch(r"[-+]?[0-9]+\.[0-9]+(e[-+][0-9]+)?", text):
        return float(text)
    return _CONSTANTS.get(text.lower(), text) if text[1:] == text[1:].lower() else text


def to_plain_value(value: Any) -> Any:
    """Convert `value` recursively to built-in `dict` and `list` objects."""
    if isinstance(value, dict):
        return {key: to_plain_value(item) for key, item in value.items()}
    return [to_plain_value(item) for item in value] if isinstance(value, list) else value


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


class BlockMapping(dict[str, Any]):
    """Mapping that is always serialized in YAML block style, with one key per line."""


def _represent_string(dumper: _Dumper, text: str) -> yaml.Node:
    style = "|" if "\n" in text else None
    if re.search("[\x85\u2028\u2029]", text):
        # Double quotes escape Unicode line separators, which block style does not preserve.
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _fits_flow_style(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value
    has_no_block = not any(isinstance(item, BlockMapping) for item in items)
    return has_no_block and len(text := repr(value)) < 76 and "\\n" not in text


def _represent_mapping(dumper: _Dumper, value: dict[str, Any]) -> yaml.Node:
    is_flow_style = not isinstance(value, BlockMapping) and _fits_flow_style(value)
    return dumper.represent_mapping("tag:yaml.org,2002:map", value, is_flow_style)


def _represent_sequence(dumper: _Dumper, value: list[Any]) -> yaml.Node:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", value, _fits_flow_style(value))


_Dumper.add_representer(str, _represent_string)
_Dumper.add_multi_representer(dict, _represent_mapping)
_Dumper.add_representer(dict, _represent_mapping)
_Dumper.add_multi_representer(list, _represent_sequence)
_Dumper.add_representer(list, _represent_sequence)


def dump_yaml(value: dict[str, Any]) -> str:
    text = yaml.dump(
        BlockMapping(value), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000
    )
    # Strip the document end marker, because the output may be inserted into an existing script.
    return text[:-4] if text.endswith("\n...\n") else text

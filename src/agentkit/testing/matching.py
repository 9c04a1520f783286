"""Matching of expected against actual values, with aliases for ids that vary between runs."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

ANY = "<any>"
ELLIPSIS = "..."
WORKSPACE_PLACEHOLDER = "<workspace>"
_ID_KEY_PATTERN = re.compile(r"(?i:(.*_)?(id|uid|uuid|guid)s?)|.*[a-z](Id|ID)s?")
_UUID_PATTERN = re.compile(
    r"\b(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{12}4[\da-f]{3}[89ab][\da-f]{15})\b"
)
_TIMESTAMP_PATTERN = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d")


def matches_expected(expected: Any, actual: Any) -> bool:
    """Return whether `actual` matches the pattern `expected`.

    Mappings in `actual` may have extra keys. `<any>` matches any value or substring, and `...`
    matches zero or more list items.
    """
    if expected == ANY:
        return True
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            key in actual and matches_expected(value, actual[key])
            for key, value in expected.items()
        )
    if isinstance(expected, list):
        return isinstance(actual, list) and _matches_list(expected, actual)
    if isinstance(expected, str):
        return isinstance(actual, str) and _matches_text(expected, actual)
    return bool(expected == actual) and isinstance(expected, bool) == isinstance(actual, bool)


def _matches_list(expected: list[Any], actual: list[Any]) -> bool:
    reachable_indexes = {0}
    for item in expected:
        if item == ELLIPSIS and reachable_indexes:
            reachable_indexes = set(range(min(reachable_indexes), len(actual) + 1))
        else:
            reachable_indexes = {
                index + 1
                for index in reachable_indexes
                if index < len(actual) and matches_expected(item, actual[index])
            }
    return len(actual) in reachable_indexes


def _matches_text(expected: str, actual: str) -> bool:
    if ANY not in expected:
        return expected == actual or _matches_timestamp(expected, actual)
    prefix, *inner_parts, suffix = expected.split(ANY)
    position = len(prefix)
    for part in inner_parts:
        if (match_index := actual.find(part, position)) < 0:
            return False
        position = match_index + len(part)
    return actual.startswith(prefix) and actual[position:].endswith(suffix)


def _matches_timestamp(expected: str, actual: str) -> bool:
    """Compare two ISO timestamps. `expected` may omit the seconds and the UTC offset."""
    if _TIMESTAMP_PATTERN.match(expected) and _TIMESTAMP_PATTERN.match(actual):
        with suppress(ValueError):
            expected_time, actual_time = (
                datetime.fromisoformat(expected),
                datetime.fromisoformat(actual),
            )
            return (
                expected_time.isoformat()
                == actual_time.replace(
                    tzinfo=expected_time.tzinfo and actual_time.tzinfo
                ).isoformat()
            )
    return False


def contains_text(text: str, substring: str) -> bool:
    """Return whether `text` contains `substring`, ignoring case and expanding `<any>`."""
    return _matches_text(f"{ANY}{substring.casefold()}{ANY}", text.casefold())


def update_expectation(expected: Any, actual: Any) -> Any:
    """Return an expectation that matches `actual`, restricted to the keys of `expected`."""
    if matches_expected(expected, actual):
        return expected
    if isinstance(expected, dict) and isinstance(actual, dict):
        retained_fields = {
            key: update_expectation(value, actual[key])
            for key, value in expected.items()
            if key in actual
        }
        added_fields = {key: value for key, value in actual.items() if key not in expected}
        # A missing key was probably renamed, so include the added keys in that case.
        return (
            retained_fields
            if len(retained_fields) == len(expected)
            else retained_fields | added_fields
        )
    if isinstance(expected, list) and isinstance(actual, list):
        item_patterns = [item for item in expected if item != ELLIPSIS]
        if item_patterns:
            return [
                update_expectation(item_patterns[min(index, len(item_patterns) - 1)], item)
                for index, item in enumerate(actual)
            ]
    return actual


class AliasMap:
    """Bidirectional mapping between script and runtime values of ids and the workspace path."""

    def __init__(self, workspace: str) -> None:
        self._runtime_by_script_value: dict[Any, Any] = {WORKSPACE_PLACEHOLDER: workspace}
        self._seen_tokens: set[str] = set()

    def mark_seen(self, *values: Any) -> None:
        """Record the tokens in `values`, so that they are never treated as newly generated ids."""
        self._seen_tokens.update(_split_tokens(json.dumps(values, ensure_ascii=False, default=str)))

    def bind_new_ids(self, expected: Any, actual: Any) -> None:
        """Bind each new id in `actual` to the script id at the same position in `expected`."""
        for script_id, runtime_id in _iter_id_pairs(expected, actual, ""):
            is_new = not self._seen_tokens.issuperset(_split_tokens(str(runtime_id)))
            if (
                is_new
                and script_id not in self._runtime_by_script_value
                and runtime_id not in self._runtime_by_script_value.values()
            ):
                self._runtime_by_script_value[script_id] = runtime_id

    def to_runtime(self, value: Any) -> Any:
        return substitute_aliases(value, self._runtime_by_script_value)

    def to_script(self, value: Any) -> Any:
        return substitute_aliases(
            value,
            {
                runtime_id: script_id
                for script_id, runtime_id in self._runtime_by_script_value.items()
            },
        )


def _split_tokens(text: str) -> list[str]:
    return re.findall(r"[A-Za-z0-9][A-Za-z0-9_-]*", text.replace("\\n", " "))


def _iter_id_pairs(expected: Any, actual: Any, key: str) -> Iterator[tuple[Any, Any]]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        for name in (name for name in expected if name in actual):
            yield from _iter_id_pairs(expected[name], actual[name], name)
    elif isinstance(expected, list) and isinstance(actual, list):
        for pair in zip(expected, actual, strict=False):
            yield from _iter_id_pairs(*pair, key)
    elif type(expected) is type(actual) and type(actual) in (str, int):
        texts = str(expected), str(actual)
        if _ID_KEY_PATTERN.fullmatch(key) and all(map(_is_generated_id, texts)):
            yield expected, actual
        else:
            yield from zip(*map(_UUID_PATTERN.findall, texts), strict=False)


def _is_generated_id(text: str) -> bool:
    return bool(re.fullmatch(r"(?=.*\d)[\w.:/+=-]+|([\w-]*[_-])?[a-fA-F]{4,}|[\w-]{16,}", text))


def substitute_aliases(value: Any, aliases: dict[Any, Any]) -> Any:
    """Apply `aliases` to whole words in the strings of `value`, and to integers under id keys."""
    replacements = {
        str(source): str(target) for source, target in aliases.items() if source != target
    }
    replaceable_words = sorted(
        (source for source in replacements if not source.isdigit() or len(source) > 3), key=len
    )
    alternation = "|".join(map(re.escape, reversed(replaceable_words))) or "(?!)"
    pattern = re.compile(rf"(?<![A-Za-z0-9_])(?:{alternation})(?![A-Za-z0-9_-])")

    def substitute_value(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: substitute_value(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [substitute_value(item, key) for item in value]
        if type(value) in (str, int) and _ID_KEY_PATTERN.fullmatch(key) and value in aliases:
            return aliases[value]
        return (
            pattern.sub(lambda match: replacements[match[0]], value)
            if type(value) is str
            else value
        )

    return substitute_value(value, "")

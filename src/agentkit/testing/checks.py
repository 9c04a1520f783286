"""Comparison of an observed turn with its script's expectations."""

import difflib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentkit.agent.result import TurnResult
from agentkit.path_checks import is_regular_file
from agentkit.store.events import ToolResultEvent
from agentkit.testing.fakes import TurnFakes
from agentkit.testing.matching import AliasMap, contains_text, matches_expected, update_expectation
from agentkit.testing.script import UNSET, ExpectedCall, ScriptTurn, iter_calls
from agentkit.testing.yaml_documents import (
    BlockMapping,
    YamlMapping,
    YamlSequence,
    dump_yaml,
    to_plain_value,
)
from agentkit.text.sanitize import format_single_line

MAX_DIFF_LINES = 60


@dataclass(frozen=True)
class Failure:
    line: int
    text: str
    diff: str = ""
    is_stale: bool = False
    """Whether only an expectation is outdated, so that `--update` can rewrite it."""


@dataclass(frozen=True)
class ObservedCall:
    """Observed tool call, with runtime ids and paths replaced by the script's aliases."""

    tool_result: ToolResultEvent
    args: Mapping[str, Any]
    """Arguments as the model sent them, before resolution."""
    preview: str | None
    line: int | None
    is_injected_failure: bool

    @property
    def argument_variants(self) -> list[dict[str, Any]]:
        """Return the merged arguments twice: with requested, then resolved, values overriding."""
        return [{**self.tool_result.args, **self.args}, {**self.args, **self.tool_result.args}]

    def __str__(self) -> str:
        return (
            f"{self.tool_result.tool}"
            f" {format_single_line(json.dumps(self.args, ensure_ascii=False))}"
        )


@dataclass(frozen=True)
class ObservedTurn:
    """Tool calls, answer and file contents observed in one turn."""

    turn: ScriptTurn
    result: TurnResult
    seconds: float
    calls: Sequence[ObservedCall]
    answer: str
    files: Mapping[str, str | None]

    @classmethod
    def from_result(
        cls,
        fakes: TurnFakes,
        result: TurnResult,
        seconds: float,
        aliases: AliasMap,
        workspace: Path,
    ) -> ObservedTurn:
        turn, calls = fakes.turn, []
        for call in result.calls:
            change, scripted_call = fakes.changes.get(call.id), fakes.scripted_calls.get(call.id)
            requested_args, preview = (
                (change.asked, change.preview) if change else (call.args, None)
            )
            values = [call.args, call.result, call.message, requested_args, preview]
            args, value, message, requested_args, preview = aliases.to_script(values)
            tool_result = replace(call, args=args, result=value, message=message)
            injected_error = (scripted_call and scripted_call.fails) or getattr(
                turn.stub_results.get(call.tool), "fails", None
            )
            calls.append(
                ObservedCall(
                    tool_result,
                    requested_args,
                    preview,
                    scripted_call.line if scripted_call else None,
                    injected_error == call.message,
                )
            )
        paths = {name: workspace / name for name in turn.expect.get_mapping("files")}
        files = {
            file_name: path.read_text("utf-8", "replace") if is_regular_file(path) else None
            for file_name, path in paths.items()
        }
        return cls(turn, result, seconds, calls, *aliases.to_script([result.output, files]))

    @property
    def changes(self) -> list[ObservedCall]:
        return [call for call in self.calls if call.preview is not None]

    def pair_calls(self) -> list[tuple[ExpectedCall, ObservedCall | None]]:
        """Pair each expected call with a matching call, else a call of the same tool, else None."""
        expected_calls, unmatched_calls = self.turn.expected_calls, list(self.calls)
        call_by_index: dict[int, ObservedCall] = {}
        # Match the most specific expectations first, so a general one cannot consume their call.
        calls_by_specificity = sorted(
            enumerate(expected_calls), key=lambda indexed_call: -len(repr(indexed_call[1]))
        )
        for indexed_calls, is_strict in (
            (calls_by_specificity, True),
            (list(enumerate(expected_calls)), False),
        ):
            for index, expected in indexed_calls:
                same_tool_calls = (
                    call for call in unmatched_calls if call.tool_result.tool == expected.tool
                )
                candidate_calls = (
                    call
                    for call in same_tool_calls
                    if not (is_strict and find_call_mismatch(expected, call))
                )
                if index not in call_by_index and (call := next(candidate_calls, None)):
                    call_by_index[index] = call
                    unmatched_calls.remove(call)
        return [
            (expected, call_by_index.get(index)) for index, expected in enumerate(expected_calls)
        ]


def check_turn(observed_turn: ObservedTurn, *, is_replay: bool) -> Iterator[Failure]:
    turn, expect, call_pairs = (
        observed_turn.turn,
        observed_turn.turn.expect,
        observed_turn.pair_calls(),
    )
    if (status := observed_turn.result.status) != expect.get("status", "done"):
        text = f"The turn ended as `{status}`: {format_single_line(observed_turn.answer)}"
        yield Failure(expect.get_line("status"), text, is_stale="status" in expect)
        if status == "error":
            return
    for expected, call in call_pairs:
        if call is None:
            yield Failure(expected.line, f"{expected.tool} was not called.", is_stale=True)
        elif mismatch := find_call_mismatch(expected, call):
            yield mismatch
    if is_replay:
        yield from _check_unexpected_errors(observed_turn, [call for _, call in call_pairs])
    if expect.get("calls") == [] and not turn.expected_calls and observed_turn.calls:
        yield Failure(expect.get_line("calls"), "No call was expected.", is_stale=True)
    yield from _check_proposed_changes(observed_turn, [call for _, call in call_pairs])
    for substring in expect.get_strings("answer"):
        if not contains_text(observed_turn.answer, substring):
            text = (
                f"The answer does not contain {substring!r}:"
                f" {format_single_line(observed_turn.answer)}"
            )
            yield Failure(expect.get_line("answer"), text, is_stale=True)
    for name, actual in observed_turn.files.items():
        if not matches_expected(expected_text := expect["files"].get_typed(name, str), actual):
            diff = _format_diff(name, expected_text, actual)
            yield Failure(expect["files"].get_line(name), f"{name} differs.", diff, is_stale=True)


def find_call_mismatch(expected: ExpectedCall, call: ObservedCall) -> Failure | None:
    tool_result, tool_name, line = call.tool_result, expected.tool, expected.line
    if tool_result.status != expected.status:
        text = (
            f"{tool_name} ended as `{tool_result.status}`, not `{expected.status}`."
            f" {tool_result.message}"
        )
        # A failed call is not stale, so `--update` never stores a tool error as the expectation.
        return Failure(line, text.strip(), is_stale=tool_result.status == "ok")
    if expected.args is not UNSET:
        argument_variants = call.argument_variants
        if not any(matches_expected(expected.args, variant) for variant in argument_variants):
            diff = _format_diff("args", expected.args, argument_variants[0])
            return Failure(line, f"{tool_name} received unexpected arguments.", diff, is_stale=True)
    if expected.result is not UNSET and not matches_expected(expected.result, tool_result.result):
        line = _find_mismatch_line(expected.result, tool_result.result, line)
        diff = _format_diff(tool_name, expected.result, tool_result.result)
        return Failure(line, f"{tool_name} gave another result.", diff, is_stale=True)
    for name, substrings, actual in (
        ("message", expected.message, tool_result.message),
        ("preview", expected.preview, call.preview or ""),
    ):
        if missing_substrings := [
            substring for substring in substrings if not contains_text(actual, substring)
        ]:
            text = f"{tool_name}'s {name} does not contain {missing_substrings[0]!r}: {actual}"
            return Failure(line, text, is_stale=True)
    return None


def _check_unexpected_errors(
    observed_turn: ObservedTurn, matched_calls: Sequence[ObservedCall | None]
) -> Iterator[Failure]:
    """Yield a failure for each unexpected call error, and for a wrong `approve` list length.

    Scripted model steps continue after a tool error, which would otherwise go undetected.
    """
    turn = observed_turn.turn
    for call in observed_turn.calls:
        tool_result = call.tool_result
        is_declined = tool_result.status == "denied" and turn.approve is not None
        if not (
            tool_result.status == "ok"
            or is_declined
            or call.is_injected_failure
            or call in matched_calls
        ):
            text = f"{tool_result.tool} ended as `{tool_result.status}`. {tool_result.message}"
            if tool_result.status == "denied":
                text += " Set `approve: true` or `false` on the turn."
            yield Failure(call.line or turn.source.line, text)
    if isinstance(turn.approve, Sequence) and len(turn.approve) != len(observed_turn.changes):
        text = f"`approve` has {len(turn.approve)} values for {len(observed_turn.changes)} changes."
        yield Failure(turn.source.get_line("approve"), text)


def _check_proposed_changes(
    observed_turn: ObservedTurn, matched_calls: Sequence[ObservedCall | None]
) -> Iterator[Failure]:
    """Yield a failure for each proposed change that the turn neither expects nor scripts."""
    turn, proposed_tools = (
        observed_turn.turn,
        [call.tool_result.tool for call in observed_turn.changes],
    )
    if "changes" in turn.expect:
        if Counter(expected_tools := turn.expect.get_strings("changes")) != Counter(proposed_tools):
            text = f"Proposed {', '.join(proposed_tools) or 'no change'}"
            text += f", but expected {', '.join(expected_tools) or 'no change'}."
            yield Failure(turn.expect.get_line("changes"), text, is_stale=True)
        return
    expected_counts = Counter(expected_call.tool for expected_call in turn.expected_calls)
    unexpected_counts = Counter(proposed_tools) - (
        expected_counts | Counter(scripted_call.tool for scripted_call in iter_calls(turn.model))
    )
    for call in observed_turn.changes:
        if call.tool_result.tool in unexpected_counts and call not in matched_calls:
            yield Failure(turn.source.line, f"An unexpected change was proposed: {call.preview}")


def _find_mismatch_line(expected: Any, actual: Any, line: int) -> int:
    if isinstance(expected, YamlMapping) and isinstance(actual, dict):
        key = next(
            field_name
            for field_name, field_value in expected.items()
            if not matches_expected({field_name: field_value}, actual)
        )
        return _find_mismatch_line(expected[key], actual.get(key), expected.get_line(key))
    if (
        isinstance(expected, YamlSequence)
        and isinstance(actual, list)
        and len(expected) == len(actual)
    ):
        for expected_item, actual_item, item_line in zip(
            expected, actual, expected.lines, strict=True
        ):
            if not matches_expected(expected_item, actual_item):
                return _find_mismatch_line(expected_item, actual_item, item_line)
    return line


def _format_diff(name: str, expected: Any, actual: Any) -> str:
    values = (to_plain_value(expected), to_plain_value(update_expectation(expected, actual)))
    expected_lines, actual_lines = [
        dump_yaml({name: BlockMapping(value) if isinstance(value, dict) else value}).splitlines()
        for value in values
    ]
    lines = list(
        difflib.unified_diff(expected_lines, actual_lines, "expected", "actual", lineterm="")
    )
    lines = [line[:400] for line in lines if not line.startswith("@@")]
    if len(lines) > MAX_DIFF_LINES:
        lines[MAX_DIFF_LINES:] = [f"… and {len(lines) - MAX_DIFF_LINES:,} more lines"]
    return "\n".join(lines)

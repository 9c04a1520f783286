"""In-place rewriting of stale expectations, preserving the remaining text of a script file."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from agentkit.errors import AgentkitError
from agentkit.testing.checks import ObservedCall, ObservedTurn, find_call_mismatch
from agentkit.testing.matching import contains_text, matches_expected, update_expectation
from agentkit.testing.runner import ScriptResult, ScriptRunner
from agentkit.testing.script import EXPECT_KEYS, UNSET, Script, load_scripts
from agentkit.testing.yaml_documents import BlockMapping, YamlMapping, read_text, to_plain_value
from agentkit.testing.yaml_edits import EntryEdit, apply_edits, expand_affected_aliases
from agentkit.workspace.atomic_writer import write_output_file
from agentkit.workspace.line_endings import copy_line_endings, detect_line_ending


def update_files(
    script_runner: ScriptRunner, results: list[ScriptResult], print_message: Callable[[str], None]
) -> list[ScriptResult]:
    """Rewrite stale expectations and return `results` with the updated scripts' results replaced.

    A file is written only if its updated scripts pass.
    """
    updated_results: dict[int, ScriptResult] = {}
    stale_results = [
        result
        for result in results
        if result.failures and all(failure.is_stale for failure in result.failures)
    ]
    for path, group in groupby(stale_results, lambda script_result: script_result.script.path):
        old_results, old_text = list(group), read_text(path)
        try:
            text = _rewrite_expectations(path, old_results)
            scripts = _load_scripts_by_original_line(path, text)
            new_results = [
                script_runner.run_script(scripts[script_result.script.source.line])
                for script_result in old_results
            ]
        except AgentkitError as error:
            print_message(f"Skipped {path}: the updated script would be invalid. {error}")
            continue
        if any(script_result.failures for script_result in new_results):
            print_message(f"Skipped {path}: {_explain_failure(old_results, new_results)}")
            continue
        if read_text(path) != old_text:
            print_message(f"Skipped {path}: it was modified during the replay.")
            continue
        old_content = path.read_bytes().decode()
        text = "\ufeff" + text if old_content.startswith("\ufeff") else text
        text = copy_line_endings(old_content, text, detect_line_ending(old_content))
        write_output_file(path, text.encode(), overwrite=True)
        updated_results |= dict(zip(map(id, old_results), new_results, strict=True))
        print_message(f"Updated {path}.")
    return [updated_results.get(id(script_result), script_result) for script_result in results]


def _explain_failure(
    old_results: Sequence[ScriptResult], new_results: Sequence[ScriptResult]
) -> str:
    has_varying_value = any(
        _update_expectations(old_turn) != _update_expectations(new_turn)
        for old_result, new_result in zip(old_results, new_results, strict=True)
        for old_turn, new_turn in zip(old_result.turns, new_result.turns, strict=False)
    )
    if has_varying_value:
        return "it would still fail. For a value that varies, write <any>."
    failure_texts = filter(None, (result.format_failures() for result in new_results))
    return "\n".join(["it would still fail:", *failure_texts])


def _load_scripts_by_original_line(path: Path, text: str) -> dict[int, Script]:
    """Parse the edited `text`, and key each script by its first line in the file at `path`."""
    original_lines = [script.source.line for script in load_scripts(path)]
    return dict(zip(original_lines, load_scripts(path, text), strict=True))


def _rewrite_expectations(path: Path, results: Sequence[ScriptResult]) -> str:
    """Return the text of the script file at `path`, with expectations that match `results`."""

    def iter_all_edits(text: str) -> Iterator[EntryEdit]:
        scripts = _load_scripts_by_original_line(path, text)
        for script_result in results:
            turns = scripts[script_result.script.source.line].turns
            for turn, observed_turn in zip(turns, script_result.turns, strict=False):
                yield from _iter_edits(turn.source, _update_expectations(observed_turn))

    text = read_text(path)
    # An expanded alias is in flow style, so its edit can be wider and affect further aliases.
    while (expanded_text := expand_affected_aliases(text, iter_all_edits(text))) != text:
        text = expanded_text
    return apply_edits(text, iter_all_edits(text))


def _iter_edits(turn_source: YamlMapping, new_expect: dict[str, Any]) -> Iterator[EntryEdit]:
    if new_expect == (old_expect := turn_source.get_mapping("expect")):
        return
    if new_expect.keys() != old_expect.keys() or old_expect.is_flow_style:
        yield EntryEdit(
            *turn_source.nodes["expect"], BlockMapping(new_expect), turn_source.is_flow_style
        )
    else:
        yield from (
            EntryEdit(*old_expect.nodes[key], new_expect[key])
            for key in old_expect
            if new_expect[key] != old_expect[key]
        )


def _update_expectations(observed_turn: ObservedTurn) -> dict[str, Any]:
    old_expect, call_pairs = observed_turn.turn.expect, observed_turn.pair_calls()
    new_expect = to_plain_value(old_expect)
    short_form_names = [name for name in old_expect if name not in EXPECT_KEYS]
    for name, (expected, call) in zip(short_form_names, call_pairs, strict=False):
        if call is None:
            del new_expect[name]
        elif expected.result is not UNSET:
            new_expect[name] = update_expectation(new_expect[name], call.tool_result.result)
    if "calls" in old_expect:
        long_form_pairs = zip(
            old_expect.get_mappings("calls", ""), call_pairs[len(short_form_names) :], strict=True
        )
        new_expect["calls"] = [
            _update_expected_call(mapping, call)
            if find_call_mismatch(expected, call)
            else BlockMapping(to_plain_value(mapping))
            for mapping, (expected, call) in long_form_pairs
            if call
        ] or [
            BlockMapping(tool=call.tool_result.tool)
            for call in observed_turn.calls
            if not short_form_names
        ]
        if not new_expect["calls"] and observed_turn.calls:
            del new_expect["calls"]
    proposed_tools = [call.tool_result.tool for call in observed_turn.changes]
    if "changes" in old_expect and sorted(old_expect.get_strings("changes")) != sorted(
        proposed_tools
    ):
        new_expect["changes"] = proposed_tools
    if "status" in old_expect:
        new_expect["status"] = observed_turn.result.status
    if not all(
        contains_text(observed_turn.answer, substring)
        for substring in old_expect.get_strings("answer")
    ):
        new_expect["answer"] = observed_turn.answer
    for name, text in observed_turn.files.items():
        if not matches_expected(old_expect["files"].get_typed(name, str), text):
            new_expect["files"][name] = text
    return dict(new_expect)


def _update_expected_call(mapping: YamlMapping, call: ObservedCall) -> BlockMapping:
    tool_result, updated_mapping = call.tool_result, BlockMapping(to_plain_value(mapping))
    if "status" in updated_mapping:
        updated_mapping["status"] = tool_result.status
    for key, actual in (("args", call.argument_variants[0]), ("result", tool_result.result)):
        if key in updated_mapping:
            updated_mapping[key] = update_expectation(updated_mapping[key], actual)
    for key, text in (("message", tool_result.message), ("preview", call.preview or "")):
        if not all(contains_text(text, substring) for substring in mapping.get_strings(key)):
            updated_mapping[key] = text
    return updated_mapping

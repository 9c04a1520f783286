"""Recorder that converts a conversation to a script and adjusts it until its replay passes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from agentkit.errors import AgentkitError
from agentkit.plugins import load_plugins
from agentkit.settings_sources import merge_tables
from agentkit.store.events import UserMessageEvent
from agentkit.testing import environment, snapshot
from agentkit.testing.checks import ObservedCall, ObservedTurn
from agentkit.testing.fakes import can_run_live, is_stubbed
from agentkit.testing.matching import ANY, ELLIPSIS, WORKSPACE_PLACEHOLDER, matches_expected
from agentkit.testing.runner import ScriptResult, ScriptRunner
from agentkit.testing.script import get_allowed_settings, load_scripts
from agentkit.testing.transcript import DraftCall, DraftTurn, build_draft_turns, format_local_time
from agentkit.testing.yaml_documents import BlockMapping, dump_yaml
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.redaction import Redactor
from agentkit.toolkit.results import to_json
from agentkit.toolkit.tools import Tool

MAX_MINIMIZATION_REPLAYS = 40


@dataclass(frozen=True)
class Recording:
    """Recorded script and its report. Fields other than `text` are keys of `record --json`."""

    text: str
    turns: int
    embedded: list[str]
    listed: list[str]
    """Files recorded by name, size and modification time only."""
    setup: list[str]
    played: list[str]
    """Change tools that are stubbed unless listed under `live:`."""
    canned: list[str]
    """Other tools that are stubbed with their recorded result."""
    unchecked: list[str]
    """Paths of the result fields that differed in a replay and are not verified."""
    problem: str
    """Failure report of the last replay, or an empty string if it passed."""


def record_conversation(
    ctx: Context, conversation_name: str, tools: Mapping[str, Tool], path: Path
) -> Recording:
    """Build a script from a conversation. `path` locates the project and is not written.

    Raises:
        AgentkitError: If the conversation has no model reply or started in another workspace.
    """
    entries = ctx.journal.list_entries(ctx.journal.get_conversation(conversation_name).id)
    user_messages = [
        entry.event
        for entry in entries
        if isinstance(entry.event, UserMessageEvent) and not entry.event.direct
    ]
    zone_name = user_messages and user_messages[0].now.partition("[")[2].removesuffix("]")
    if zone_name:
        ctx = environment.override_settings(ctx, timezone=ZoneInfo(zone_name))
    turns = build_draft_turns(entries, tools, ctx.settings.zone)
    if not turns:
        raise AgentkitError(
            f"Conversation {conversation_name} has no model reply. Send a message first."
        )
    if (original_workspace := turns[0].message.workspace) != str(ctx.workspace):
        raise AgentkitError(
            f"Conversation {conversation_name} started in {original_workspace}. Record it from that"
            " directory."
        )
    recorder = _Recorder(ctx, tools, path, turns)
    recorder.files = snapshot.snapshot_files(ctx, entries, recorder.calls, tools)
    recorder.minimize_setup(snapshot.snapshot_state(ctx, entries[0].at, tools))
    return recorder.finalize_recording()


@dataclass
class _Recorder:
    ctx: Context
    tools: Mapping[str, Tool]
    path: Path
    turns: Sequence[DraftTurn]
    files: BlockMapping = field(default_factory=BlockMapping)
    setup: list[BlockMapping] = field(default_factory=list)
    unchecked_paths: list[str] = field(default_factory=list)
    has_passed: bool = False
    """Whether a replay with the current `setup` has already passed."""

    def __post_init__(self) -> None:
        self.calls = [call for turn in self.turns for call in turn.calls]
        self.tool_names = sorted({call.tool_result.tool for call in self.calls})
        tools_directory = (
            environment.find_project_directory(self.path, self.ctx.workspace) / "tools"
        )
        self.stubs = BlockMapping()
        # Replay loads only the project's tools and installed ones.
        for name in self.tool_names:
            tool = self.tools.get(name)
            source = Path(tool.source) if tool and not tool.builtin else Path()
            is_outside_project = source.is_absolute() and source.parent != tools_directory
            if tool is None or is_outside_project or tool.source.startswith("mcp:"):
                self._add_stub(name)

    def _add_stub(self, name: str) -> None:
        has_changes = any(name in turn.changes for turn in self.turns)
        self.stubs[name] = BlockMapping(effect="change" if has_changes else "read")
        if tool := self.tools.get(name):
            spec = {"description": tool.description, "schema": tool.parameters}
            self.stubs[name] = BlockMapping(effect=tool.effect, **spec)
        for call in self.calls:
            if call.tool_result.tool == name:
                call.stub_result()

    def render_script(self) -> str:
        turn_pairs = pairwise([self.turns[0], *self.turns])
        script = {
            "version": 1,
            "now": format_local_time(self.turns[0].now),
            "timezone": str(self.ctx.settings.zone),
            "settings": self._collect_settings(),
            "files": self.files,
            "setup": self.setup,
            "stubs": self.stubs,
            "turns": [
                turn.to_mapping(has_time_changed=turn.now != previous_turn.now)
                for previous_turn, turn in turn_pairs
            ],
        }
        return dump_yaml(
            _Sanitizer(self.ctx)({key: value for key, value in script.items() if value})
        )

    def _collect_settings(self) -> dict[str, Any]:
        settings = _filter_allowed_settings(
            merge_tables(source.values for source in reversed(self.ctx.settings.sources)),
            {key: subkeys for key, subkeys in get_allowed_settings().items() if subkeys},
        )
        step_count = max(len(turn.steps) for turn in self.turns) + 1
        limit_setting = {"max_iterations": step_count} if step_count > 10 else {}
        return dict(to_json(settings)) | limit_setting

    def replay_script(self, *, fail_fast: bool = False) -> ScriptResult:
        # Later replays do not load `.env`, so a tool that depends on it must be stubbed.
        file_sources = (source for source in self.ctx.settings.sources if source.scope != "process")
        excluded_variables = {name for source in file_sources for name in source.variables}
        script_runner = ScriptRunner(
            self.ctx.workspace,
            continue_on_failure=True,
            fail_fast=fail_fast,
            excluded_variables=excluded_variables,
        )
        script_result = script_runner.run_script(load_scripts(self.path, self.render_script())[0])
        for name in script_result.missing_tools:
            self._add_stub(name)
        return (
            script_runner.run_script(load_scripts(self.path, self.render_script())[0])
            if script_result.missing_tools
            else script_result
        )

    def minimize_setup(self, candidates: list[BlockMapping]) -> None:
        """Set `setup` to the required subset of `candidates`, to omit unrelated user data."""
        if not candidates:
            return
        # Each trial is a full replay, so test the most probable subsets first.
        used_modules = {self._get_tool_module(name) for name in self.tool_names}
        related_steps = [
            step for step in candidates if self._get_tool_module(next(iter(step))) in used_modules
        ]
        if not self._score_setup([], fail_fast=True):
            retained_steps, best_score = [], 0
        elif related_steps and not self._score_setup(related_steps, fail_fast=True):
            retained_steps, best_score = related_steps, 0
        else:
            retained_steps, best_score = self._filter_runnable_steps(candidates)
        chunk_size, replay_count = len(retained_steps), 0
        while retained_steps and chunk_size > 1 and replay_count < MAX_MINIMIZATION_REPLAYS:
            chunk_size, start = (chunk_size + 1) // 2, 0
            while start < len(retained_steps) and replay_count < MAX_MINIMIZATION_REPLAYS:
                reduced_steps, replay_count = (
                    retained_steps[:start] + retained_steps[start + chunk_size :],
                    replay_count + 1,
                )
                if (
                    score := self._score_setup(reduced_steps, fail_fast=not best_score)
                ) <= best_score:
                    retained_steps, best_score = reduced_steps, score
                else:
                    start += chunk_size
        self.setup, self.has_passed = retained_steps, not best_score

    def _get_tool_module(self, name: str) -> str:
        """Return the module name of the tool or setup step `name`, or an empty string."""
        for plugin_name, plugin in load_plugins().items():
            if name in plugin.restore:
                return plugin_name
        return Path(self.tools[name].source).stem if name in self.tools else ""

    def _filter_runnable_steps(
        self, candidates: list[BlockMapping]
    ) -> tuple[list[BlockMapping], int]:
        """Return the `candidates` that succeed and their score, or no steps if that is no worse."""
        baseline_score = self._score_setup([])
        # Steps can fail at the script's `now`, for example a booking that is in the past.
        self.setup = candidates
        script = load_scripts(self.path, self.render_script())[0]
        failed_lines = {failure.line for failure in self.replay_script(fail_fast=True).failures}
        runnable_steps = [
            candidate
            for candidate, scripted_call in zip(candidates, script.setup, strict=True)
            if scripted_call.line not in failed_lines
        ]
        score = self._score_setup(runnable_steps)
        return (runnable_steps, score) if score < baseline_score else ([], baseline_score)

    def _score_setup(self, setup: list[BlockMapping], *, fail_fast: bool = False) -> int:
        """Replay with `setup` and return a failure score, which is 0 if the script passes.

        With `fail_fast`, only the distinction between zero and non-zero is meaningful.
        """
        self.setup = setup
        script_result = self.replay_script(fail_fast=fail_fast)
        if not script_result.turns:
            return 10**9
        return sum(1 + len(failure.diff) for failure in script_result.failures)

    def finalize_recording(self) -> Recording:
        # Require two consecutive passes, because a nondeterministic value can match by chance.
        pass_count, remaining_replays = int(self.has_passed), len(self.calls) + 6
        while pass_count < 2 and (remaining_replays := remaining_replays - 1):
            script_result = self.replay_script()
            pass_count = 0 if script_result.failures else pass_count + 1
            if script_result.failures and not any(
                map(self._reconcile_turn, self.turns, script_result.turns, strict=False)
            ):
                break
        stubbed_change_tools = [
            tool_name
            for tool_name in self.tool_names
            if tool_name not in self.stubs and is_stubbed(self.tools[tool_name])
            if can_run_live(self.tools[tool_name])
        ]
        return Recording(
            self.render_script(),
            len(self.turns),
            embedded=[name for name, file_spec in self.files.items() if "size" not in file_spec],
            listed=[name for name, file_spec in self.files.items() if "size" in file_spec],
            setup=[next(iter(step)) for step in self.setup],
            played=stubbed_change_tools,
            canned=sorted(
                {call.tool_result.tool for call in self.calls if call.is_stubbed}
                - set(stubbed_change_tools)
            ),
            unchecked=list(dict.fromkeys(self.unchecked_paths)),
            problem=script_result.format_failures(),
        )

    def _reconcile_turn(self, turn: DraftTurn, observed_turn: ObservedTurn) -> bool:
        """Update `turn` to match `observed_turn`. Return whether it was modified."""
        call_pairs = list(zip(turn.calls, observed_turn.pair_calls(), strict=True))
        for call, (expected, replayed_call) in call_pairs:
            if (
                replayed_call
                and replayed_call.tool_result.status != expected.status
                and not call.is_stubbed
            ):
                # Stub one call per replay, because later failures may cascade from this one.
                call.stub_result()
                return call.is_stubbed
        relaxation_results = [
            self._relax_expectation(call, expected_call.result, replayed_call)
            for call, (expected_call, replayed_call) in call_pairs
            if replayed_call
        ]
        previous_expectations = turn.changes, turn.status
        turn.changes = [call.tool_result.tool for call in observed_turn.changes]
        turn.status = "limit" if observed_turn.result.status == "limit" else "done"
        return any(relaxation_results) or previous_expectations != (turn.changes, turn.status)

    def _relax_expectation(
        self, call: DraftCall, expected: Any, replayed_call: ObservedCall
    ) -> bool:
        if "result" not in call.expected or matches_expected(
            expected, replayed_call.tool_result.result
        ):
            return False
        differences: list[tuple[str, Any]] = []
        relaxed_result = _mask_differences(
            expected, replayed_call.tool_result.result, call.tool_result.tool, differences
        )
        # A differing list from a built-in tool means missing state. Masking it would verify
        # nothing, so stub the call instead.
        has_list_difference = any(isinstance(value, list) for _, value in differences)
        if relaxed_result == ANY or (
            has_list_difference and self.tools[call.tool_result.tool].builtin
        ):
            call.stub_result()
        else:
            call.expected["result"] = relaxed_result
            self.unchecked_paths += [field_path for field_path, _ in differences]
        return True


def _mask_differences(
    expected: Any, actual: Any, field_path: str, differences: list[tuple[str, Any]]
) -> Any:
    """Return `expected` with `<any>` where `actual` differs, and append to `differences`."""
    if matches_expected(expected, actual):
        return expected
    if isinstance(expected, dict) and isinstance(actual, dict):
        differences += [
            (f"{field_path}.{key}", expected[key]) for key in expected if key not in actual
        ]
        common_keys = (key for key in expected if key in actual)
        return {
            common_key: _mask_differences(
                expected[common_key], actual[common_key], f"{field_path}.{common_key}", differences
            )
            for common_key in common_keys
        }
    if isinstance(expected, list) and isinstance(actual, list):
        has_ellipsis = expected[-1:] == [ELLIPSIS]
        items = expected[:-1] if has_ellipsis else expected
        if len(items) == len(actual) or (has_ellipsis and len(items) < len(actual)):
            pairs = zip(items, actual, strict=False)
            masked_items = [_mask_differences(*pair, field_path, differences) for pair in pairs]
            return [*masked_items, ELLIPSIS] if has_ellipsis else masked_items
    differences.append((field_path, expected))
    if not (isinstance(expected, str) and isinstance(actual, str)):
        return ANY
    expected_words, actual_words = (re.split(r"(\s+)", text) for text in (expected, actual))
    prefix = _find_common_prefix(expected_words, actual_words)
    suffix = _find_common_prefix(
        expected_words[len(prefix) :][::-1], actual_words[len(prefix) :][::-1]
    )
    return "".join([*prefix, ANY, *reversed(suffix)])


def _find_common_prefix(expected_words: list[str], actual_words: list[str]) -> list[str]:
    pairs = zip(expected_words, actual_words, strict=False)
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _filter_allowed_settings(
    values: Mapping[str, Any], allowed_keys: Mapping[str, Any]
) -> dict[str, Any]:
    filtered_values = {
        key: _filter_allowed_settings(value, allowed_keys[key]) if allowed_keys[key] else value
        for key, value in values.items()
        if key in allowed_keys
    }
    return {key: value for key, value in filtered_values.items() if value != {}}


class _Sanitizer:
    """Callable that replaces secrets, the user name and local paths with placeholders."""

    def __init__(self, ctx: Context) -> None:
        self._redact, self._user = Redactor(ctx.settings), ctx.user
        home = ctx.settings.home
        placeholders = {
            Path.home(): "~",
            home.config: "~",
            home.data: "~",
            ctx.workspace: WORKSPACE_PLACEHOLDER,
        }
        self._path_placeholders = {
            str(path): placeholder
            for path, placeholder in placeholders.items()
            if path != path.parent
        }

    def __call__(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            mapping_type = BlockMapping if isinstance(value, BlockMapping) else dict
            return mapping_type({self(name): self(item, name) for name, item in value.items()})
        if isinstance(value, list):
            return [self(item, key) for item in value]
        if not isinstance(value, str) or key == "base64":
            return value
        if key in ("owner", "user") and value == self._user:
            return environment.TEST_USER
        for path in sorted(self._path_placeholders, key=len, reverse=True):
            value = re.sub(
                rf"(?<![\w.-]){re.escape(path)}(?![\w-])", self._path_placeholders[path], value
            )
        return self._redact(value)

"""Script runner for replay (scripted model steps) and eval (a real model)."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import indent

from agentkit.agent.executor import AgentExecutor
from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.memory.buffer import BufferMemory
from agentkit.models.gateway import Gateway
from agentkit.models.scripted import ScriptedModel
from agentkit.store.events import ModelUsageEvent
from agentkit.testing import environment
from agentkit.testing.checks import Failure, ObservedTurn, check_turn
from agentkit.testing.fakes import TurnFakes, can_run_live, create_stub_tool, is_stubbed
from agentkit.testing.fixtures import list_setup_only_steps, run_setup, write_files
from agentkit.testing.matching import AliasMap
from agentkit.testing.script import Script
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.discovery import RESERVED_TOOL_NAMES
from agentkit.toolkit.threads import run_sync
from agentkit.toolkit.tools import Tool

# User settings that an eval inherits, in addition to the model.
_INHERITED_SETTINGS = (
    "embedding_model",
    "max_iterations",
    "turn_timeout",
    "tool_timeout",
    "turn_token_limit",
)


@dataclass
class ScriptResult:
    script: Script
    turns: list[ObservedTurn] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    stubbed_tools: set[str] = field(default_factory=set)
    """Names of the tools that returned a stub result instead of running."""
    missing_tools: list[str] = field(default_factory=list)

    @property
    def usage(self) -> list[ModelUsageEvent]:
        return [usage_event for turn in self.turns for usage_event in turn.result.usage]

    @property
    def seconds(self) -> float:
        return sum(turn.seconds for turn in self.turns)

    def format_failures(self) -> str:
        """Format each failure as `path:line: text`, followed by its indented diff."""
        failure_texts = (
            f"{self.script.path}:{failure.line}: {failure.text}\n{indent(failure.diff, '  ')}"
            for failure in self.failures
        )
        return "\n".join(text.rstrip() for text in failure_texts)


@dataclass(frozen=True)
class ScriptRunner:
    root: Path
    """Root directory of the project under test."""
    tool_directories: Sequence[Path] = ()
    gateway: Gateway | None = None
    """Gateway to the real model for an eval, or None for a replay."""
    continue_on_failure: bool = False
    """Continue after a failed turn, although its failure may cascade to later turns."""
    fail_fast: bool = False
    """Stop after the first turn with any failure, even a stale expectation."""
    excluded_variables: Collection[str] = ()
    """Names of the environment variables to unset during a run."""

    def warm_up(self, script: Script) -> str:
        """Preload the model and prompt so that turn timings exclude them. Return the model name."""
        if self.gateway is None:
            return "scripted"
        project_directory = environment.find_project_directory(script.path, self.root)
        with environment.open_temporary_context({}, project_directory) as ctx:
            tools = environment.load_tools(self.tool_directories).tools
            run_sync(AgentExecutor(tools, context=ctx, gateway=self.gateway).preload_model())
            return run_sync(self.gateway.get_model(ctx)).name

    def run_script(self, script: Script) -> ScriptResult:
        script_result, project_directory = (
            ScriptResult(script),
            environment.find_project_directory(script.path, self.root),
        )
        overrides = {
            name: getattr(self.gateway.settings, name)
            for name in _INHERITED_SETTINGS
            if self.gateway
        }
        overrides |= {**script.settings, "now": script.now, "timezone": script.timezone}
        with ExitStack() as stack:
            try:
                ctx = stack.enter_context(
                    environment.open_temporary_context(overrides, project_directory)
                )
            except AgentkitError as error:
                raise script.source.build_error("settings", error) from error
            stack.enter_context(environment.isolate_process(ctx, self.excluded_variables))
            write_files(script, ctx)
            tools = self._load_tools(script_result, project_directory)
            aliases = AliasMap(str(ctx.workspace))
            if not script_result.failures:
                script_result.failures += run_setup(script.setup, script, ctx, tools, aliases)
            if not script_result.failures:
                self._run_turns(script_result, ctx, tools, aliases)
        return script_result

    def _load_tools(self, script_result: ScriptResult, project_directory: Path) -> dict[str, Tool]:
        script = script_result.script
        line_by_tool = {
            tool_name: line
            for tool_name, line in script.get_tool_lines().items()
            if tool_name not in (*RESERVED_TOOL_NAMES, *list_setup_only_steps())
        }
        installed_names = {tool.name for tool in environment.load_tools(()).tools}
        project_tool_names = [
            name
            for name in line_by_tool
            if name not in installed_names and name not in script.stubs
        ]
        # An eval offers all of a trusted project's tools, as in production, even if unreferenced.
        needs_project_tools = project_tool_names or (
            self.gateway and self.gateway.settings.home.is_trusted(project_directory)
        )
        discovery = environment.load_tools(
            self.tool_directories,
            project_directory if needs_project_tools else None,
            project_tool_names,
        )
        tools = {tool.name: tool for tool in discovery.tools}
        tools |= {name: create_stub_tool(name, spec) for name, spec in script.stubs.items()}
        for name in script.live:
            if name in tools and not can_run_live(tools[name]):
                raise script.source.build_error(
                    "live", f"{name} is never live. Give its result as `returns:`."
                )
        script_result.missing_tools = [
            name for name in reversed(project_tool_names) if name not in tools
        ]
        for name in script_result.missing_tools:
            load_errors = "\n".join(discovery.errors)
            script_result.failures.append(
                Failure(
                    line_by_tool[name],
                    str(build_unknown_name_error("tool", name, tools)),
                    load_errors,
                )
            )
        return tools

    def _run_turns(
        self,
        script_result: ScriptResult,
        ctx: Context,
        tools: Mapping[str, Tool],
        aliases: AliasMap,
    ) -> None:
        script, model = script_result.script, ScriptedModel()
        gateway = self.gateway or Gateway(ctx.settings, model)
        executor = AgentExecutor([], BufferMemory(), context=ctx, gateway=gateway)
        for turn in script.turns:
            if turn.now:
                executor.context = gateway.bind_context(
                    ctx := environment.override_settings(ctx, now=turn.now)
                )
            if failures := list(run_setup(turn.setup, script, ctx, tools, aliases)):
                script_result.failures += failures
                break
            fakes = TurnFakes(turn, ctx, aliases)
            model.default = fakes.generate_reply
            executor.tools = [
                fakes.patch_tool(tool, is_stubbed(tool, script.live)) for tool in tools.values()
            ]
            start_time = time.perf_counter()
            text, attachments = aliases.to_runtime([turn.user, turn.attachments])
            aliases.mark_seen(text)
            approvals = ApprovalPolicy(fakes.approve_change)
            result = run_sync(executor.run_turn(text, attachments, approvals, fakes.handle_event))
            observed_turn = ObservedTurn.from_result(
                fakes, result, time.perf_counter() - start_time, aliases, ctx.workspace
            )
            script_result.turns.append(observed_turn)
            script_result.stubbed_tools |= fakes.stubbed_tools
            script_result.failures += check_turn(observed_turn, is_replay=not self.gateway)
            if not self.gateway:
                script_result.failures += [
                    Failure(*mismatch) for mismatch in fakes.find_step_mismatches()
                ]
            has_diverged = any(
                self.gateway or not failure.is_stale for failure in script_result.failures
            )
            if (has_diverged and not self.continue_on_failure) or (
                script_result.failures and self.fail_fast
            ):
                break

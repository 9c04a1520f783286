"""Scripted agent for Python tests, with the same isolation as a script replay."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentkit.agent.executor import AgentExecutor
from agentkit.errors import AgentkitError
from agentkit.memory.buffer import BufferMemory
from agentkit.models.scripted import ScriptedModel
from agentkit.testing import environment
from agentkit.testing.fakes import is_stubbed, wrap_stub_result
from agentkit.testing.script import DEFAULT_NOW
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.threads import run_sync
from agentkit.toolkit.tools import Tool, wrap_langchain_tool


@dataclass
class ScriptedAgent:
    executor: AgentExecutor
    model: ScriptedModel
    tools: list[Any]
    """Available tools. Append any that are not defined in `tools/`."""
    returns: dict[str, Any] = field(default_factory=dict)
    """Stub result to return, or exception to raise, keyed by tool name."""
    live: set[str] = field(default_factory=set)
    """Names of the change tools that run instead of being stubbed."""

    @property
    def workspace(self) -> Path:
        return self.executor.context.workspace

    def ask(self, text: str, *steps: Any, approve: bool = False) -> dict[str, Any]:
        """Run one turn with `steps` as the model's replies. Return the executor's `invoke` result.

        Args:
            text: The user message.
            steps: Model replies, all of which must be consumed.
            approve: The decision for every proposed change.
        """
        self.model.add_steps(*steps)
        self.executor.tools = list(self._build_tool_map().values())
        self.executor.approvals = ApprovalPolicy(lambda _: approve)
        result = self.executor.invoke(text)
        self.model.assert_finished()
        return result

    def call(self, tool: str, /, **args: Any) -> Any:
        """Run `tool` with approval and return its JSON result. Raise `AgentkitError` on failure."""
        approvals = ApprovalPolicy(lambda _: True)
        tool_result = run_sync(
            call_tool(self.executor.context, self._build_tool_map(), tool, args, approvals)
        )
        if tool_result.status != "ok":
            raise AgentkitError(tool_result.message)
        return tool_result.result

    def _build_tool_map(self) -> Mapping[str, Tool]:
        return {tool.name: self._patch_tool(tool) for tool in map(wrap_langchain_tool, self.tools)}

    def _patch_tool(self, tool: Tool) -> Tool:
        def get_stub_result(**args: Any) -> Any:
            if tool.name not in self.returns:
                raise AgentkitError(
                    f"{tool.name} was not run, because it has external effects. "
                    "Set its result in `returns`, or add it to `live`."
                )
            if isinstance(result := self.returns[tool.name], Exception):
                raise result
            return wrap_stub_result(result, args)

        if tool.name not in self.returns and not is_stubbed(tool, self.live):
            return tool
        return tool.model_copy(update={"func": get_stub_result, "coroutine": None, "preview": None})


@contextmanager
def open_sandbox(project_directory: Path | None = None, **settings: Any) -> Iterator[ScriptedAgent]:
    """Yield an agent with a temporary home directory and workspace.

    Args:
        project_directory: Directory whose `tools/` and `prompts/` are loaded.
        settings: Overrides of the default settings.
    """
    project_directory = project_directory and project_directory.resolve()
    overrides = {"now": DEFAULT_NOW, "timezone": "UTC"} | settings
    with (
        environment.open_temporary_context(overrides, project_directory) as ctx,
        environment.isolate_process(ctx),
    ):
        discovery, model = environment.load_tools((), project_directory), ScriptedModel()
        if discovery.errors:
            raise AgentkitError("\n".join(discovery.errors))
        executor = AgentExecutor([], BufferMemory(), model=model, context=ctx)
        yield ScriptedAgent(executor, model, discovery.tools)
        model.assert_finished()

"""Local session state for the commands and the REPL: context, tools and conversation."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agentkit.cli.options import Flags
from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.settings import Settings, export_variables
from agentkit.store.events import EphemeralEvent
from agentkit.toolkit.approval import ApprovalPolicy, Approver
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.discovery import FileFingerprint, ToolRegistry, compute_file_fingerprint
from agentkit.toolkit.prompts import PromptLibrary, list_search_directories
from agentkit.toolkit.tools import Tool
from agentkit.toolkit.turn import EventListener
from agentkit.workspace.backups import delete_expired_backups

if TYPE_CHECKING:
    from agentkit.agent.executor import AgentExecutor


def load_settings(flags: Flags) -> Settings:
    """Load the settings with the overrides in `flags`, and export their environment variables."""
    settings = Settings.load(model=flags.model, max_iterations=flags.max_iterations)
    export_variables(settings)
    tool_directories = tuple(Path(path).expanduser().resolve() for path in flags.tools)
    return settings.model_copy(update={"tool_directories": tool_directories})


class Session:
    def __init__(
        self, flags: Flags, listener: EventListener, *, include_remote_tools: bool = True
    ) -> None:
        self.flags, self.listener = flags, listener
        self.ctx = Context.open(load_settings(flags))
        self.conversation = flags.conversation
        if flags.continue_latest and not flags.conversation:
            recent_conversations = self.ctx.journal.list_conversations(1, self.ctx.workspace)
            if not recent_conversations:
                raise AgentkitError(
                    f"There is no conversation in workspace {self.ctx.workspace} to continue. "
                    "Omit --continue."
                )
            self.conversation = recent_conversations[0].name
        self.tool_registry = ToolRegistry(
            self.ctx.settings, flags.tools, include_mcp=include_remote_tools
        )
        self._config_fingerprint = self._compute_config_fingerprint()
        self._emit_notices(self.tool_registry.errors)
        for tool_name in flags.allow:
            if tool_name not in self.tools:
                raise build_unknown_name_error("tool", tool_name, self.tools)
        delete_expired_backups(self.ctx.settings)

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self.tool_registry.tools

    @cached_property
    def executor(self) -> AgentExecutor:
        from agentkit.agent.executor import AgentExecutor
        from agentkit.memory.buffer import BufferMemory
        from agentkit.models.gateway import Gateway

        return AgentExecutor(
            list(self.tools.values()),
            BufferMemory(self.conversation),
            context=self.ctx,
            gateway=Gateway(self.ctx.settings, notify=self.listener),
        )

    def create_approvals(self, approver: Approver | None) -> ApprovalPolicy:
        return ApprovalPolicy(approver, self.flags.yes, self.flags.allow)

    def create_lazy_context(self) -> Context:
        """Return a context that loads the model, and most of LangChain, on first use by a tool."""

        async def ask_model(prompt: str) -> str:
            return await self.executor.context.ask(prompt)

        async def get_context_window() -> int:
            return await self.executor.context.get_context_window()

        return replace(
            self.ctx,
            ask=ask_model,
            get_context_window=get_context_window,
            delegate_tasks=lambda tasks: self.executor.context.delegate_tasks(tasks),
        )

    def reload_changed_files(self) -> None:
        """Reload the tools, prompts and settings whose files changed since the last turn."""
        if (fingerprint := self._compute_config_fingerprint()) != self._config_fingerprint:
            self._config_fingerprint = fingerprint
            try:
                self.reload_settings(self.flags)
            except AgentkitError as error:
                self._emit_notices([f"{error} The earlier settings still apply."])
        if self.tool_registry.reload_if_changed():
            self.executor.tools = list(self.tools.values())
            self._emit_notices(["Reloaded the tools.", *self.tool_registry.errors])

    def reload_settings(self, flags: Flags) -> None:
        """Reload the settings and prompts with `flags`, and apply them to the executor.

        Raises:
            AgentkitError: If the settings are invalid or `database_url` changed.
        """
        settings = load_settings(flags)
        if settings.database_url != self.ctx.settings.database_url:
            raise AgentkitError("database_url changed. Restart agentkit to use another database.")
        ctx = replace(self.ctx, settings=settings, prompts=PromptLibrary.load(settings))
        self.tool_registry.settings = settings
        self.flags, self.ctx = flags, ctx
        self.executor.apply_context(ctx)

    def _compute_config_fingerprint(self) -> FileFingerprint:
        settings = self.ctx.settings
        prompt_directories = list_search_directories(settings, "prompts")
        config_paths = [
            path for directory in prompt_directories for path in directory.rglob("*.md")
        ]
        config_paths += [
            directory.parent / name
            for directory in prompt_directories
            for name in (".env", "agentkit.toml")
        ]
        return compute_file_fingerprint([*config_paths, settings.home.data / "trust.json"])

    def _emit_notices(self, messages: list[str]) -> None:
        for message in messages:
            self.listener(EphemeralEvent("notice", message))

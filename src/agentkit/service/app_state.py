"""Process-wide state of a server or worker, and factories for per-principal objects."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from agentkit.agent.executor import AgentExecutor
from agentkit.memory.buffer import BufferMemory
from agentkit.models.gateway import Gateway
from agentkit.service.metrics import Metrics
from agentkit.service.principals import Principal
from agentkit.service.tasks import TaskStore
from agentkit.store.journal import ConversationLease
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.tools import Tool


class AppState:
    """Database, settings, tools, model gateway, task store and metrics, shared by all users."""

    def __init__(self, ctx: Context, tools: Mapping[str, Tool], gateway: Gateway) -> None:
        self.db = ctx.db
        self.apply_configuration(ctx, tools, gateway)
        self.task_store = TaskStore(ctx.db, ctx.settings)
        self.metrics = Metrics(ctx.db, tools)
        self.model_name = ""
        """Empty until `warm_up` connects to the model."""

    def apply_configuration(
        self, ctx: Context, tools: Mapping[str, Tool], gateway: Gateway
    ) -> None:
        """Use `ctx`, `tools` and `gateway` for subsequent turns. The database is not replaced."""
        self.settings, self.gateway = ctx.settings, gateway
        self._ctx, self._tools = ctx, tools

    async def warm_up(self) -> None:
        """Load the model and other lazily initialized resources before the first turn."""
        self.model_name = (await self.gateway.get_model(self._ctx)).name
        await self.create_executor(Principal(self._ctx.user, tools=()), None).preload_model()

    def get_allowed_tools(self, principal: Principal) -> dict[str, Tool]:
        return {name: tool for name, tool in self._tools.items() if principal.can_use_tool(name)}

    def build_context(self, principal: Principal, workspace: Path | None = None) -> Context:
        overrides: dict[str, object] = {
            "user": principal.user,
            "is_token_user": not principal.is_local_account,
        }
        if workspace and workspace != self.settings.workspace:
            overrides |= {
                "workspace": workspace,
                "is_trusted": self.settings.home.is_trusted(workspace),
            }
        return replace(
            self._ctx, user=principal.user, settings=self.settings.model_copy(update=overrides)
        )

    def create_executor(
        self,
        principal: Principal,
        conversation_name: str | None,
        workspace: Path | None = None,
        lease: ConversationLease | None = None,
    ) -> AgentExecutor:
        """Create an executor that can offer and run only the tools that `principal` may use."""
        return AgentExecutor(
            list(self.get_allowed_tools(principal).values()),
            BufferMemory(conversation_name),
            context=replace(self.build_context(principal, workspace), lease=lease),
            gateway=self.gateway,
        )

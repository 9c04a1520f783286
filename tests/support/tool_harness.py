"""In-process harness that calls tools through the runner, as `agentkit call` does."""

from dataclasses import replace

from agentkit.settings import Settings
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.discovery import ToolRegistry
from agentkit.toolkit.threads import run_sync
from agentkit.toolkit.undo import find_last_changes, revert_changes


class ToolHarness:
    """Tool caller that reloads settings on every call, so tests can change the clock or config."""

    def __init__(self):
        self.base_context = Context.open()
        registry = ToolRegistry(self.base_context.settings)
        assert not registry.errors
        self.tools = registry.tools
        self.overrides = {}

    @property
    def ctx(self):
        """Tool context with current settings and the fields in `overrides` replaced."""
        return replace(self.base_context, settings=Settings.load(), **self.overrides)

    def write_config(self, toml):
        (self.base_context.settings.home.config / "agentkit.toml").write_text(toml)

    def call_tool(self, tool, /, approvals=None, **args):
        """Call `tool` with `args` and return the outcome. `approvals` defaults to `--yes`."""
        approvals = approvals or ApprovalPolicy(auto_approve=True)
        return run_sync(call_tool(self.ctx, self.tools, tool, args, approvals))

    def expect_result(self, tool, /, **args):
        outcome = self.call_tool(tool, **args)
        assert outcome.status == "ok", outcome.message
        return outcome.result

    def expect_error(self, tool, /, **args):
        outcome = self.call_tool(tool, **args)
        assert outcome.status == "error", outcome
        return outcome.message

    def preview_change(self, tool, /, **args):
        """Call `tool`, decline the approval request, and return the previewed change."""
        previews = []
        outcome = self.call_tool(tool, ApprovalPolicy(approver=previews.append), **args)
        assert previews, outcome
        return previews[0]

    def undo_changes(self, skip_count=0):
        changes = find_last_changes(self.ctx, skip_count=skip_count)
        return revert_changes(self.ctx, self.tools, changes)

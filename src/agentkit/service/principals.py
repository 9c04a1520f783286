"""Authenticated principal, and the errors that map to HTTP 403, 404 and 409."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agentkit.errors import AgentkitError, format_name_suggestion


class NotFoundError(AgentkitError):
    """The resource does not exist or belongs to another user. The two are indistinguishable."""


class ForbiddenError(AgentkitError):
    """The tool is not in the token's allowlist."""


class ConflictError(AgentkitError):
    """The request conflicts with the resource's current state."""


@dataclass(frozen=True)
class Principal:
    """Authenticated user. A local account has neither `token_id` nor `tools`."""

    user: str
    token_id: str | None = None
    tools: Sequence[str] | None = None
    """Allowlist of tool names. None allows every tool."""

    @property
    def is_local_account(self) -> bool:
        return self.token_id is None and self.tools is None

    def can_use_tool(self, tool_name: str) -> bool:
        return self.tools is None or tool_name in self.tools

    def require_tools(self, tool_names: Iterable[str]) -> None:
        """Raise `ForbiddenError` unless every name in `tool_names` is allowed."""
        for tool_name in tool_names:
            if not self.can_use_tool(tool_name):
                raise ForbiddenError(
                    f"This token does not allow {tool_name}. Request a token that includes it."
                    + format_name_suggestion(tool_name, self.tools or ())
                )

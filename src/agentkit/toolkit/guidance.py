"""Per-tool hooks for constrained calling: request context and call validation."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agentkit.store.events import ToolResultEvent


@dataclass(frozen=True)
class ProposedCall:
    """Tool call that the model generated and that is not yet journalled."""

    tool: str
    args: Mapping[str, Any]


@dataclass(frozen=True)
class ConversationEvidence:
    """Conversation text in the model's context, grouped by source."""

    user_text: str
    """The user's messages, remembered facts and examples."""
    result_text: str
    """Attachments, and the results of the calls that succeeded."""
    context_text: str
    """Output of the `describe_context` hooks, and the error messages of failed calls."""
    tool_results: Sequence[ToolResultEvent]
    message: str
    """The newest message, in English."""

    @property
    def text(self) -> str:
        return f"{self.user_text}\n{self.result_text}\n{self.context_text}"


@dataclass(frozen=True)
class ReplyRejection:
    """Rejection of a model reply. `text` is sent to the model as feedback for the retry."""

    text: str
    excluded_tools: Collection[str] = ()
    requires_call: bool = False
    allows_question: bool = False


@dataclass(frozen=True)
class TextRewrite:
    """Short text that the model edits more reliably by regenerating it in full."""

    name: str
    text: str
    build_call: Callable[[str], ProposedCall | None]
    """Build the call that applies the rewritten text, or return None if there is no change."""


type DescribeContext = Callable[[frozenset[str]], Sequence[str]]
type ReviewCall = Callable[
    [Mapping[str, Any], ConversationEvidence], ProposedCall | ReplyRejection | None
]


@dataclass(frozen=True)
class ToolGuidance:
    """Hooks and options of a tool that apply only to constrained calling."""

    describe_context: DescribeContext | None = None
    """Describe the resources, such as files, that are relevant to a request's keywords."""
    review_call: ReviewCall | None = None
    """Check a call's arguments. Return a replacement call, a rejection, or None to accept."""
    prepare_rewrite: Callable[[Mapping[str, Any]], TextRewrite | None] | None = None
    """Return the text that a rejected call's arguments were meant to edit."""
    is_listing: bool = False
    """Whether the result's table is appended to the model's answer."""
    is_in_prefix: bool = True
    """Whether the tool is in the fixed prompt. If False, `describe_context` introduces it."""
    items_key: str = ""
    """Result key whose value is an empty list when the arguments matched nothing."""
    verbatim_parameters: Sequence[str] = ()
    """Parameters whose values must come from the user or a result, not just from the context."""

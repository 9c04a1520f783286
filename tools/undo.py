"""Tool that reverts the previous turn's changes from within a conversation."""

from agentkit import Preview, context, tool
from agentkit.toolkit import undo


def _preview_undo() -> Preview:
    return undo.build_preview(context())


@tool(
    delegable=False,
    default_token=True,
    preview=_preview_undo,
    show=lambda result: "\n".join([*result["undone"], *result["not_undone"]]),
    examples={"Undo that": {}, "Revert the last change": {}},
)
def undo_changes() -> dict[str, list[str]]:
    """Undo the changes of the last earlier turn that made any."""
    return undo.undo_approved_changes(context())

"""Parking tools: a read, and a change with a preview and an undo."""

from agentkit import Done, Preview, context, tool
from parking import spaces


@tool(
    effect="read",
    show=lambda result: f"Free: {', '.join(result['free']) or 'none'}.",
    examples={"Is there parking?": {}},
)
def free_spaces() -> dict[str, list[str]]:
    """List the parking spaces that are free."""
    return {"free": spaces.list_free_spaces(context())}


def _preview_reservation(plate: str, space: str | None) -> Preview:
    space = spaces.select_free_space(context(), space)
    resolved_args = {"plate": plate, "space": space}
    # With `atomic`, the row and the journal's record of it commit in one transaction.
    return Preview(f"Reserve {space} for {plate}", args=resolved_args, atomic=True)


def _undo_reservation(done: Done) -> None:
    spaces.remove_reservation(context(), done.args["space"], done.args["plate"])


@tool(
    preview=_preview_reservation,
    undo=_undo_reservation,
    # The tool writes only to agentkit's database, so scripts run it instead of stubbing it.
    external=False,
    resource="space",
    examples={"Park AB-123 in P2": {"plate": "AB-123", "space": "P2"}},
)
def reserve_space(plate: str, space: str | None = None) -> dict[str, str]:
    """Reserve a parking space.

    Args:
        plate: The car's number plate.
        space: Default: the first free one.
    """
    ctx = context()
    space = spaces.select_free_space(ctx, space)
    spaces.add_reservation(ctx, space, plate)
    return {"plate": plate, "space": space}

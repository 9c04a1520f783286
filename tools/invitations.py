"""Export of a booking as an iCalendar invitation file."""

from pathlib import Path
from typing import TypedDict

from agentkit import AgentkitError, Preview, context, tool
from agentkit.toolkit.file_changes import create_verifying_writer, create_writer, undo_file_change
from agentkit.workspace.atomic_writer import compute_fingerprint
from agentkit.workspace.edits import format_diff, resolve_writable_path


class Invitation(TypedDict):
    path: str
    booking: str
    meetings: int


def _build_invitation(id: str, path: str | None) -> tuple[Invitation, Path, bytes]:
    from agentkit.domains.rooms.availability import format_booking_id
    from agentkit.domains.rooms.booking_references import parse_booking_id
    from agentkit.domains.rooms.export import select_bookings, serialize_as_ics
    from agentkit.domains.rooms.office import Office

    ctx, workspace, id = (
        context(),
        create_writer().workspace,
        format_booking_id(*parse_booking_id(id)),
    )
    office = Office(ctx.db, ctx.settings, ctx.user, ctx.now)
    if not (entries := select_bookings(office, None, None, own_only=True, id=id)):
        raise AgentkitError(f"You have no booking {id}. Use list_bookings to find the id.")
    target_path = resolve_writable_path(workspace, path or f"{id}.ics")
    if target_path.suffix.lower() != ".ics":
        raise AgentkitError(f"path={path!r} must end in .ics.")
    return (
        {"path": workspace.format_path(target_path), "booking": id, "meetings": len(entries)},
        target_path,
        serialize_as_ics(office, entries),
    )


def _preview_invitation(id: str, path: str | None) -> Preview:
    invitation, target_path, ics_bytes = _build_invitation(id, path)
    verb = "Replace" if target_path.exists() else "Create"
    return Preview(
        f"{verb} {invitation['path']}, an invitation to {invitation['booking']}",
        {"id": invitation["booking"], "path": invitation["path"]},
        state=compute_fingerprint(target_path),
        diff=format_diff(invitation["path"], "", ics_bytes.decode().replace("\r\n", "\n")),
        consent=create_writer().workspace.get_required_consent(target_path),
    )


@tool(
    preview=_preview_invitation,
    undo=undo_file_change,
    show=lambda done: f"Wrote {done['path']}, an invitation to {done['booking']}. It is not sent.",
    examples={
        "Make an invitation for BK-1042": {"id": "BK-1042"},
        "Save BK-1007 as review.ics": {"id": "BK-1007", "path": "review.ics"},
    },
)
def write_invitation(id: str, path: str | None = None) -> Invitation:
    """Save a booking as an .ics invitation that calendars can open."""
    invitation, target_path, ics_bytes = _build_invitation(id, path)
    create_verifying_writer().write_file(target_path, ics_bytes)
    return invitation

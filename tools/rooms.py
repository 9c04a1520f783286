"""Meeting rooms."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentkit import Done, Preview, View, context, tool
from agentkit.domains.rooms.results import BookingChangeResult, BookingListResult, RoomSearchResult
from agentkit.text.time_formatting import format_time_range
from agentkit.toolkit.guidance import ConversationEvidence, ProposedCall, ToolGuidance

if TYPE_CHECKING:
    from agentkit.domains.rooms.office import Office
    from agentkit.domains.rooms.plans import BookingPlan


def _render_rooms(result: RoomSearchResult) -> View:
    now = context().now
    rows = [
        [
            room["room"],
            str(room["capacity"]),
            ", ".join(room["features"]),
            room["floor"],
            ", ".join(room["near"]),
            format_time_range(room["start"], room["end"], now),
        ]
        for room in result["rooms"]
    ]
    return View(result["summary"], ["Room", "Seats", "Features", "Floor", "Near", "Free"], rows)


def _render_bookings(result: BookingListResult) -> View:
    now = context().now
    rows = [
        [
            booking["id"] or "(calendar)",
            booking["room"],
            format_time_range(booking["start"], booking["end"], now),
            booking["title"],
            booking["owner"] or "",
        ]
        for booking in result["bookings"]
    ]
    return View(result["summary"], ["Booking", "Room", "When", "Title", "Owner"], rows)


def _get_summary(result: BookingChangeResult) -> str:
    return result["summary"]


def _build_preview(verb: str, plan: BookingPlan) -> Preview:
    return Preview(f"{verb} {plan.description}", plan.args, plan.state, atomic=plan.is_local)


def _create_office() -> Office:
    from agentkit.domains.rooms.office import Office

    ctx = context()
    return Office(ctx.db, ctx.settings, ctx.user, ctx.now)


def _undo_booking_change(done: Done) -> None:
    from agentkit.domains.rooms import booking_references, bookings

    booking_number, _ = booking_references.parse_booking_id(done.result["id"])
    bookings.undo_change(_create_office(), booking_number, done.state["version"] + 1)


def _describe_rooms(keywords: frozenset[str]) -> list[str]:
    from agentkit.domains.rooms.model_context import describe_rooms

    return describe_rooms(_create_office(), keywords)


def _review_booking(args: Mapping[str, Any], evidence: ConversationEvidence) -> ProposedCall:
    from agentkit.domains.rooms.model_context import complete_time_phrase

    when = complete_time_phrase(args["when"], evidence.message, context().now)
    return ProposedCall("book_room", {**args, "when": when})


_GUIDANCE = ToolGuidance(
    _describe_rooms,
    verbatim_parameters=("when", "room", "features", "near", "attendees", "title", "repeat"),
)


@tool(
    default_token=True,
    effect="read",
    guidance=replace(_GUIDANCE, is_listing=True),
    show=_render_rooms,
    examples={
        "Which rooms are free on Friday at 10?": {"when": "Friday at 10"},
        "Find a room for 8 with a whiteboard near the lifts on Monday morning, when Ana is free": {
            "when": "Monday morning",
            "people": 8,
            "features": ["whiteboard"],
            "near": "lifts",
            "attendees": ["Ana"],
        },
    },
)
def find_rooms(
    when: str,
    people: int | None = None,
    features: list[str] | None = None,
    near: str | None = None,
    attendees: list[str] | None = None,
) -> RoomSearchResult:
    """Find free meeting rooms, best fit first. Books nothing.

    Args:
        when: The time or window, in the user's own words.
        near: A place or floor.
        attendees: People who must be free too.
    """
    from agentkit.domains.rooms import operations, search

    office = _create_office()
    requirements = search.RoomRequirements.from_arguments(
        office, None, people, features, near, attendees
    )
    return operations.find_free_rooms(office, when, requirements)


def _plan_booking(
    office: Office,
    when: str,
    title: str | None = None,
    repeat: str | None = None,
    **requirement_args: Any,
) -> BookingPlan:
    from agentkit.domains.rooms import plans, search

    requirements = search.RoomRequirements.from_arguments(office, **requirement_args)
    return plans.plan_booking(office, when, requirements, title, repeat)


def _build_booking_key(
    when: str, title: str | None = None, repeat: str | None = None, **requirement_args: Any
) -> object:
    from agentkit.domains.rooms import plans, search

    office = _create_office()
    requirements = search.RoomRequirements.from_arguments(office, **requirement_args)
    return plans.build_booking_key(office, when, requirements, title, repeat)


@tool(
    default_token=True,
    preview=lambda **args: _build_preview("Book", _plan_booking(_create_office(), **args)),
    request_key=_build_booking_key,
    undo=_undo_booking_change,
    show=_get_summary,
    guidance=replace(_GUIDANCE, review_call=_review_booking),
    examples={
        "Book a room for 6 people on Thursday 10-11am": {"when": "Thursday 10-11am", "people": 6},
        "Reserve C303 next Monday at 9 for 30 minutes for the stand-up, weekly for 4 weeks": {
            "when": "next Monday at 9 for 30 minutes",
            "room": "C303",
            "title": "stand-up",
            "repeat": "weekly for 4 weeks",
        },
        "订一间明天上午十点的会议室": {"when": "明天上午十点"},
    },
)
def book_room(
    when: str,
    room: str | None = None,
    people: int | None = None,
    features: list[str] | None = None,
    near: str | None = None,
    attendees: list[str] | None = None,
    title: str | None = None,
    repeat: str | None = None,
) -> BookingChangeResult:
    """Book a meeting room, for an hour by default. Picks the best free one unless it is named.

    Args:
        when: The time, in the user's own words.
        attendees: People who must be free too.
        repeat: Such as "weekly for 6 weeks".
    """
    from agentkit.domains.rooms import operations

    office = _create_office()
    requirement_args = {
        "people": people,
        "features": features,
        "near": near,
        "attendees": attendees,
    }
    plan = _plan_booking(office, when, title, repeat, room=room, **requirement_args)
    return operations.execute_plan(office, plan, "Booked")


@tool(
    default_token=True,
    effect="read",
    show=_render_bookings,
    guidance=replace(_GUIDANCE, is_listing=True),
    examples={
        "What is booked on Friday?": {"when": "Friday"},
        "Show the bookings": {},
        "Who has A101 next week?": {"when": "next week", "room": "A101"},
    },
)
def list_bookings(when: str | None = None, room: str | None = None) -> BookingListResult:
    """List room bookings and their ids.

    Args:
        when: In the user's own words. Default: all that are coming.
    """
    from agentkit.domains.rooms import operations

    return operations.list_bookings(_create_office(), when, room)


def _preview_move(id: str, when: str | None = None, room: str | None = None) -> Preview:
    from agentkit.domains.rooms import plans

    return _build_preview("Move", plans.plan_move(_create_office(), id, when, room))


@tool(
    default_token=True,
    guidance=_GUIDANCE,
    preview=_preview_move,
    undo=_undo_booking_change,
    show=_get_summary,
    examples={
        "Move BK-1007 to Friday at 4pm": {"id": "BK-1007", "when": "Friday at 4pm"},
        "Put BK-1023 in A101 instead": {"id": "BK-1023", "room": "A101"},
    },
)
def move_booking(id: str, when: str | None = None, room: str | None = None) -> BookingChangeResult:
    """Move a booking to another time or room.

    Args:
        id: As for cancel_booking.
        when: The new time, in the user's own words.
    """
    from agentkit.domains.rooms import operations, plans

    office = _create_office()
    return operations.execute_plan(office, plans.plan_move(office, id, when, room), "Moved")


def _preview_cancel(id: str) -> Preview:
    from agentkit.domains.rooms import plans

    return _build_preview("Cancel", plans.plan_cancellation(_create_office(), id))


@tool(
    default_token=True,
    preview=_preview_cancel,
    undo=_undo_booking_change,
    show=_get_summary,
    examples={
        "Cancel BK-1042": {"id": "BK-1042"},
        "We no longer need booking BK-1015": {"id": "BK-1015"},
    },
)
def cancel_booking(id: str) -> BookingChangeResult:
    """Cancel a booking.

    Args:
        id: Such as BK-1042, BK-1042.3 for one meeting of a series, or its time, room or title.
    """
    from agentkit.domains.rooms import operations, plans

    office = _create_office()
    return operations.execute_plan(office, plans.plan_cancellation(office, id), "Cancelled")

"""Result types of the room tools. `summary` is the text shown to the user."""

from datetime import datetime
from typing import NotRequired, TypedDict


class AvailableRoom(TypedDict):
    room: str
    capacity: int
    features: list[str]
    floor: str
    near: list[str]
    start: datetime
    end: datetime
    sample: bool


class RoomSearchResult(TypedDict):
    summary: str
    rooms: list[AvailableRoom]
    more: bool
    nearest: list[AvailableRoom]
    """Alternatives when no room matches: other times, and rooms that fail a requirement."""


class BookingChangeResult(TypedDict):
    summary: str
    id: str
    room: str
    start: datetime
    end: datetime
    meetings: int
    sample: bool


class BookingRow(TypedDict):
    id: str | None
    room: str
    start: datetime
    end: datetime
    title: str
    owner: str | None


class BookingListResult(TypedDict):
    summary: str
    bookings: list[BookingRow]
    more: bool
    unknown: list[str]
    """Rooms whose availability is unknown, so that their listed entries may be incomplete."""
    sample: bool


class TimeInfo(TypedDict):
    summary: str
    start: datetime
    end: datetime | None
    weekday: str
    holiday: str | None
    working_day: bool
    timezone: str


class RoomChange(TypedDict):
    room: str
    field: str
    old: str | int
    new: str | int


class ImportResult(TypedDict):
    summary: str
    count: int
    """Number of rooms, or of busy events in the precomputed date range."""
    notes: list[str]
    changes: NotRequired[list[RoomChange]]
    """Each value of an existing room that a room list changed."""

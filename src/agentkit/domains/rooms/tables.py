"""Tables for room and person calendars, bookings and imported busy intervals.

Slot times are Unix timestamps in seconds, because a search compares thousands of them.
The migration adds a constraint that a calendar's active slots do not overlap.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from agentkit.store.tables import UtcDateTime, metadata

calendars = Table(
    "calendars",
    metadata,
    Column("id", Integer, primary_key=True),
    # "room" or "person".
    Column("kind", Text, nullable=False),
    # The name without case, spaces or punctuation.
    Column("key", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("capacity", Integer, nullable=False),
    # `features` and `near` are newline-separated lists.
    Column("features", Text, nullable=False),
    Column("near", Text, nullable=False),
    Column("floor", Text, nullable=False),
    Column("timezone", Text, nullable=False),
    Column("sample", Boolean, nullable=False),
    Column("retired", Boolean, nullable=False),
    Column("owner", Text, nullable=False),
    UniqueConstraint("kind", "key", name="calendar_names"),
)

bookings = Table(
    "bookings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("people", Integer),
    Column("series", Boolean, nullable=False),
    # Incremented by each move or cancellation, and decremented by its undo.
    Column("version", Integer, nullable=False),
    Column("created", UtcDateTime, nullable=False),
)

_ACTIVE_SLOT_FILTER = text("removed IS NULL")

# One row for the room and one for each attendee, for each meeting of a booking.
slots = Table(
    "slots",
    metadata,
    Column("booking", ForeignKey("bookings.id"), primary_key=True),
    Column("occurrence", Integer, primary_key=True, autoincrement=False),
    Column("calendar", ForeignKey("calendars.id"), primary_key=True),
    # The versions of the booking that added and removed the slot. Undo needs nothing more.
    Column("added", Integer, primary_key=True, autoincrement=False),
    Column("removed", Integer),
    Column("starts", BigInteger, nullable=False),
    Column("ends", BigInteger, nullable=False),
    # The event's UID, if the room's calendar is on a CalDAV server.
    Column("uid", Text),
    Index(
        "slots_by_calendar",
        *("calendar", "ends", "starts", "removed"),
        sqlite_where=_ACTIVE_SLOT_FILTER,
        postgresql_where=_ACTIVE_SLOT_FILTER,
    ),
    Index(
        "slots_by_time",
        "starts",
        "ends",
        sqlite_where=_ACTIVE_SLOT_FILTER,
        postgresql_where=_ACTIVE_SLOT_FILTER,
    ),
)

# The last .ics file imported for a calendar.
imports = Table(
    "imports",
    metadata,
    Column("calendar", ForeignKey("calendars.id"), primary_key=True),
    Column("owner", Text, nullable=False),
    Column("imported", UtcDateTime, nullable=False),
    Column("ics", Text, nullable=False),
    # Time zone used to interpret the file's all-day and floating times.
    Column("timezone", Text, nullable=False),
    # Interval that is materialized in `busy_times`. Other intervals are expanded from `ics`.
    Column("starts", BigInteger, nullable=False),
    Column("ends", BigInteger, nullable=False),
    # Duration of the longest event in seconds, which bounds the index range scan.
    Column("longest", BigInteger, nullable=False),
    # [start, end, reason] for each recurring series that could not be parsed.
    Column("unreadable", JSON, nullable=False),
)

busy_times = Table(
    "busy_times",
    metadata,
    Column("calendar", ForeignKey("imports.calendar", ondelete="CASCADE"), nullable=False),
    Column("starts", BigInteger, nullable=False),
    Column("ends", BigInteger, nullable=False),
    Column("title", Text, nullable=False),
    Index("busy_times_by_calendar", "calendar", "ends", "starts"),
)

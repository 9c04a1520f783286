"""Merge of a room list into the stored rooms, and its undo."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, select

from agentkit.domains.rooms.availability import format_booking_id
from agentkit.domains.rooms.name_matching import make_lookup_key
from agentkit.domains.rooms.office import Office
from agentkit.domains.rooms.results import ImportResult, RoomChange
from agentkit.domains.rooms.room_list import ListedRoom, RoomList
from agentkit.domains.rooms.tables import bookings, calendars, imports, slots
from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_count, format_list
from agentkit.text.intervals import to_timestamp

MAX_LISTED_CHANGES = 20

RoomRows = dict[str, dict[str, Any]]
"""Rows of `calendars` by lookup key, with the columns of `_ABSENT_ROW` and the name."""

_TEXT_FIELDS = ("features", "near", "floor", "timezone")
# Undo stores this for a room that an import added, because old slots may refer to its row.
_ABSENT_ROW = dict.fromkeys(_TEXT_FIELDS, "") | {"capacity": 0, "sample": False, "retired": True}
_IS_ROOM = calendars.c.kind == "room"


def apply_room_list(
    office: Office, room_list: RoomList, *, replace: bool = False
) -> tuple[ImportResult, dict[str, RoomRows]]:
    """Add and update the rooms of `room_list`, and retire unlisted sample rooms.

    Args:
        replace: Retire all unlisted rooms. A room with bookings or a calendar is never retired.

    Returns:
        The result, and the argument for `undo_room_list`.
    """
    with office.db.begin_transaction() as connection:
        old_rows, used_keys = _load_rooms(connection)
        listed_rows = {
            key: _merge_room(room_list, room, old_rows.get(key))
            for key, room in room_list.rooms.items()
        }
        active_rows = {key: row for key, row in old_rows.items() if not row["retired"]}
        unlisted_keys = [key for key in active_rows if key not in listed_rows]
        retirable_keys = [key for key in unlisted_keys if replace or old_rows[key]["sample"]]
        retired_keys = [key for key in retirable_keys if key not in used_keys]
        new_rows = {key: row for key, row in listed_rows.items() if row != old_rows.get(key)}
        new_rows |= {key: old_rows[key] | {"retired": True} for key in retired_keys}
        _write_rooms(connection, office, new_rows, old_rows)
        capacity_notes = _describe_oversized_bookings(connection, office, new_rows, old_rows)
    changes = list(_list_changes(new_rows, active_rows))
    notes = [*room_list.notes, *_format_changes(changes), *capacity_notes]
    added_keys = [key for key in listed_rows if key not in active_rows]
    for template, keys in {
        "Added {}.": added_keys,
        "Retired {}.": retired_keys,
        "Kept {}, for the bookings there.": [key for key in retirable_keys if key in used_keys],
        "Not in this list, and kept: {}. --replace retires unlisted rooms.": [
            key for key in unlisted_keys if not (replace or old_rows[key]["sample"])
        ],
    }.items():
        if keys:
            names = [(listed_rows.get(key) or old_rows[key])["name"] for key in keys]
            notes.append(template.format(format_list(names)))
    if not new_rows:
        notes.append("Nothing changed.")
    names = [row["name"] for row in listed_rows.values()]
    summary = f"Imported {format_count(len(names), 'room')}: {format_list(names)}."
    previous_rows = {key: old_rows.get(key, row | _ABSENT_ROW) for key, row in new_rows.items()}
    return (
        {"summary": summary, "count": len(names), "notes": notes, "changes": changes},
        {"before": previous_rows, "after": new_rows},
    )


def undo_room_list(office: Office, state: Mapping[str, RoomRows]) -> list[str]:
    """Restore the rooms that `apply_room_list` changed, and return notes on the consequences.

    Raises:
        AgentkitError: If one of them was changed since, or would be retired while in use.
    """
    with office.db.begin_transaction() as connection:
        rows, used_keys = _load_rooms(connection)
        for key, row in state["after"].items():
            if rows.get(key) != row:
                raise AgentkitError(f"{row['name']} was changed by a later import.")
            if state["before"][key]["retired"] and key in used_keys:
                raise AgentkitError(f"{row['name']} now has bookings or an imported calendar.")
        _write_rooms(connection, office, state["before"], rows)
        return _describe_oversized_bookings(connection, office, state["before"], rows)


def _load_rooms(connection: Connection) -> tuple[RoomRows, set[str]]:
    """Lock and return the rooms, and the keys of those that have bookings or a calendar."""
    columns = [calendars.c[name] for name in ("name", *_ABSENT_ROW)]
    query = select(calendars.c.key, *columns).where(_IS_ROOM).order_by(calendars.c.id)
    rows = {
        key: dict(zip(("name", *_ABSENT_ROW), values, strict=True))
        for key, *values in connection.execute(query.with_for_update(key_share=True))
    }
    has_slots = exists().where(slots.c.calendar == calendars.c.id, slots.c.removed.is_(None))
    is_in_use = has_slots | exists().where(imports.c.calendar == calendars.c.id)
    return rows, set(connection.scalars(select(calendars.c.key).where(_IS_ROOM, is_in_use)))


def _merge_room(
    room_list: RoomList, room: ListedRoom, old_row: dict[str, Any] | None
) -> dict[str, Any]:
    """Return `old_row` with the values that `room` states."""
    # A sample room's values are invented, so a real room of the same name inherits none.
    base_row = old_row if old_row and not old_row["sample"] else _ABSENT_ROW
    row: dict[str, Any] = base_row | room.values | {"retired": False}
    if not row["capacity"]:
        raise AgentkitError(
            f"Line {room.line} of {room_list.filename}: {row['name']} is a new room, and has no"
            f" capacity column among {format_list(room_list.columns)}. Add or rename one."
        )
    if room.feature_flags:
        features = {make_lookup_key(feature): feature for feature in row["features"].splitlines()}
        for feature, is_present in room.feature_flags.items():
            if is_present:
                features.setdefault(make_lookup_key(feature), feature)
            elif "features" not in room.values:
                features.pop(make_lookup_key(feature), None)
        row["features"] = "\n".join(features.values())
    return row


def _write_rooms(
    connection: Connection, office: Office, new_rows: RoomRows, old_rows: RoomRows
) -> None:
    inserts = [
        row | {"kind": "room", "key": key, "owner": office.user}
        for key, row in new_rows.items()
        if key not in old_rows
    ]
    if inserts:
        connection.execute(calendars.insert(), inserts)
    if updates := [row | {"room_key": key} for key, row in new_rows.items() if key in old_rows]:
        key_condition = calendars.c.key == bindparam("room_key")
        connection.execute(calendars.update().where(_IS_ROOM, key_condition), updates)


def _list_changes(new_rows: RoomRows, old_rows: RoomRows) -> Iterator[RoomChange]:
    for key, row in new_rows.items():
        for field in ("name", "capacity", *_TEXT_FIELDS):
            if key in old_rows and (old_value := old_rows[key][field]) != row[field]:
                old, new = (
                    value.replace("\n", ", ") if isinstance(value, str) else value
                    for value in (old_value, row[field])
                )
                yield {"room": row["name"], "field": field, "old": old, "new": new}


def _format_changes(changes: Sequence[RoomChange]) -> list[str]:
    lines = [
        f"Changed {room}: "
        + "; ".join(
            f"{change['field']} from {change['old'] or 'none'} to {change['new'] or 'none'}"
            for change in room_changes
        )
        + "."
        for room, room_changes in groupby(changes, key=lambda change: change["room"])
    ]
    if (omitted_count := len(lines) - MAX_LISTED_CHANGES) > 0:
        lines[MAX_LISTED_CHANGES:] = [f"Changed {format_count(omitted_count, 'more room')}."]
    return lines


def _describe_oversized_bookings(
    connection: Connection, office: Office, new_rows: RoomRows, old_rows: RoomRows
) -> list[str]:
    """Return a note for each room whose lowered capacity is too small for a coming booking."""
    lowered_keys = {
        key
        for key, row in new_rows.items()
        if key in old_rows and row["capacity"] < old_rows[key]["capacity"]
    }
    if not lowered_keys:
        return []
    other_slots = slots.alias()
    attendee_count = select(func.count()).where(
        other_slots.c.booking == slots.c.booking,
        other_slots.c.occurrence == slots.c.occurrence,
        other_slots.c.calendar != slots.c.calendar,
        other_slots.c.removed.is_(None),
    )
    query = (
        select(calendars.c.key, bookings.c.id, bookings.c.people, attendee_count.scalar_subquery())
        .select_from(slots.join(bookings).join(calendars))
        .where(_IS_ROOM, slots.c.removed.is_(None), slots.c.ends > to_timestamp(office.now))
        .distinct()
        .order_by(bookings.c.id)
    )
    labels_by_key: dict[str, list[str]] = {}
    for key, booking_number, people_count, attendees in connection.execute(query):
        seat_count = max(people_count or 0, attendees)
        if key in lowered_keys and seat_count > new_rows[key]["capacity"]:
            label = f"{format_booking_id(booking_number)} ({seat_count} people)"
            labels_by_key.setdefault(key, []).append(label)
    return [
        f"{new_rows[key]['name']} now seats {new_rows[key]['capacity']}. These bookings no longer"
        f" fit: {format_list(labels, len(labels))}."
        for key, labels in labels_by_key.items()
    ]

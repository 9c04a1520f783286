"""Transactional application and undo of booking plans. The database rejects overlapping slots."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, select, tuple_
from sqlalchemy.exc import IntegrityError

from agentkit.domains.rooms.availability import Slot, format_booking_id
from agentkit.domains.rooms.caldav_sync import publish_slots
from agentkit.domains.rooms.diagnostics import describe_conflicts
from agentkit.domains.rooms.office import Office
from agentkit.domains.rooms.plans import Booking, BookingPlan
from agentkit.domains.rooms.search import Schedule, find_conflicts
from agentkit.domains.rooms.tables import bookings, calendars, slots
from agentkit.errors import AgentkitError

_SLOT_COLUMNS = [slots.c[name] for name in Slot._fields]


def apply_plan(office: Office, plan: BookingPlan) -> int:
    """Apply `plan` to the database and any CalDAV server, and return the booking number."""
    booking, version = plan.booking, plan.booking.version + 1
    with _replace_slots(office, booking, plan.old_slots, plan.new_slots, version) as (
        connection,
        booking_number,
        new_slots,
    ):
        if plan.old_slots:
            slot_keys = [(slot.occurrence, slot.calendar) for slot in plan.old_slots]
            key_condition = tuple_(slots.c.occurrence, slots.c.calendar).in_(slot_keys)
            conditions = (
                slots.c.booking == booking_number,
                slots.c.removed.is_(None),
                key_condition,
            )
            connection.execute(slots.update().where(*conditions).values(removed=version))
        if new_slots:
            common_values = {"booking": booking_number, "added": version}
            connection.execute(
                slots.insert(), [slot._asdict() | common_values for slot in new_slots]
            )
    return booking_number


def undo_change(office: Office, booking_number: int, version: int) -> None:
    """Revert the change that brought booking `booking_number` to `version`."""
    booking_condition = slots.c.booking == booking_number
    added_condition, removed_condition = slots.c.added == version, slots.c.removed == version
    with office.db.open_connection() as connection:
        row = connection.execute(select(bookings).where(bookings.c.id == booking_number)).first()
        added_slots, removed_slots = (
            [
                Slot(*slot_row)
                for slot_row in connection.execute(
                    select(*_SLOT_COLUMNS).where(booking_condition, condition)
                )
            ]
            for condition in (added_condition, removed_condition)
        )
    if row is None or row.version != version:
        raise AgentkitError(f"{format_booking_id(booking_number)} was modified after this change.")
    if conflict_message := _describe_slot_conflicts(office, removed_slots, added_slots):
        raise AgentkitError(conflict_message)
    booking = Booking(booking_number, row.title, row.people, row.series, version)
    with _replace_slots(office, booking, added_slots, removed_slots, version - 1) as (
        connection,
        _,
        restored_slots,
    ):
        connection.execute(slots.delete().where(booking_condition, added_condition))
        for slot in restored_slots:
            slot_conditions = (
                slots.c.occurrence == slot.occurrence,
                slots.c.calendar == slot.calendar,
            )
            restore_statement = slots.update().where(
                booking_condition, removed_condition, *slot_conditions
            )
            connection.execute(restore_statement.values(removed=None, uid=slot.uid))


@contextmanager
def _replace_slots(
    office: Office,
    booking: Booking,
    old_slots: Sequence[Slot],
    new_slots: Sequence[Slot],
    version: int,
) -> Iterator[tuple[Connection, int, Sequence[Slot]]]:
    """Open a transaction to replace `old_slots` with `new_slots`, and sync them to CalDAV.

    Yields:
        The connection, the booking number, and `new_slots` with their CalDAV UIDs.
    """
    try:
        with (
            publish_slots(office, booking.title, old_slots, new_slots) as published_slots,
            office.db.begin_transaction() as connection,
        ):
            if not office.db.is_sqlite:
                # Without these row locks, writers can deadlock on the exclusion constraint.
                id_condition = calendars.c.id.in_({slot.calendar for slot in new_slots})
                lock_query = select(calendars.c.id).where(id_condition).order_by(calendars.c.id)
                connection.execute(lock_query.with_for_update(key_share=True))
            booking_number = _write_booking_version(office, connection, booking, version)
            for slot in published_slots:
                if slot.uid:
                    _remove_stale_slots(connection, slot, booking_number)
            yield connection, booking_number, published_slots
    except IntegrityError as error:
        conflict_message = (
            _describe_slot_conflicts(office, new_slots, old_slots)
            or "A concurrent request booked that time."
        )
        raise AgentkitError(conflict_message) from error


def _write_booking_version(
    office: Office, connection: Connection, booking: Booking, version: int
) -> int:
    if booking.id is None:
        row = {"title": booking.title, "people": booking.people_count, "series": booking.is_series}
        metadata = {"owner": office.user, "created": office.now, "version": version}
        return int(
            connection.scalar(bookings.insert().returning(bookings.c.id), row | metadata) or 0
        )
    version_conditions = (bookings.c.id == booking.id, bookings.c.version == booking.version)
    if not connection.execute(
        bookings.update().where(*version_conditions).values(version=version)
    ).rowcount:
        raise AgentkitError(
            f"{format_booking_id(booking.id)} was modified concurrently. Try again."
        )
    return booking.id


def _remove_stale_slots(connection: Connection, slot: Slot, booking_number: int) -> None:
    """Mark other published bookings that overlap `slot` as removed.

    The CalDAV server accepted `slot`, so their events were moved or deleted there.
    """
    stale_query = select(slots.c.booking, slots.c.occurrence).where(
        slots.c.calendar == slot.calendar,
        slots.c.removed.is_(None),
        slots.c.ends > slot.starts,
        slots.c.starts < slot.ends,
        slots.c.uid.is_not(None),
        slots.c.booking != booking_number,
    )
    occurrence_condition = tuple_(slots.c.booking, slots.c.occurrence).in_(stale_query)
    # No change has version 0, so undo never restores these slots.
    connection.execute(
        slots.update().where(occurrence_condition, slots.c.removed.is_(None)).values(removed=0)
    )


def _describe_slot_conflicts(
    office: Office, requested_slots: Sequence[Slot], replaced_slots: Sequence[Slot]
) -> str:
    messages = []
    for calendar in office.get_calendars_by_id(
        {slot.calendar for slot in requested_slots}
    ).values():
        schedule = Schedule(
            [slot.interval for slot in requested_slots if slot.calendar == calendar.id]
        )
        if not office.find_calendar(calendar.kind, calendar.name):
            messages.append(f"{calendar.name} is no longer in the room list.")
        elif conflicts := find_conflicts(office, [calendar], schedule, replaced_slots):
            messages.append(describe_conflicts(office, conflicts))
    return " ".join(messages)

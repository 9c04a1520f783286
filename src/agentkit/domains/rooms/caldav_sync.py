"""Synchronization of a room's bookings to its CalDAV calendar.

CalDAV accepts overlapping events, so check-then-write has a race condition. Each client instead
writes first and then reads back. Of two overlapping writers, at least the later one sees the
other's event. A client that sees a conflict deletes its events, sleeps for a randomized backoff,
and retries only if the interval is then free.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_random_exponential

from agentkit.domains.rooms.availability import CalendarEntry, Slot
from agentkit.domains.rooms.diagnostics import describe_conflicts
from agentkit.domains.rooms.office import Office
from agentkit.errors import AgentkitError, OutcomeUnknownError
from agentkit.text.intervals import Event, has_overlap

if TYPE_CHECKING:
    from agentkit.domains.rooms.caldav_client import CalDavClient

MAX_ATTEMPTS = 8
INITIAL_BACKOFF_SECONDS = 0.1
MAX_BACKOFF_SECONDS = 3.2


@contextmanager
def publish_slots(
    office: Office, title: str, old_slots: Sequence[Slot], new_slots: Sequence[Slot]
) -> Iterator[Sequence[Slot]]:
    """Replace `old_slots` on their CalDAV servers, and yield `new_slots` with their UIDs.

    An exception, including one from the `with` body, rolls the changes back.
    """
    calendar_ids = (
        {slot.calendar for slot in (*old_slots, *new_slots)} if office.config.caldav else set()
    )
    rooms = [
        calendar
        for calendar in office.get_calendars_by_id(calendar_ids).values()
        if calendar.kind == "room" and office.get_caldav_config(calendar)
    ]
    if not rooms:
        yield new_slots
        return
    from agentkit.domains.rooms.caldav_client import open_caldav_client

    caldav_room_ids = {room.id for room in rooms}
    new_slots = [
        slot._replace(uid=uuid.uuid4().hex) if slot.calendar in caldav_room_ids else slot
        for slot in new_slots
    ]
    rollback_actions: list[Callable[[], None]] = []

    def build_events(slots: Sequence[Slot], client: CalDavClient) -> list[Event]:
        calendar_slots = (
            slot for slot in slots if slot.calendar == client.calendar.id and slot.uid
        )
        return [Event(slot.starts, slot.ends, title, slot.uid) for slot in calendar_slots]

    with ExitStack() as stack:
        clients = [stack.enter_context(open_caldav_client(office, room)) for room in rooms]
        try:
            for client in clients:
                if new_events := build_events(new_slots, client):
                    _reserve_events(
                        client, new_events, build_events(old_slots, client), rollback_actions
                    )
            for client in clients:
                if old_events := build_events(old_slots, client):
                    # Read first, so an unreachable server fails before any outcome is unknown.
                    client.fetch_events(old_events[0].interval)
                for event in old_events:
                    _run_with_rollback(
                        partial(client.delete_event, event),
                        partial(client.put_event, event),
                        rollback_actions,
                    )
            yield new_slots
        except BaseException:
            _roll_back(rollback_actions)
            raise


def _reserve_events(
    client: CalDavClient,
    new_events: list[Event],
    old_events: list[Event],
    rollback_actions: list[Callable[[], None]],
) -> None:
    own_uids = {event.uid for event in (*new_events, *old_events)}
    bounding_interval = (
        min(event.starts for event in new_events),
        max(event.ends for event in new_events),
    )

    def fetch_conflicts() -> list[CalendarEntry]:
        foreign_events = (
            event for event in client.fetch_events(bounding_interval) if event.uid not in own_uids
        )
        overlapping_events = (
            foreign_event
            for foreign_event in foreign_events
            if any(
                has_overlap(foreign_event.interval, new_event.interval) for new_event in new_events
            )
        )
        return [CalendarEntry(client.calendar, event) for event in overlapping_events]

    def try_reserve_events() -> bool:
        if conflicts := fetch_conflicts():
            raise AgentkitError(describe_conflicts(client.office, conflicts))
        for event in new_events:
            _run_with_rollback(
                partial(client.put_event, event),
                partial(client.delete_event, event),
                rollback_actions,
            )
        if not fetch_conflicts():
            return True
        _roll_back(rollback_actions)
        return False

    retrying = Retrying(
        retry=retry_if_result(lambda is_reserved: not is_reserved),
        wait=wait_random_exponential(INITIAL_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS),
        stop=stop_after_attempt(MAX_ATTEMPTS),
        retry_error_callback=lambda _: False,
    )
    if not retrying(try_reserve_events):
        raise AgentkitError(
            f"Concurrent requests are booking {client.calendar.name} for that time. Try again."
        )


def _run_with_rollback(
    action: Callable[[], None],
    rollback_action: Callable[[], None],
    rollback_actions: list[Callable[[], None]],
) -> None:
    from agentkit.domains.rooms.caldav_client import CalDavRejectionError

    # Registered first, because a request without a response may still have been applied.
    rollback_actions.append(rollback_action)
    try:
        action()
    except CalDavRejectionError:
        rollback_actions.pop()
        raise


def _roll_back(rollback_actions: list[Callable[[], None]]) -> None:
    while rollback_actions:
        try:
            rollback_actions.pop()()
        except AgentkitError as error:
            rollback_actions.clear()
            raise OutcomeUnknownError(
                f"The change may be partially applied, because {error} Check that calendar."
            ) from error

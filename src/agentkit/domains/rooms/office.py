"""Per-call context for looking up rooms, people, time zones and working hours."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import bindparam, select
from sqlalchemy.exc import IntegrityError

from agentkit.domains.rooms.config import CalDavConfig, RoomsConfig
from agentkit.domains.rooms.name_matching import (
    is_generic_room_name,
    list_room_keys,
    make_lookup_key,
)
from agentkit.domains.rooms.tables import calendars
from agentkit.domains.rooms.working_hours import WorkingHours
from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.settings import Settings
from agentkit.store.database import Database
from agentkit.text.formatting import format_list
from agentkit.text.intervals import Interval
from agentkit.text.time_formatting import format_time_range

CalendarKind = Literal["room", "person"]


class Calendar(NamedTuple):
    """Calendar of a room or person. A tuple for speed, because a search builds one per room."""

    id: int
    kind: CalendarKind
    key: str
    name: str
    capacity: int
    features: str
    near: str
    floor: str
    timezone: str
    sample: bool


def format_sample_note(rooms: Iterable[Calendar]) -> str:
    """Return a sentence that identifies the sample rooms among `rooms`, or "" if there are none."""
    distinct_rooms = dict.fromkeys(rooms)
    sample_names = [room.name for room in distinct_rooms if room.sample]
    if len(sample_names) == 1:
        return f" {sample_names[0]} is a sample room."
    subject = "These" if len(sample_names) == len(distinct_rooms) else format_list(sample_names)
    return f" {subject} are sample rooms." if sample_names else ""


_CALENDARS_QUERY = select(*(calendars.c[name] for name in Calendar._fields))
_BY_KIND_QUERY = _CALENDARS_QUERY.where(calendars.c.kind == bindparam("kind"), ~calendars.c.retired)
_BY_KEY_QUERY = _BY_KIND_QUERY.where(calendars.c.key.in_(bindparam("keys", expanding=True)))
_BY_ID_QUERY = _CALENDARS_QUERY.where(calendars.c.id.in_(bindparam("ids", expanding=True)))


@dataclass(frozen=True)
class Office:
    """Database, settings, user and time of one call. Its cached properties last for that call."""

    db: Database
    settings: Settings
    user: str
    now: datetime

    @cached_property
    def config(self) -> RoomsConfig:
        return self.settings.get_section("rooms", RoomsConfig)

    @cached_property
    def rooms(self) -> list[Calendar]:
        return self.list_calendars("room")

    def list_calendars(self, kind: CalendarKind) -> list[Calendar]:
        with self.db.open_connection() as connection:
            return list(
                map(Calendar._make, connection.execute(_BY_KIND_QUERY, {"kind": kind}).all())
            )

    def get_calendars_by_id(self, ids: set[int]) -> dict[int, Calendar]:
        with self.db.open_connection() as connection:
            rows = connection.execute(_BY_ID_QUERY, {"ids": list(ids)})
            return {row.id: Calendar._make(row) for row in rows}

    def find_calendar(self, kind: CalendarKind, name: str) -> Calendar | None:
        keys = list_room_keys(name) if kind == "room" else [make_lookup_key(name)]
        with self.db.open_connection() as connection:
            rows = connection.execute(_BY_KEY_QUERY, {"kind": kind, "keys": keys}).all()
        return Calendar._make(min(rows, key=lambda row: keys.index(row.key))) if rows else None

    def get_room(self, name: str) -> Calendar:
        if calendar := self.find_calendar("room", name):
            return calendar
        raise build_unknown_name_error("room", name, (room.name for room in self.rooms))

    def resolve_room(self, text: str | None) -> Calendar | None:
        """Return the room that `text` names, or None for generic text such as "any room"."""
        if not text or (is_generic_room_name(text) and not self.find_calendar("room", text)):
            return None
        return self.get_room(text)

    def get_person(self, name: str) -> Calendar:
        if calendar := self.find_calendar("person", name):
            return calendar
        if caldav_config := self._caldav_configs.get(("person", make_lookup_key(name))):
            return self.add_person(caldav_config.person or name)
        known_names = [candidate.name for candidate in self.list_calendars("person")]
        known_names += [
            caldav_entry.person for caldav_entry in self.config.caldav if caldav_entry.person
        ]
        similar_names = [
            candidate
            for candidate in known_names
            if make_lookup_key(name) in make_lookup_key(candidate)
        ]
        raise AgentkitError(
            f"{build_unknown_name_error('person', name, similar_names or known_names)} To add"
            " someone's calendar, run: agentkit rooms import FILE.ics --person NAME"
        )

    def add_person(self, name: str) -> Calendar:
        """Return the calendar of person `name`, inserting its row if it does not exist."""
        empty_columns = dict.fromkeys(("features", "near", "floor", "timezone"), "")
        identity_columns = {
            "kind": "person",
            "key": make_lookup_key(name),
            "name": name.strip(),
            "owner": self.user,
        }
        person_row = (
            identity_columns | empty_columns | {"capacity": 0, "sample": False, "retired": False}
        )
        with suppress(IntegrityError), self.db.begin_transaction() as connection:
            connection.execute(calendars.insert(), person_row)
        return self.get_person(name)

    @cached_property
    def _caldav_configs(self) -> dict[tuple[CalendarKind, str], CalDavConfig]:
        # An unknown room name raises. If it were ignored, the intended room would appear free.
        return {
            ("room", self.get_room(caldav_config.room).key)
            if caldav_config.room
            else ("person", make_lookup_key(caldav_config.person or "")): caldav_config
            for caldav_config in self.config.caldav
        }

    def get_caldav_config(self, calendar: Calendar) -> CalDavConfig | None:
        """Return the CalDAV settings of `calendar`, or None if it has none."""
        return self._caldav_configs.get((calendar.kind, calendar.key))

    @cached_property
    def _default_zone(self) -> ZoneInfo:
        return self.config.timezone or self.settings.zone

    def get_zone(self, calendar: Calendar | None) -> ZoneInfo:
        return ZoneInfo(calendar.timezone) if calendar and calendar.timezone else self._default_zone

    def get_working_hours(self, room: Calendar | None = None) -> WorkingHours:
        zone = self.get_zone(room)
        return WorkingHours(self.config, zone, is_default_zone=zone.key == self._default_zone.key)

    def to_local_datetime(self, timestamp: int) -> datetime:
        return datetime.fromtimestamp(timestamp, self.now.tzinfo)

    def format_interval(self, interval: Interval) -> str:
        return format_time_range(
            self.to_local_datetime(interval[0]), self.to_local_datetime(interval[1]), self.now
        )

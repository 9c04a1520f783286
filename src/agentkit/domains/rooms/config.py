"""The `[rooms]` table of agentkit.toml."""

from datetime import date, time
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from agentkit.settings import Seconds, SettingsSection
from agentkit.urls import BaseUrl

WeekdayName = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class CalDavConfig(SettingsSection):
    """CalDAV calendar settings of one room or person."""

    room: str | None = Field(
        None,
        description="Name of a room in the room list. Its bookings are written to the calendar.",
    )
    person: str | None = Field(
        None, description="Name of a person, instead of `room`. The calendar is read-only."
    )
    url: BaseUrl = Field(description="URL of the calendar collection.")
    username: str | None = Field(
        None, description="CalDAV user name. Password: `AGENTKIT_CALDAV_PASSWORD`."
    )

    @model_validator(mode="after")
    def _validate_owner_and_url(self) -> Self:
        if bool(self.room) == bool(self.person):
            raise ValueError("set exactly one of room and person")
        if "@" in self.url.split("/")[2]:
            raise ValueError("url must not contain credentials. Set username instead")
        return self


class RoomsConfig(SettingsSection):
    day_starts: time = Field(
        time(9), description="Start of the working day, in the room's time zone."
    )
    day_ends: time = Field(time(18), description="End of the working day, in the room's time zone.")
    working_days: list[WeekdayName] | None = Field(
        None,
        description='Weekdays, such as `["mon", "tue"]`. Default: the working week of `country`.',
    )
    country: str | None = Field(
        None,
        description='Country code for public holidays: "CN", "DE-BY", or "" for none. '
        "Default: the country of the time zone.",
    )
    closed: list[date] = Field([], description="Additional dates on which the office is closed.")
    timezone: ZoneInfo | None = Field(
        None, description="Time zone of rooms that specify none. Default: the user's."
    )
    caldav: list[CalDavConfig] = Field([], description="CalDAV calendars.")
    caldav_timeout: Seconds = Field(10, description="CalDAV request timeout in seconds.")

    @model_validator(mode="after")
    def _validate_working_hours(self) -> Self:
        if self.day_starts.tzinfo or self.day_ends.tzinfo or self.day_starts >= self.day_ends:
            raise ValueError("day_starts must be a local time before day_ends")
        return self

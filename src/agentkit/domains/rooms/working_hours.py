"""Working hours and public holidays."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, get_args
from zoneinfo import ZoneInfo

from agentkit.domains.rooms.config import RoomsConfig, WeekdayName
from agentkit.errors import AgentkitError
from agentkit.text.intervals import Interval, to_timestamp

if TYPE_CHECKING:
    from holidays import HolidayBase


@cache
def _load_countries_by_zone() -> dict[str, str]:
    table = files("tzdata").joinpath("zoneinfo", "zone.tab").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    return {row[2]: row[0] for row in rows}


@cache
def _load_holidays(country_code: str, year: int) -> HolidayBase | None:
    """Return the holidays of one `year`. Lazily populating a shared object is not thread-safe."""
    from holidays import country_holidays

    country, _, region = country_code.upper().partition("-")
    try:
        # The library warns about years for which its data is incomplete.
        with warnings.catch_warnings(action="ignore"):
            return country_holidays(country, subdiv=region or None, years=year, language="en_US")
    except NotImplementedError:
        return None


@dataclass(frozen=True)
class WorkingHours:
    """Working hours and holidays of the office in one time zone."""

    config: RoomsConfig
    zone: ZoneInfo
    is_default_zone: bool
    """Whether `zone` is the default zone, to which `rooms.country` applies."""

    def _get_public_holidays(self, day: date) -> HolidayBase | None:
        configured_country = self.config.country if self.is_default_zone else None
        country_code = (
            _load_countries_by_zone().get(self.zone.key)
            if configured_country is None
            else configured_country
        )
        public_holidays = _load_holidays(country_code, day.year) if country_code else None
        if configured_country and public_holidays is None:
            raise AgentkitError(
                f"Fix rooms.country: no holidays are known for {configured_country!r}. "
                'Use an ISO code such as "CN" or "DE-BY".'
            )
        return public_holidays

    def get_holiday_name(self, day: date) -> str | None:
        public_holidays = self._get_public_holidays(day)
        name = None if public_holidays is None else public_holidays.get(day)
        return name or ("Office closed" if day in self.config.closed else None)

    def is_working_day(self, day: date) -> bool:
        if self.get_holiday_name(day):
            return False
        if self.config.working_days is not None:
            return get_args(WeekdayName)[day.weekday()] in self.config.working_days
        # The library has each country's weekend days, and China's make-up working days.
        public_holidays = self._get_public_holidays(day)
        return day.weekday() < 5 if public_holidays is None else public_holidays.is_working_day(day)

    def get_opening_interval(self, day: date) -> Interval:
        opening_time = datetime.combine(day, self.config.day_starts, self.zone)
        return to_timestamp(opening_time), to_timestamp(
            datetime.combine(day, self.config.day_ends, self.zone)
        )

    def to_local_date(self, timestamp: int) -> date:
        return datetime.fromtimestamp(timestamp, self.zone).date()

    def clip_to_working_hours(self, interval: Interval) -> Iterator[Interval]:
        day, last_day = self.to_local_date(interval[0]), self.to_local_date(interval[1] - 1)
        while day <= last_day:
            opening_time, closing_time = self.get_opening_interval(day)
            start, end = max(opening_time, interval[0]), min(closing_time, interval[1])
            if start < end and self.is_working_day(day):
                yield start, end
            day += timedelta(days=1)

    def get_closed_reason(self, interval: Interval) -> str | None:
        """Return why `interval` is outside working hours, such as "not a working day", or None."""
        day = self.to_local_date(interval[0])
        if name := self.get_holiday_name(day):
            return f"a holiday ({name})"
        if not self.is_working_day(day):
            return "not a working day"
        opening_time, closing_time = self.get_opening_interval(day)
        if opening_time <= interval[0] and interval[1] <= closing_time:
            return None
        return f"outside working hours ({self})"

    def __str__(self) -> str:
        return f"{self.config.day_starts:%H:%M}-{self.config.day_ends:%H:%M}"

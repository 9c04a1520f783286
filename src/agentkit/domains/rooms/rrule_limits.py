"""Limits on the work that the recurrence rules of one calendar may cause.

dateutil walks every period from DTSTART, and checks UNTIL only when it finds an occurrence. A rule
that has none therefore runs until the year 9999, and cannot be interrupted. Each rule is measured
here before it is expanded.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import lru_cache
from itertools import islice, pairwise
from math import prod
from typing import Any

import icalendar
from dateutil.rrule import rrulestr

from agentkit.errors import AgentkitError

MAX_OCCURRENCES = 200_000
MAX_RULE_STEPS = 200_000
MAX_CALENDAR_STEPS = 1_000_000
MAX_OCCURRENCES_PER_DAY = 48
MAX_RULE_VALUES = 100
MAX_SET_POSITIONS = 10
# A step is the cost of one occurrence, or of one day that a daily rule scans.
_STEPS_PER_DAY = {"HOURLY": 1, "DAILY": 1, "WEEKLY": 1 / 7, "MONTHLY": 1 / 15, "YEARLY": 1 / 30}
_ZONE_RULE_STEPS = 500
# dateutil's cache computes this many occurrences ahead.
_PREFETCH_COUNT = 10
# Each year from which at most two 28-year cycles remain, by leap phase and weekday of 1 January.
_PROBE_YEARS = {(year % 4, date(year, 1, 1).weekday()): year for year in range(9944, 9972)}


@dataclass
class ExpansionBudget:
    """Work that the rules of one calendar have used."""

    step_count: float = 0
    occurrence_count: int = 0

    def charge_rule(self, rule: Any, start: date, window_start: date, window_end: date) -> None:
        """Charge the expansion of the `vRecur` `rule`, which begins at `start`, for a window.

        Raises:
            ValueError: If `rule` is invalid or exceeds a limit for one rule.
            AgentkitError: If the calendar exceeds `MAX_CALENDAR_STEPS` or `MAX_OCCURRENCES`.
        """
        steps_per_day, pattern = _validate_rule(rule), _format_pattern(rule)
        start, window_start, window_end = map(_to_naive, (start, window_start, window_end))
        if any(name.startswith("BY") for name in rule) and not _probe_rule(pattern, start, 1):
            self._charge_steps(56 * 366 * steps_per_day)
            raise ValueError("its RRULE has no occurrence")
        last_start = min([window_end, *map(_to_naive, rule.get("UNTIL", []))])
        max_count = min((count for count in rule.get("COUNT", []) if count > 0), default=None)
        overrun_count = 0
        for index, occurrence in enumerate(rrulestr(pattern, dtstart=start), 1):
            rule_steps = index + (occurrence - start).days * steps_per_day
            if occurrence > last_start:
                overrun_count += 1
            elif occurrence >= window_start:
                self.occurrence_count += 1
            is_finished = index == max_count or overrun_count > _PREFETCH_COUNT
            if is_finished or rule_steps > MAX_RULE_STEPS:
                break
        else:
            rule_steps = (datetime.max - start).days * steps_per_day  # noqa: DTZ901
        self._charge_steps(min(rule_steps, MAX_RULE_STEPS))
        if rule_steps > MAX_RULE_STEPS:
            raise ValueError(f"its RRULE takes more than {MAX_RULE_STEPS:,} steps to expand")

    def is_annual_rule(self, rule_text: str, start: date) -> bool:
        """Return whether `rule_text` occurs once a year, as a time zone's transition does."""
        self._charge_steps(_ZONE_RULE_STEPS)
        try:
            rule = icalendar.vRecur.from_ical(rule_text)
            steps_per_day = _validate_rule(rule)
            occurrences = _probe_rule(_format_pattern(rule), _to_naive(start), 3)
        except ValueError, TypeError, IndexError:
            return False
        gaps = [(later - earlier).days for earlier, later in pairwise(occurrences)]
        is_annual = len(gaps) == 2 and min(gaps) > 300 and steps_per_day < 0.1
        if not is_annual:
            self._charge_steps(56 * 366 * steps_per_day)
        return is_annual

    def _charge_steps(self, step_count: float) -> None:
        self.step_count += step_count
        if self.occurrence_count > MAX_OCCURRENCES:
            raise AgentkitError(f"it has more than {MAX_OCCURRENCES:,} busy times")
        if self.step_count > MAX_CALENDAR_STEPS:
            raise AgentkitError(f"its RRULEs take more than {MAX_CALENDAR_STEPS:,} steps to expand")


def _validate_rule(rule: Mapping[str, Any]) -> float:
    """Return the steps that `rule` takes to scan one day. Raise `ValueError` if it is refused."""
    frequency = "".join(rule.get("FREQ", []))
    hour_count = len(rule.get("BYHOUR", range(24 if frequency == "HOURLY" else 1)))
    daily_count = hour_count * prod(len(rule.get(name, [0])) for name in ("BYMINUTE", "BYSECOND"))
    if frequency in ("SECONDLY", "MINUTELY") or daily_count > MAX_OCCURRENCES_PER_DAY:
        raise ValueError(f"it repeats more than {MAX_OCCURRENCES_PER_DAY} times a day")
    if frequency not in _STEPS_PER_DAY or min(rule.get("INTERVAL", [1])) < 1:
        raise ValueError("its RRULE is invalid")
    position_count = len(rule.get("BYSETPOS", []))
    if position_count and frequency == "HOURLY":
        raise ValueError("its RRULE combines FREQ=HOURLY with BYSETPOS")
    if position_count > MAX_SET_POSITIONS or sum(map(len, rule.values())) > MAX_RULE_VALUES:
        raise ValueError(
            f"its RRULE has more than {MAX_RULE_VALUES} values, or {MAX_SET_POSITIONS} in BYSETPOS"
        )
    return _STEPS_PER_DAY[frequency] * max(position_count, 1)


def _format_pattern(rule: Any) -> str:
    """Return the text of `rule` without its end condition."""
    parts = {name: value for name, value in rule.items() if name not in ("COUNT", "UNTIL")}
    pattern: bytes = icalendar.vRecur(parts).to_ical()  # type: ignore[no-untyped-call]
    return pattern.decode()


def _to_naive(value: date) -> datetime:
    return datetime.combine(value, value.time() if isinstance(value, datetime) else time())


@lru_cache(maxsize=1024)
def _probe_rule(pattern: str, start: datetime, count: int) -> list[datetime]:
    """Return the first `count` occurrences of `pattern`, with `start` moved close to year 9999.

    The new year has the same calendar, and dateutil's search from it ends within 56 years.
    """
    year = _PROBE_YEARS[start.year % 4, date(start.year, 1, 1).weekday()]
    return list(islice(rrulestr(pattern, dtstart=start.replace(year=year)), count))

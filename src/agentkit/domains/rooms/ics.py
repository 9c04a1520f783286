"""Parsing of busy intervals from iCalendar text, and serialization of events to it."""

import re
import threading
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache
from typing import Any

import icalendar
from icalendar.parser import Contentline
from icalendar.timezone import tzp
from recurring_ical_events import CalendarQuery, EventAdapter

from agentkit.domains.rooms.rrule_limits import MAX_OCCURRENCES, ExpansionBudget
from agentkit.errors import AgentkitError
from agentkit.text.intervals import (
    DAY_SECONDS,
    UNBOUNDED_INTERVAL,
    Event,
    Interval,
    has_overlap,
    to_timestamp,
)
from agentkit.text.sanitize import escape_control_characters

PRODUCT_ID = "-//agentkit//rooms//EN"
_AVAILABILITY_PROPERTIES = (
    "BEGIN|END|CALSCALE|TZID|TZOFFSETFROM|TZOFFSETTO|UID|SEQUENCE|DTSTART|DTEND|DURATION|RRULE|"
    "RDATE|EXDATE|EXRULE|RECURRENCE-ID|STATUS|TRANSP|CLASS|X-MICROSOFT-CDO-BUSYSTATUS|FREEBUSY"
)
_TIME_PROPERTIES = ("DTSTART", "DTEND", "RECURRENCE-ID", "RDATE", "EXDATE")
_NON_RECURRING_EVENT_PATTERN = re.compile(
    r"(?m)^BEGIN:VEVENT\r\n(?:(?!(?i:RRULE|RDATE|RECURRENCE-ID|BEGIN:VEVENT)).*\n)*?END:VEVENT\r\n"
)
_EVENT_DATE_PATTERN = re.compile(r"(?m)^DT(?:START|END)\b.*:(\d{8})(?:T\d{6}Z?)?\r$")
_UID_PATTERN = re.compile(r"(?m)^UID\b.*")
_ZONE_PATTERN = re.compile(
    r"(?im)^BEGIN:VTIMEZONE\r\n(?:(?!BEGIN:VTIMEZONE).*\n)*?END:VTIMEZONE\r\n"
)
# icalendar's vText takes the "\N" of "C:\Notes" for a line break.
_TEXT_ESCAPES = str.maketrans({"\\": "\\\\", ";": "\\;", ",": "\\,", "\n": "\\n"})
_parser_lock = threading.Lock()


def extract_availability_lines(data: bytes, *, include_titles: bool) -> str:
    """Return the lines of `data` that affect availability, without descriptions or attendees.

    Raises:
        AgentkitError: If `data` is not a complete iCalendar file in UTF-8.
    """
    # Lines are folded by bytes, and may break inside a character.
    text = re.sub(rb"(?<![\r\n])[\r\n]++[ \t]", b"", data).decode("utf-8-sig", "replace")
    property_names = (
        f"{_AVAILABILITY_PROPERTIES}|SUMMARY" if include_titles else _AVAILABILITY_PROPERTIES
    )
    property_pattern = re.compile(rf"(?i)(?:{property_names})\b")
    lines = [line.rstrip() for line in re.split(r"[\r\n]+", text) if property_pattern.match(line)]
    if not lines or lines[0].upper() != "BEGIN:VCALENDAR":
        raise AgentkitError("it is not an iCalendar file in UTF-8")
    if lines[-1].upper() != "END:VCALENDAR":
        raise AgentkitError("it is truncated, with no END:VCALENDAR")
    # Exchange writes "BYDAY=MO, TU".
    lines = [line.replace(" ", "") if line[:5].upper() == "RRULE" else line for line in lines]
    return "\r\n".join(lines).replace("\0", "") + "\r\n"


def read_events(text: str, zone: tzinfo, interval: Interval) -> list[Event]:
    """Return the busy events in iCalendar `text` that overlap `interval`.

    All-day and floating times are in `zone`. An unparsable series becomes one event with
    `unknown_reason` set.
    """
    events: list[Event] = []
    budget = ExpansionBudget()
    text = _remove_invalid_zones(_remove_distant_events(text, interval), budget)
    # A day's margin on each side covers any offset between the zones involved.
    window = (
        datetime.fromtimestamp(interval[0] - DAY_SECONDS, zone),
        datetime.fromtimestamp(interval[1] + DAY_SECONDS, zone),
    )
    valid_series = []
    for calendar in _parse_calendars(text):
        if str(calendar.get("CALSCALE", "GREGORIAN")).upper() != "GREGORIAN":
            raise AgentkitError("it does not use the Gregorian calendar")
        for series in _group_series(calendar.walk("VEVENT")):
            with _record_unreadable_series(series, zone, events):
                _prepare_series(series, zone, window, budget)
                valid_series.append(series)
        for free_busy_component in calendar.walk("VFREEBUSY"):
            periods = (
                period
                for period in _get_property_values(free_busy_component, "FREEBUSY")
                if period.params.get("FBTYPE") != "FREE"
            )
            period_events = (
                Event(
                    _convert_to_timestamp(period.start, zone),
                    _convert_to_timestamp(period.end, zone),
                )
                for period in periods
            )
            events += [event for event in period_events if has_overlap(event.interval, interval)]
    # Every rule has been charged, so a calendar that exceeds the budget never gets this far.
    for series in valid_series:
        with _record_unreadable_series(series, zone, events):
            occurrences = _expand_series(series, zone, window)
            events += [event for event in occurrences if has_overlap(event.interval, interval)]
        if len(events) > MAX_OCCURRENCES:
            raise AgentkitError(f"it has more than {MAX_OCCURRENCES:,} busy times")
    return events


@contextmanager
def _record_unreadable_series(
    series: list[Any], zone: tzinfo, events: list[Event]
) -> Iterator[None]:
    """Convert an error in reading `series` to an unknown-availability event in `events`."""
    try:
        yield
    except AgentkitError:
        raise
    except Exception as error:  # The libraries raise many types for a malformed event.
        events.append(_build_unknown_event(series, zone, error))


def _remove_invalid_zones(text: str, budget: ExpansionBudget) -> str:
    """Remove each VTIMEZONE that has a rule which is not annual. Its events become unreadable."""

    @cache
    def filter_zone(zone_text: str) -> str:
        for observance in re.split(r"(?im)^BEGIN:", zone_text):
            start_match = re.search(r"(?im)^DTSTART\b.*:(\d{8})", observance)
            for rule_text in re.findall(r"(?im)^(?:R|EX)RULE\b[^:\n]*:(.+)\r$", observance):
                try:
                    start = date.fromisoformat(start_match[1] if start_match else "")
                except ValueError:
                    return ""
                if not budget.is_annual_rule(rule_text, start):
                    return ""
        return zone_text

    return _ZONE_PATTERN.sub(lambda match: filter_zone(match[0]), text)


def _remove_distant_events(text: str, interval: Interval) -> str:
    """Remove non-recurring events outside `interval` from `text`, to reduce parsing time."""
    first_date, last_date = (
        f"{datetime.fromtimestamp(timestamp, UTC):%Y%m%d}"
        for timestamp in (interval[0] - 2 * DAY_SECONDS, interval[1] + 2 * DAY_SECONDS)
    )
    uid_counts = Counter(_UID_PATTERN.findall(text))

    def filter_event(event_match: re.Match[str]) -> str:
        event_dates = _EVENT_DATE_PATTERN.findall(event_match[0])
        has_shared_uid = any(uid_counts[uid] > 1 for uid in _UID_PATTERN.findall(event_match[0]))
        is_distant = len(event_dates) == 2 and (
            max(event_dates) < first_date or min(event_dates) > last_date
        )
        return "" if is_distant and not has_shared_uid else event_match[0]

    return _NON_RECURRING_EVENT_PATTERN.sub(filter_event, text)


def _parse_calendars(text: str) -> list[Any]:
    with _parser_lock, warnings.catch_warnings(action="ignore"):
        # icalendar caches time zones by name, and Outlook reuses one name for different zones.
        tzp.use_default()
        try:
            calendars = icalendar.Calendar.from_ical(text.encode(), multiple=True)
        except Exception as error:
            raise AgentkitError(f"it is not valid iCalendar ({str(error)[:200]})") from error
    if len(calendars) != len(re.findall(r"(?im)^BEGIN:VCALENDAR", text)):
        raise AgentkitError("its BEGIN and END lines are unbalanced")
    return list(calendars)


def _get_property_values(component: Any, name: str) -> list[Any]:
    value = component.get(name, [])
    return value if isinstance(value, list) else [value]


def _group_series(components: list[Any]) -> Iterator[list[Any]]:
    """Yield each master event with its RECURRENCE-ID overrides, unless none of them is busy."""
    components_by_uid = defaultdict(list)
    for index, component in enumerate(components):
        components_by_uid[str(component.get("UID") or index)].append(component)
    for group in components_by_uid.values():
        if not any(map(_is_busy, group)):
            continue
        overrides = [member for member in group if "RECURRENCE-ID" in member]
        masters = [member for member in group if "RECURRENCE-ID" not in member]
        # Some programs give one UID to different events. Only a higher SEQUENCE replaces one.
        max_sequence = max(map(_get_sequence, masters), default=0)
        current_masters = (
            {
                _make_identity_key(candidate): candidate
                for candidate in masters
                if _get_sequence(candidate) == max_sequence
            }
            if masters[1:]
            else {}
        )
        yield from ([master, *overrides] for master in current_masters.values() or masters)
        if not masters:
            yield overrides


def _get_sequence(component: Any) -> int:
    sequence = component.get("SEQUENCE")
    return sequence if isinstance(sequence, int) else 0


def _make_identity_key(component: Any) -> str:
    return repr([component.get(name) for name in (*_TIME_PROPERTIES, "DURATION", "RRULE")])


def _is_busy(component: Any) -> bool:
    free_values = {
        "STATUS": "CANCELLED",
        "TRANSP": "TRANSPARENT",
        "X-MICROSOFT-CDO-BUSYSTATUS": "FREE",
    }
    return not any(
        str(component.get(name, "")).upper() == value for name, value in free_values.items()
    )


def _convert_to_timestamp(value: date, zone: tzinfo) -> int:
    if not isinstance(value, datetime):
        value = datetime.combine(value, time())
    return to_timestamp(value if value.tzinfo else value.replace(tzinfo=zone))


def _get_title(component: Any) -> str:
    is_private = str(component.get("CLASS", "")).upper() in ("PRIVATE", "CONFIDENTIAL")
    return "Private" if is_private else " ".join(str(component.get("SUMMARY", "")).split())[:200]


def _prepare_series(
    series: list[Any], zone: tzinfo, window: tuple[datetime, datetime], budget: ExpansionBudget
) -> None:
    """Validate and repair the components of `series`, and charge its rules to `budget`."""
    for component in series:
        _validate_component(component)
        _repair_component(component, zone)
    if not any("RRULE" in component for component in series):
        return
    # The library widens the window by the duration, and by the shift of a THISANDFUTURE override.
    margins = [
        EventAdapter(component).extend_query_span_by
        for component in series
        if "RECURRENCE-ID" not in component or "RANGE" in component["RECURRENCE-ID"].params
    ]
    start = window[0] - max((before for before, _ in margins), default=timedelta())
    end = window[1] + max((after for _, after in margins), default=timedelta())
    for component in series:
        if "RECURRENCE-ID" not in component:
            for rule in _get_property_values(component, "RRULE"):
                budget.charge_rule(rule, component["DTSTART"].dt, start, end)


def _expand_series(
    series: list[Any], zone: tzinfo, window: tuple[datetime, datetime]
) -> Iterator[Event]:
    calendar = icalendar.Calendar()
    for component in series:
        calendar.add_component(component)
    for occurrence in CalendarQuery(calendar).between(*window):
        start_timestamp, end_timestamp = (
            _convert_to_timestamp(occurrence[name].dt, zone) for name in ("DTSTART", "DTEND")
        )
        if start_timestamp < end_timestamp and _is_busy(occurrence):
            yield Event(
                start_timestamp,
                end_timestamp,
                _get_title(occurrence),
                str(occurrence.get("UID", "")) or None,
            )


def _validate_component(component: Any) -> None:
    """Raise `ValueError` for input that the libraries would ignore."""
    for name, message in component.errors:
        if "SUMMARY" not in (name or message):
            raise ValueError(f"its {name or 'text'} is malformed")
    if "DTSTART" not in component:
        raise ValueError("it has no DTSTART")
    if "EXRULE" in component:
        raise ValueError("it uses EXRULE, which RFC 5545 deprecates")
    for value in (
        value for name in _TIME_PROPERTIES for value in _get_property_values(component, name)
    ):
        for time_value in (item.dt for item in getattr(value, "dts", [value])):
            if (
                "TZID" in value.params
                and isinstance(time_value, datetime)
                and not time_value.tzinfo
            ):
                raise ValueError(f"its time zone {value.params['TZID']!r} is unknown")


def _repair_component(component: Any, zone: tzinfo) -> None:
    """Repair the inconsistencies for which the libraries would report busy time as free."""
    start = component["DTSTART"].dt
    is_all_day = not isinstance(start, datetime)
    if is_all_day and EventAdapter(component).raw_end == start:
        component.pop("DURATION", None)
        component["DTEND"] = icalendar.vDDDTypes(start + timedelta(days=1))
    for rule in _get_property_values(component, "RRULE"):
        _normalize_until(rule, start, zone)
        # RFC 5545 makes DTSTART the first occurrence, whatever UNTIL says.
        if "UNTIL" in rule and rule["UNTIL"][0] < start:
            rule["UNTIL"] = [start if is_all_day or not start.tzinfo else start.astimezone(UTC)]


def _normalize_until(rule: Any, start: date, zone: tzinfo) -> None:
    """Convert UNTIL in `rule` to the type of DTSTART. A mismatch drops the last occurrence."""
    if "UNTIL" not in rule:
        return
    until, start_zone = rule["UNTIL"][0], getattr(start, "tzinfo", None)
    if not isinstance(until, datetime):
        until = datetime.combine(until, time(23, 59, 59))
    until = min(until, until.replace(year=2400, day=1))
    until = until if until.tzinfo else until.replace(tzinfo=start_zone or zone)
    local_until = until.astimezone(zone).replace(tzinfo=None)
    if not isinstance(start, datetime):
        # Exchange ends an all-day series at local midnight in UTC, and others at 00:00Z.
        rule["UNTIL"] = [until.date() if until.time() == time() else local_until.date()]
    else:
        rule["UNTIL"] = [until.astimezone(UTC) if start_zone else local_until]


def _build_unknown_event(series: list[Any], zone: tzinfo, error: Exception) -> Event:
    """Return an unknown-availability event that covers every possible occurrence of `series`."""
    start, end = UNBOUNDED_INTERVAL
    with suppress(Exception):
        if not any("RDATE" in component for component in series):
            start = (
                min(_convert_to_timestamp(component["DTSTART"].dt, zone) for component in series)
                - DAY_SECONDS
            )
            if any(
                event_label is None for component in series for event_label, _ in component.errors
            ):
                raise ValueError("an unparsable line may have been an RRULE")
            end_timestamps = [_convert_to_timestamp(component.end, zone) for component in series]
            until_values = [
                rule["UNTIL"][0]
                for component in series
                for rule in _get_property_values(component, "RRULE")
            ]
            duration_seconds = end_timestamps[0] - _convert_to_timestamp(series[0].start, zone)
            end = (
                max(
                    [
                        start + DAY_SECONDS,
                        *end_timestamps,
                        *(
                            _convert_to_timestamp(until, zone) + duration_seconds
                            for until in until_values
                        ),
                    ]
                )
                + DAY_SECONDS
            )
    event_label = f"the event {_get_title(series[0])!r}" if _get_title(series[0]) else "an event"
    reason = f"{event_label} in its calendar cannot be read ({str(error)[:120]})"
    return Event(
        max(start, UNBOUNDED_INTERVAL[0]), min(end, UNBOUNDED_INTERVAL[1]), unknown_reason=reason
    )


def serialize_events(events: Iterable[tuple[str, Event]], now: datetime) -> bytes:
    """Serialize `events`, which are (location, event) pairs, as an iCalendar file."""

    @cache
    def format_text_property(name: str, value: str) -> str:
        escaped_value = escape_control_characters(value).translate(_TEXT_ESCAPES)
        folded_line: bytes = Contentline(f"{name}:{escaped_value}").to_ical()  # type: ignore[no-untyped-call]
        return folded_line.decode()

    @cache
    def format_time_property(name: str, timestamp: int) -> str:
        return f"{name}:{datetime.fromtimestamp(timestamp, UTC):%Y%m%dT%H%M%SZ}"

    # Built from cached lines, because icalendar's components are ten times slower.
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", format_text_property("PRODID", PRODUCT_ID)]
    for location, event in events:
        lines += (
            "BEGIN:VEVENT",
            format_text_property("SUMMARY", event.title or "Booked"),
            format_time_property("DTSTART", event.starts),
            format_time_property("DTEND", event.ends),
            format_time_property("DTSTAMP", to_timestamp(now)),
            format_text_property("UID", str(event.uid)),
            format_text_property("LOCATION", location),
            "END:VEVENT",
        )
    return "\r\n".join([*lines, "END:VCALENDAR", ""]).encode()

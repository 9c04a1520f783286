"""Resolution of a phrase's date and time tokens to one `TimeRange`."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any, TypeVar

from agentkit.text.time_phrases import date_tokens
from agentkit.text.time_phrases.date_tokens import (
    DAY,
    DateOffset,
    DateRange,
    NthWeekday,
    Weekday,
    add_months,
    shift_date,
)
from agentkit.text.time_phrases.lexer import TimeParseError
from agentkit.text.time_phrases.time_range import TimeRange, build_local_datetime
from agentkit.text.time_phrases.time_tokens import (
    HOUR,
    DayPart,
    Keyword,
    TimeOfDay,
    add_elapsed_time,
)

T = TypeVar("T")
_REVERSED_RANGE_MESSAGE = "the end is not after the start"


def pop_token[T](tokens: list[Any], token_type: type[T]) -> T | None:
    """Remove and return the only token of `token_type`, or None if there is none."""
    matches = [token for token in tokens if isinstance(token, token_type)]
    if len(matches) > 1:
        raise TimeParseError("it names more than one time")
    tokens[:] = [token for token in tokens if not isinstance(token, token_type)]
    return matches[0] if matches else None


def remove_keyword(tokens: list[Any], keyword: Keyword) -> bool:
    """Remove `keyword` from `tokens` and return whether it was present."""
    if is_present := keyword in tokens:
        tokens.remove(keyword)
    return is_present


@dataclass(frozen=True)
class _Endpoint:
    """Tokens of one endpoint of a range, or of a whole phrase that has no "to"."""

    dates: DateRange | None
    day_part: DayPart | None
    time_of_day: TimeOfDay | None
    instant: datetime | None


@dataclass(frozen=True)
class RangeResolver:
    """Resolver of a token list to a `TimeRange`."""

    now: datetime
    prefer_past: bool
    default_dates: DateRange

    def resolve_tokens(self, tokens: list[Any]) -> TimeRange:
        if not tokens:
            raise TimeParseError("it names no day or time")
        for keyword in (Keyword.AFTER, Keyword.BEFORE, Keyword.SINCE):
            if remove_keyword(tokens, keyword):
                return self.resolve_open_range(self.parse_endpoint(tokens), keyword)
        separator_index = next(
            (index for index, token in enumerate(tokens) if token in (Keyword.TO, Keyword.UNTIL)),
            None,
        )
        if separator_index is None:
            return self.resolve_endpoint(self.parse_endpoint(tokens))
        if separator_index == 0 and tokens[0] is Keyword.TO:
            return self.resolve_tokens(tokens[1:])  # As in "move it to 4pm".
        return self.resolve_closed_range(
            *self.parse_endpoints(
                tokens[:separator_index] or [self.now], tokens[separator_index + 1 :]
            )
        )

    def parse_endpoints(
        self, start_tokens: list[Any], end_tokens: list[Any]
    ) -> tuple[_Endpoint, _Endpoint]:
        """Parse both endpoints of a range. A week or year specified on one applies to both."""
        token_types = [
            {type(token) for token in tokens} & {Weekday, DateRange}
            for tokens in (start_tokens, end_tokens)
        ]
        # In "2pm to tomorrow 4pm" the date belongs to the end, and in "2-4pm tomorrow" to both.
        is_date_shared = not (
            end_tokens
            and isinstance(end_tokens[0], Weekday | DateRange | NthWeekday | DateOffset)
            and any(isinstance(token, TimeOfDay | DayPart) for token in end_tokens)
        )
        left = self.parse_endpoint(start_tokens)
        if not (left.dates or left.instant or is_date_shared):
            left = replace(left, dates=self.default_dates)
        right = self.parse_endpoint(end_tokens, left.dates.first_day if left.dates else None)
        if not (left.dates and right.dates):
            return left, right
        if token_types == [{Weekday}, {Weekday, DateRange}]:
            day = Weekday(left.dates.first_day.weekday()).find_nearest_date(
                right.dates.first_day, backward=True
            )
            return replace(left, dates=DateRange(day, day)), right
        if (
            left.dates.missing_field == "year"
            and not right.dates.missing_field
            and DateRange in token_types[1]
        ):
            year_offset = right.dates.last_day.year - left.dates.first_day.year
            if add_months(left.dates.first_day, 12 * year_offset) > right.dates.last_day:
                year_offset -= 1
            return replace(left, dates=left.dates.add_years(year_offset)), right
        return left, right

    def parse_endpoint(self, tokens: list[Any], range_start: date | None = None) -> _Endpoint:
        date_range = self.pop_dates(tokens, range_start)
        endpoint = _Endpoint(
            date_range,
            pop_token(tokens, DayPart),
            pop_token(tokens, TimeOfDay),
            pop_token(tokens, datetime),
        )
        calendar_token = date_range or endpoint.day_part or endpoint.time_of_day
        if tokens or bool(calendar_token) == bool(endpoint.instant):
            raise TimeParseError("its words do not combine into a single time")
        if date_range and endpoint.time_of_day and date_range.first_day != date_range.last_day:
            raise TimeParseError("the time of day matches several dates. Which day is meant?")
        return endpoint

    def pop_dates(self, tokens: list[Any], range_start: date | None) -> DateRange | None:
        """Remove the date tokens from `tokens` and return the dates that they specify.

        Args:
            range_start: Start date of the range, if `tokens` are its end.
        """
        weekday, date_range, nth_weekday = (
            pop_token(tokens, Weekday),
            pop_token(tokens, DateRange),
            pop_token(tokens, NthWeekday),
        )
        if date_range and range_start:
            date_range = date_range.resolve_as_range_end(range_start)
        if nth_weekday:
            if not (
                date_range
                and date_range.first_day.day == 1
                and 27 <= (date_range.last_day - date_range.first_day).days <= 30
            ):
                raise TimeParseError("the ordinal weekday has no month")
            if not (day := nth_weekday.find_in_month(date_range.first_day)):
                raise TimeParseError("there is no such date")
            date_range = DateRange(day, day)
        if weekday and date_range:
            day = weekday.find_nearest_date(date_range.first_day)
            if day > date_range.last_day or date_range.last_day - date_range.first_day > DAY * 6:
                weekday_name, date_text = (
                    date_tokens.WEEKDAYS[weekday.index].title(),
                    f"{date_range.first_day:%A %d %B %Y}",
                )
                raise TimeParseError(f"which {weekday_name} is meant, as that date is {date_text}?")
            date_range = DateRange(day, day)
        elif weekday:
            day = weekday.find_nearest_date(
                range_start or self.now.date(), backward=self.prefer_past and not range_start
            )
            date_range = DateRange(day, day)
        if offset := pop_token(tokens, DateOffset):
            if not date_range or date_range.first_day != date_range.last_day:
                raise TimeParseError("the offset has no base date")
            day = shift_date(date_range.first_day, offset.unit, offset.count)
            date_range = DateRange(day, day)
        return date_range

    def build_datetime(self, day: date, time_of_day: timedelta) -> datetime:
        return build_local_datetime(day, time_of_day, self.now.tzinfo)

    def get_day_start(self, day: date) -> datetime:
        # Converting through UTC normalizes a midnight that a daylight saving transition skips.
        return add_elapsed_time(datetime.combine(day, time(), self.now.tzinfo), timedelta())

    def resolve_endpoint(self, endpoint: _Endpoint) -> TimeRange:
        if endpoint.instant:
            return TimeRange(endpoint.instant)
        date_range = endpoint.dates or self.default_dates
        if endpoint.time_of_day:
            if (
                endpoint.time_of_day.is_bare_number
                and date_range.is_explicit
                and not endpoint.day_part
            ):
                raise TimeParseError("is that number an hour? If so, is it am or pm?")
            if (
                endpoint.time_of_day.candidates == (DAY,)
                and endpoint.dates
                and not endpoint.day_part
            ):
                raise TimeParseError("is that the midnight before that day or after it?")
            return TimeRange(
                self.build_datetime(
                    date_range.first_day,
                    _select_daytime_candidate(
                        _filter_candidates(endpoint.time_of_day, endpoint.day_part)
                    ),
                )
            )
        start, end = (
            self.get_day_start(date_range.first_day),
            self.get_day_start(date_range.last_day + DAY),
        )
        if not endpoint.day_part:
            return TimeRange(start, end, is_window=True)
        window_start, window_end = (HOUR * hour for hour in endpoint.day_part.window_hours)
        daily_window = (
            (window_start, window_end) if date_range.first_day != date_range.last_day else None
        )
        start = datetime.combine(date_range.first_day, time(), self.now.tzinfo)
        end = datetime.combine(date_range.last_day, time(), self.now.tzinfo)
        return TimeRange(
            start + window_start, end + window_end, is_window=True, daily_window=daily_window
        )

    def resolve_open_range(self, endpoint: _Endpoint, keyword: Keyword) -> TimeRange:
        if keyword is Keyword.SINCE:
            if not self.prefer_past:
                raise TimeParseError("a start in the past needs an end")
            return TimeRange(self.resolve_endpoint(endpoint).start, self.now, is_window=True)
        if not endpoint.time_of_day:
            raise TimeParseError("'before' and 'after' require a time of day")
        boundary = self.resolve_endpoint(
            replace(endpoint, time_of_day=replace(endpoint.time_of_day, is_bare_number=False))
        ).start
        day_range = self.resolve_endpoint(
            replace(endpoint, time_of_day=None, dates=endpoint.dates or self.default_dates)
        )
        return (
            replace(day_range, start=boundary)
            if keyword is Keyword.AFTER
            else replace(day_range, end=boundary)
        )

    def resolve_closed_range(self, left: _Endpoint, right: _Endpoint) -> TimeRange:
        start_dates = left.dates or right.dates or self.default_dates
        if left.time_of_day and right.time_of_day:
            end_dates = right.dates or start_dates
            start_candidates = _filter_candidates(left.time_of_day, left.day_part)
            end_candidates = _filter_candidates(right.time_of_day, right.day_part)
            if start_dates.first_day == end_dates.first_day:
                start, end = _resolve_same_day_times(start_candidates, end_candidates)
                if end > DAY and right.dates and not left.dates:
                    raise TimeParseError("does it start on that day, or end on it?")
            else:
                start, end = (
                    _select_daytime_candidate(start_candidates),
                    _select_daytime_candidate(end_candidates),
                )
            return TimeRange(
                self.build_datetime(start_dates.first_day, start),
                self.build_datetime(end_dates.first_day, end),
            )
        if left.instant and right.time_of_day:
            until_range = self.resolve_endpoint(
                replace(right, time_of_day=replace(right.time_of_day, is_bare_number=False))
            )
            return TimeRange(left.instant, until_range.start)
        if right.time_of_day or (left.time_of_day and not right.instant):
            raise TimeParseError("only one end has a time of day")
        start_range = self.resolve_endpoint(
            left if left.instant else replace(left, dates=start_dates)
        )
        end_range = self.resolve_endpoint(
            right if right.instant else replace(right, dates=right.dates or start_dates)
        )
        return TimeRange(
            start_range.start,
            end_range.end or end_range.start,
            is_window=start_range.is_window or end_range.is_window,
        )


def _filter_candidates(time_of_day: TimeOfDay, day_part: DayPart | None) -> tuple[timedelta, ...]:
    if day_part is None:
        return time_of_day.candidates
    window_start, window_end = (HOUR * hour for hour in day_part.valid_hours)
    candidates = (
        *time_of_day.candidates,
        *(candidate + DAY for candidate in time_of_day.candidates),
    )
    if valid_candidates := [
        candidate for candidate in candidates if window_start <= candidate < window_end
    ]:
        return (valid_candidates[0],)
    raise TimeParseError("the hour is outside that part of the day. Which day and time?")


def _select_daytime_candidate(candidates: tuple[timedelta, ...]) -> timedelta:
    daytime_candidates = [
        candidate
        for candidate in candidates
        if len(candidates) == 1 or HOUR * 7.5 <= candidate < HOUR * 19
    ]
    if not daytime_candidates:
        raise TimeParseError("is that am or pm?")
    return daytime_candidates[0]


def _resolve_same_day_times(
    start_candidates: tuple[timedelta, ...], end_candidates: tuple[timedelta, ...]
) -> tuple[timedelta, timedelta]:
    """Resolve the start and end of "11-1pm" or "9 to 5" from their am/pm candidates."""
    if len(start_candidates) > 1 and len(end_candidates) == 1:
        if not end_candidates[0]:
            raise TimeParseError("does it end at noon or at midnight?")
        end = end_candidates[0]
        start = max((candidate for candidate in start_candidates if candidate < end), default=None)
        # "3-2pm" is more likely a typo than an interval from 03:00.
        if start is None or (start < HOUR * 6 and end >= HOUR * 12):
            raise TimeParseError(_REVERSED_RANGE_MESSAGE)
        return start, end
    start = _select_daytime_candidate(start_candidates)
    end = min(
        candidate
        for candidate in (*end_candidates, end_candidates[0] + DAY, end_candidates[0] + DAY * 2)
        if candidate > start
    )
    is_overnight = start >= HOUR * 17 and end - start <= HOUR * 12
    max_duration = HOUR * (24 if len(end_candidates) == 1 else 10)
    is_implausibly_late = len(start_candidates) > 1 and end > HOUR * 21
    if end - start > max_duration or is_implausibly_late or (end > DAY and not is_overnight):
        raise TimeParseError(_REVERSED_RANGE_MESSAGE)
    return start, end

"""Tokens and lexer rules for dates, weeks, months and years."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

from agentkit.text.time_phrases.lexer import Lexicon, ParseContext, TimeParseError

DAY = timedelta(days=1)
# On 10 March, "9 March" is yesterday, and must not book a room for next year.
RECENT_DATE_TOLERANCE = DAY * 60
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

_WEEKDAY_PATTERN = (
    r"(?P<weekday>(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)\.?"
)
_MONTH_PATTERN = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_ORDINAL_SUFFIX = "(?:st|nd|rd|th)"
_NOT_TIME_LOOKAHEAD = r"(?! ?(?:[ap]m\b|[:.]\d|o'?clock|h\b|hour|min))"
_DAY_PATTERN = rf"(?P<day>\d\d?){_ORDINAL_SUFFIX}?{_NOT_TIME_LOOKAHEAD}"
_LAST_DAY_PATTERN = (
    rf" ?(?:-|to|through) ?(?:the )?(?P<last>\d\d?){_ORDINAL_SUFFIX}?{_NOT_TIME_LOOKAHEAD}"
)
_YEAR_PATTERN = (
    r"(?:(?:,? ?| of |[-/])(?P<year>(?:19|20)\d\d)| (?:of )?(?P<years>this|next|last) year)?"
)
_SHIFT_PATTERN = "(?P<shift>this|current|next|last|previous)"
_ZH_SHIFT_PATTERN = "(?P<shift>这|本|下下|下|上上|上)1?个?"
_ZH_YEAR_PATTERN = r"(?:(?P<year>\d{4})年|(?P<years>今|明|去)年)?"
_COUNT_PATTERN = r"(?P<count>\d{1,4}|an?)"
_OFFSETS_BY_WORD = {"next": 1, "last": -1, "previous": -1, "下": 1, "下下": 2, "上": -1, "上上": -2}
_OFFSETS_BY_WORD |= {"明": 1, "去": -1}
_UNITS_BY_WORD = {
    "day": "day",
    "天": "day",
    "week": "week",
    "周": "week",
    "星期": "week",
    "礼拜": "week",
}
_UNITS_BY_WORD |= {"month": "month", "月": "month", "quarter": "quarter", "季度": "quarter"}
_UNITS_BY_WORD |= {"year": "year", "年": "year", "weekend": "weekend", "周末": "weekend"}
_MONTHS_PER_UNIT = {"month": 1, "quarter": 3, "year": 12}
MissingField = Literal["year", "month"] | None


@dataclass(frozen=True)
class DateRange:
    """An inclusive range of dates."""

    first_day: date
    last_day: date
    is_explicit: bool = True
    """False for "today" and "tomorrow", after which a bare number can only be an hour."""
    missing_field: MissingField = None
    """Field that the phrase omits, which is inferred from the other endpoint of a range."""

    def resolve_as_range_end(self, start: date) -> DateRange:
        """Return these dates as the end of a range, inferring `missing_field` from `start`."""
        if self.missing_field == "month":
            months = (add_months(start, month_offset) for month_offset in range(3))
            candidates = (
                candidate
                for month in months
                for candidate in _build_day_ranges(month, self.first_day.day, "month")
            )
            return next(candidate for candidate in candidates if candidate.first_day >= start)
        if self.missing_field == "year":
            # An earlier day of the same month is more likely a typo than an 11-month range.
            year_carry = 1 if self.first_day.month < start.month else 0
            return replace(
                self.add_years(start.year - self.first_day.year + year_carry), missing_field="year"
            )
        return self

    def add_years(self, years: int) -> DateRange:
        first_day = add_months(self.first_day, 12 * years)
        if (self.first_day.day, (self.last_day + DAY).day) == (1, 1):
            # Whole months stay whole, although February is a day longer in a leap year.
            return DateRange(first_day, add_months(self.last_day + DAY, 12 * years) - DAY)
        return DateRange(first_day, add_months(self.last_day, 12 * years))


@dataclass(frozen=True)
class Weekday:
    """A weekday without a specified week. Monday has index 0."""

    index: int

    def find_nearest_date(self, day: date, *, backward: bool = False) -> date:
        if backward:
            return day - DAY * ((day.weekday() - self.index) % 7)
        return day + DAY * ((self.index - day.weekday()) % 7)


@dataclass(frozen=True)
class DateOffset:
    """An offset from the date token that follows it, such as "two weeks from"."""

    unit: str
    count: int


@dataclass(frozen=True)
class NthWeekday:
    """An ordinal weekday of a month, such as "the first Monday". Ordinal -1 is the last."""

    ordinal: int
    weekday: Weekday

    def find_in_month(self, month: date) -> date | None:
        month_range = _get_period(month, "month")
        if self.ordinal < 0:
            return self.weekday.find_nearest_date(month_range.last_day, backward=True)
        day = self.weekday.find_nearest_date(month_range.first_day) + DAY * 7 * (self.ordinal - 1)
        return day if day <= month_range.last_day else None


lexicon = Lexicon()


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def shift_date(day: date, unit: str, count: int) -> date:
    if unit in _MONTHS_PER_UNIT:
        return add_months(day, _MONTHS_PER_UNIT[unit] * count)
    return day + DAY * count * (1 if unit == "day" else 7)


def _get_period(day: date, unit: str) -> DateRange:
    """Return the week, weekend, month, quarter or year of `day`. Weeks start on Monday."""
    if months := _MONTHS_PER_UNIT.get(unit):
        first_day = day.replace(month=(day.month - 1) // months * months + 1, day=1)
        return DateRange(first_day, add_months(first_day, months) - DAY)
    monday = Weekday(0).find_nearest_date(day, backward=True)
    first_day = monday + DAY * 5 if unit == "weekend" else monday
    return DateRange(first_day, monday + DAY * 6)


def _make_relative_day_parser(
    day_offset: int,
) -> Callable[[re.Match[str], ParseContext], DateRange]:
    def parse_relative_day(match: re.Match[str], context: ParseContext) -> DateRange:
        day = context.now.date() + DAY * day_offset
        return DateRange(day, day, is_explicit=False)

    return parse_relative_day


for _day_offset, _pattern in {
    -3: "大前天",
    -2: "day before yesterday|前天",
    -1: "yesterday|last(?= night)|昨天|昨日|昨(?=[晚夜])",
    0: "today|this(?= (?:morning|afternoon|evening))|今天|今日|今(?=[早晨晚夜])",
    1: "tomorrow|tomm?orr?ow|tmrw?|明天|明日|明(?=[早晨晚])",
    2: "day after tomorrow|后天",
    3: "大后天",
}.items():
    lexicon.register_rule(_pattern)(_make_relative_day_parser(_day_offset))


def _extract_weekday(match: re.Match[str]) -> Weekday:
    word = match["weekday"]
    return Weekday(
        int(word) - 1 if word.isdigit() else [name[:3] for name in WEEKDAYS].index(word[:3])
    )


@lexicon.register_rule(_WEEKDAY_PATTERN, r"周#(?P<weekday>\d)")
def _parse_weekday(match: re.Match[str], context: ParseContext) -> Weekday:
    return _extract_weekday(match)


@lexicon.register_rule(
    rf"(?:(?P<nth>[1-5]){_ORDINAL_SUFFIX}|last) {_WEEKDAY_PATTERN}(?= (?:of|in) (?:\w+"
    rf" month|{_MONTH_PATTERN}))",
    r"(?<=[月的])(?:第(?P<nth>[1-5])|最后1)个周#(?P<weekday>\d)",
)
def _parse_nth_weekday(match: re.Match[str], context: ParseContext) -> NthWeekday:
    return NthWeekday(int(match["nth"] or -1), _extract_weekday(match))


@lexicon.register_rule(
    rf"{_SHIFT_PATTERN} {_WEEKDAY_PATTERN}", rf"{_ZH_SHIFT_PATTERN}周#(?P<weekday>\d)"
)
def _parse_relative_weekday(match: re.Match[str], context: ParseContext) -> DateRange:
    week = _get_period(
        shift_date(context.now.date(), "week", _OFFSETS_BY_WORD.get(match["shift"], 0)), "week"
    )
    day = _extract_weekday(match).find_nearest_date(week.first_day)
    return DateRange(day, day)


@lexicon.register_rule(rf"(?:this )?(?P<way>coming|upcoming|past) {_WEEKDAY_PATTERN}")
def _parse_nearest_weekday(match: re.Match[str], context: ParseContext) -> DateRange:
    is_past = match["way"] == "past"
    day = _extract_weekday(match).find_nearest_date(
        context.now.date() + (-DAY if is_past else DAY), backward=is_past
    )
    return DateRange(day, day)


@lexicon.register_rule(
    rf"{_SHIFT_PATTERN} (?P<unit>weekend|week|month|quarter|year)",
    rf"{_ZH_SHIFT_PATTERN}(?P<unit>周末|周|星期|礼拜|月|季度)",
    "(?P<shift>今|本|明|去)(?P<unit>年)",
    "(?P<shift>)(?P<unit>weekend|周末|(?<=the )month)",
)
def _parse_relative_period(match: re.Match[str], context: ParseContext) -> DateRange:
    unit = _UNITS_BY_WORD[match["unit"]]
    return _get_period(
        shift_date(context.now.date(), unit, _OFFSETS_BY_WORD.get(match["shift"], 0)), unit
    )


@lexicon.register_rule(
    rf"{_COUNT_PATTERN} (?P<unit>day|week|month)s? (?:from|after|(?P<back>before))"
)
def _parse_date_offset(match: re.Match[str], context: ParseContext) -> DateOffset:
    return DateOffset(
        match["unit"], -_extract_count(match) if match["back"] else _extract_count(match)
    )


@lexicon.register_rule("week after next")
def _parse_week_after_next(match: re.Match[str], context: ParseContext) -> DateRange:
    return _get_period(context.now.date() + DAY * 14, "week")


@lexicon.register_rule(
    r"q(?P<quarter>[1-4]) (?P<year>\d{4})", r"(?P<year>\d{4}) ?-?q(?P<quarter>[1-4])"
)
def _parse_quarter(match: re.Match[str], context: ParseContext) -> DateRange:
    return _get_period(date(int(match["year"]), int(match["quarter"]) * 3, 1), "quarter")


@lexicon.register_rule(r"(?:in |year )(\d{4})(?![-/.])", r"^(20\d\d)$", r"(\d{4})年")
def _parse_year(match: re.Match[str], context: ParseContext) -> DateRange:
    return _get_period(date(int(match[1]), 1, 1), "year")


def _extract_count(match: re.Match[str]) -> int:
    return int(match["count"]) if match["count"].isdigit() else 1


@lexicon.register_rule(
    rf"in {_COUNT_PATTERN} (?P<unit>day|week|month|year)s?(?:'? time)?(?P<back>)",
    rf"{_COUNT_PATTERN} (?P<unit>day|week|month|year)s? (?:from (?:now|today)|later|(?P<back>ago))",
    rf"{_COUNT_PATTERN}个?(?P<unit>天|周|星期|礼拜|月|年)[以之]?(?:后|(?P<back>前))",
)
def _parse_offset_from_today(match: re.Match[str], context: ParseContext) -> DateRange:
    count = -_extract_count(match) if match["back"] else _extract_count(match)
    day = shift_date(context.now.date(), _UNITS_BY_WORD[match["unit"]], count)
    return DateRange(day, day)


@lexicon.register_rule(
    rf"(?:next|coming|(?P<back>last|past|previous)) {_COUNT_PATTERN}"
    r" (?P<unit>day|week|month|year)s?",
    r"(?P<back>past) (?P<count>)(?P<unit>week|month|year)",
    rf"(?:未来|接下来|(?P<back>过去|最近|近))的?{_COUNT_PATTERN}个?(?P<unit>天|周|星期|月|年)",
)
def _parse_rolling_range(match: re.Match[str], context: ParseContext) -> DateRange:
    """Parse "the last 7 days" or "the next 7 days". Both exclude today, as on most dashboards."""
    today, unit, count = context.now.date(), _UNITS_BY_WORD[match["unit"]], _extract_count(match)
    if not count:
        raise TimeParseError("the range contains no days")
    if match["back"]:
        return DateRange(shift_date(today, unit, -count), today - DAY)
    return DateRange(today + DAY, shift_date(today, unit, count))


def _select_nearest_range(
    candidates: Iterable[DateRange], context: ParseContext, past_tolerance: timedelta = timedelta()
) -> DateRange:
    today, sorted_candidates = context.now.date(), list(candidates)
    if context.prefer_past:
        valid_candidates = [
            candidate for candidate in reversed(sorted_candidates) if candidate.first_day <= today
        ]
    else:
        valid_candidates = [
            candidate
            for candidate in sorted_candidates
            if candidate.last_day >= today - past_tolerance
        ]
    if not valid_candidates:
        raise TimeParseError("there is no such date")
    return valid_candidates[0]


def _build_month_ranges(
    year: int,
    month: int,
    day_text: str | None,
    last_day_text: str | None,
    missing_field: MissingField,
) -> list[DateRange]:
    """Return a one-item list of the specified days (default: all), or [] if they are invalid."""
    with suppress(ValueError):
        first_day = date(year, month, int(day_text or 1))
        last_day = first_day.replace(
            day=int(last_day_text or day_text or monthrange(year, month)[1])
        )
        if first_day <= last_day:
            return [DateRange(first_day, last_day, missing_field=missing_field)]
    return []


def _build_day_ranges(month: date, day: int, missing_field: MissingField) -> list[DateRange]:
    return _build_month_ranges(month.year, month.month, str(day), None, missing_field)


def _resolve_date_groups(groups: dict[str, str | None], context: ParseContext) -> DateRange:
    month_text = groups["month"] or ""
    month = int(month_text) if month_text.isdigit() else _MONTHS.index(month_text[:3]) + 1
    day_text, last_day_text, current_year = groups.get("day"), groups.get("last"), context.now.year
    if year_text := groups.get("year"):
        year = int(year_text)
        if len(year_text) == 2:
            year += 2000 if year < 70 else 1900
    elif relative_year_word := groups.get("years"):
        year = current_year + _OFFSETS_BY_WORD.get(relative_year_word, 0)
    else:
        years = range(current_year - 4, current_year + 5)
        candidates = [
            candidate
            for year in years
            for candidate in _build_month_ranges(year, month, day_text, last_day_text, "year")
        ]
        return _select_nearest_range(candidates, context, RECENT_DATE_TOLERANCE)
    if candidates := _build_month_ranges(year, month, day_text, last_day_text, None):
        return candidates[0]
    raise TimeParseError("there is no such date")


@lexicon.register_rule(
    rf"{_DAY_PATTERN}(?:{_LAST_DAY_PATTERN})?(?:(?: day)? of |["
    rf" /-])?{_MONTH_PATTERN}{_YEAR_PATTERN}",
    rf"{_MONTH_PATTERN}(?:, |[ /-])?(?:the )?{_DAY_PATTERN}(?:{_LAST_DAY_PATTERN})?{_YEAR_PATTERN}",
    rf"{_MONTH_PATTERN}{_YEAR_PATTERN}",
    rf"(?P<year>\d{{4}})[ /-]{_MONTH_PATTERN}[ /-]{_DAY_PATTERN}",
    r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?:t(?=\d))?",
    r"(?P<year>20\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
    rf"{_ZH_YEAR_PATTERN}(?P<month>\d\d?)月份?(?:(?P<day>\d\d?)(?:[日号]?[到至-](?P<last>\d\d?))?[日号])?",
)
def _parse_date(match: re.Match[str], context: ParseContext) -> DateRange:
    return _resolve_date_groups(match.groupdict(), context)


@lexicon.register_rule(
    r"(?P<a>\d\d?)([-/.])(?P<b>\d\d?)\2(?P<year>\d{4})",
    r"(?P<a>\d\d?)/(?P<b>\d\d?)(?:/(?P<year>\d\d))?",
)
def _parse_numeric_date(match: re.Match[str], context: ParseContext) -> DateRange:
    month, day = sorted((int(match["a"]), int(match["b"])))
    if 0 < month < day <= 12:
        first_candidate = f"{day} {_MONTHS[month - 1].title()}"
        second_candidate = f"{month} {_MONTHS[day - 1].title()}"
        raise TimeParseError(f"does {match[0]} mean {first_candidate} or {second_candidate}?")
    return _resolve_date_groups(
        {"month": str(month), "day": str(day), "year": match["year"]}, context
    )


@lexicon.register_rule(
    rf"(?P<day>\d\d?){_ORDINAL_SUFFIX}(?: (?:(?:day )?of )?{_SHIFT_PATTERN} month)?",
    rf"{_SHIFT_PATTERN} month (?:on )?(?:the )?(?P<day>\d\d?){_ORDINAL_SUFFIX}",
    rf"(?:{_ZH_SHIFT_PATTERN}月)?(?P<day>\d\d?)[日号]",
)
def _parse_day_of_month(match: re.Match[str], context: ParseContext) -> DateRange:
    def build_candidates(month_offset: int) -> list[DateRange]:
        month = add_months(context.now.date(), month_offset)
        return _build_day_ranges(month, int(match["day"]), None if match["shift"] else "month")

    if not match["shift"]:
        return _select_nearest_range(
            (
                candidate
                for month_offset in range(-2, 3)
                for candidate in build_candidates(month_offset)
            ),
            context,
        )
    if candidates := build_candidates(_OFFSETS_BY_WORD.get(match["shift"], 0)):
        return candidates[0]
    raise TimeParseError("there is no such date")

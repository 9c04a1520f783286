"""Parser for recurrence phrases such as "every Tuesday for 6 weeks"."""

import re
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import count, islice, takewhile
from typing import Any

from agentkit.text.formatting import format_list
from agentkit.text.time_phrases import date_tokens
from agentkit.text.time_phrases.date_tokens import (
    DAY,
    WEEKDAYS,
    DateRange,
    NthWeekday,
    Weekday,
    shift_date,
)
from agentkit.text.time_phrases.lexer import Lexicon, ParseContext, TimeParseError, normalize_phrase

MAX_OCCURRENCES = 366
DEFAULT_OCCURRENCES = 10
_LAST_ORDINAL = -1
_UNITS_BY_INITIAL = {"d": "day", "w": "week", "m": "month", "y": "year", "天": "day", "日": "day"}
_UNITS_BY_INITIAL |= {"周": "week", "星": "week", "月": "month", "年": "year"}
_WEEKDAY_PATTERN = r"(?:(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?|周#\d)"
_UNTIL_PATTERN = r"\b(?:until|till?)\b|直到"
_THROUGH_PATTERN = r"\b(?:through|thru)\b|到|至"
_WEEKDAY_RANGE_PATTERN = re.compile(
    rf"(?:\bfrom |从)?(?<![a-z])(?P<first>{_WEEKDAY_PATTERN}) ?"
    rf"(?:(?P<until>{_UNTIL_PATTERN})|{_THROUGH_PATTERN}|-|\bto\b) ?"
    rf"(?P<last>{_WEEKDAY_PATTERN}(?![a-z])|(?<=[到至])[1-6日](?![\d.年月日号周个天/-]))"
)


@dataclass(frozen=True)
class _Rule:
    """A recurrence without an end condition. It has at most one kind of day selector."""

    unit: str
    step: int = 1
    weekdays: tuple[int, ...] = ()
    nth_weekdays: tuple[NthWeekday, ...] = ()
    month_days: tuple[int, ...] = ()


@dataclass(frozen=True)
class _Ordinal:
    """A day of the month, or the ordinal of the weekday that follows it."""

    value: int


@dataclass(frozen=True)
class _WeekdayRange:
    """An inclusive range of weekday indexes, which may wrap around Sunday."""

    first_index: int
    last_index: int

    @property
    def indexes(self) -> list[int]:
        day_count = (self.last_index - self.first_index) % 7 + 1
        return [(self.first_index + offset) % 7 for offset in range(day_count)]


@dataclass(frozen=True)
class _DurationLimit:
    unit: str
    count: int


@dataclass(frozen=True)
class _CountLimit:
    count: int


_stop_words = Lexicon()
_stop_words.register_tokens(
    "every|each|on|of(?: the month)?|的|and|for|the|repeat(?:ing)?|&|/|每(?=周#|#)"
    "|重复|共|持续|连续|为止|和"
)
_END_LEXICON = Lexicon(_stop_words, date_tokens.lexicon)
_lexicon = Lexicon(_stop_words)
_lexicon.register_tokens("daily|once a day", _Rule("day"))
_lexicon.register_tokens("weekly|once a week", _Rule("week"))
_lexicon.register_tokens(
    f"bi-?weekly|fortnightly|every fortnight|隔周|every other(?= {_WEEKDAY_PATTERN})",
    _Rule("week", 2),
)
_lexicon.register_tokens("monthly|once a month", _Rule("month"))
_lexicon.register_tokens(
    "weekdays?|(?:work|working |business )days?|每?个?工作日", _WeekdayRange(0, 4)
)
_lexicon.register_tokens("last(?: day)?|最后1[个天]", _Ordinal(_LAST_ORDINAL))


@_lexicon.register_rule(
    r"(?:every|each) (?:(other|[1-9]\d?) )?(day|week|month)s?",
    r"(?:every|each) ([1-9]\d?)(?:st|nd|rd|th) (day(?! of)|week(?! of)|month)",
    r"每([1-9]\d?)?个?(天|日|周(?!#)|星期|月)(?:1次)?",
)
def _parse_frequency(match: re.Match[str], context: ParseContext) -> _Rule:
    return _Rule(_UNITS_BY_INITIAL[match[2][0]], 2 if match[1] == "other" else int(match[1] or 1))


@_lexicon.register_rule(_WEEKDAY_PATTERN)
def _parse_weekday(match: re.Match[str], context: ParseContext) -> Weekday:
    return Weekday(_get_weekday_index(match[0]))


@_lexicon.register_rule(r"#(\d)-(\d)")
def _parse_weekday_range(match: re.Match[str], context: ParseContext) -> _WeekdayRange:
    return _WeekdayRange(int(match[1]), int(match[2]))


# The lookahead rejects "second last Friday", which is one ordinal and not two.
@_lexicon.register_rule(
    r"(\d\d?)(?:st|nd|rd|th)(?! last)(?: day)?", r"第([1-5])个?", r"(\d\d?)[号日]"
)
def _parse_ordinal(match: re.Match[str], context: ParseContext) -> _Ordinal:
    return _Ordinal(int(match[1]))


@_lexicon.register_rule(
    r"(?:next )?(\d{1,3}|a) (day|week|month|year)s?",
    r"(\d{1,3})个?(天|周(?!#)|星期|月(?!\d)|年)",
)
def _parse_duration_limit(match: re.Match[str], context: ParseContext) -> _DurationLimit:
    return _DurationLimit(_UNITS_BY_INITIAL[match[2][0]], 1 if match[1] == "a" else int(match[1]))


@_lexicon.register_rule(r"(\d+) ?(?:times|occurrences|meetings|x|次)", r"x ?(\d+)")
def _parse_count_limit(match: re.Match[str], context: ParseContext) -> _CountLimit:
    return _CountLimit(int(match[1]))


@dataclass(frozen=True)
class Series:
    dates: list[date]
    canonical_phrase: str
    """Phrase that parses to the same `dates` from the first date, for any value of `now`."""
    clamped_dates: list[date]
    """The `dates` that are the last day of a month which lacks the requested day."""


def parse_recurrence(phrase: str, *, first_day: date, now: datetime) -> Series:
    """Parse a recurrence phrase or RRULE into a series that starts on or after `first_day`.

    A phrase without an end condition gives `DEFAULT_OCCURRENCES` dates.

    Raises:
        TimeParseError: If `phrase` is invalid, or gives no dates or over `MAX_OCCURRENCES`.
    """
    try:
        text = normalize_phrase(_convert_rrule_to_phrase(phrase))
        text = _WEEKDAY_RANGE_PATTERN.sub(_replace_weekday_range, text)
        rule_text, *end_texts = re.split(f"{_UNTIL_PATTERN}|{_THROUGH_PATTERN}", text, maxsplit=1)
        tokens = list(_lexicon.tokenize_text(rule_text, ParseContext(now)))
        end_conditions = [
            token for token in tokens if isinstance(token, _DurationLimit | _CountLimit)
        ]
        end_tokens = list(_END_LEXICON.tokenize_text("".join(end_texts), ParseContext(now)))
        end_conditions += end_tokens
        if len(end_conditions) > 1 or (end_texts and not end_tokens):
            raise TimeParseError("it must have exactly one end condition")
        rule = _build_rule(tokens, rule_text)
        end_condition = end_conditions[0] if end_conditions else _CountLimit(DEFAULT_OCCURRENCES)
        dates = _apply_end_condition(_generate_dates(rule, first_day), end_condition, first_day)
        if not 0 < len(dates) <= MAX_OCCURRENCES:
            raise TimeParseError(f"a series must have from 1 to {MAX_OCCURRENCES} meetings")
    except (TimeParseError, ValueError, OverflowError) as error:
        raise TimeParseError(
            f"Cannot use {phrase[:80]!r} as a repeat: {str(error).rstrip('?')}. Use a phrase "
            "such as 'weekly for 6 weeks' or 'every Monday and Thursday until 30 June'."
        ) from error
    clamped_dates = []
    if rule.unit == "month" and not rule.nth_weekdays:
        highest_day = max(rule.month_days, default=first_day.day)
        clamped_dates = [
            day for day in dates if day.day == monthrange(day.year, day.month)[1] < highest_day
        ]
    return Series(dates, f"{_format_rule(rule)}, {len(dates)} times", clamped_dates)


def _get_weekday_index(word: str) -> int:
    if word[-1].isdigit():
        return int(word[-1]) - 1
    return 6 if word == "日" else [name[:3] for name in WEEKDAYS].index(word[:3])


def _replace_weekday_range(match: re.Match[str]) -> str:
    """Rewrite "Monday through Friday" as "#0-4", so that "through" starts no end condition."""
    first_index, last_index = map(_get_weekday_index, (match["first"], match["last"]))
    # In "Tuesday and Thursday until Friday", Friday is the end condition.
    follows_weekday = re.search(_WEEKDAY_PATTERN + "(?![a-z])", match.string[: match.start()])
    if first_index == last_index or (match["until"] and follows_weekday):
        return match[0]
    return f"#{first_index}-{last_index} "


def _convert_rrule_to_phrase(phrase: str) -> str:
    """Convert an iCalendar RRULE, which large models often pass, to a recurrence phrase."""
    if "FREQ=" not in phrase.upper():
        return phrase
    parts = dict(re.findall(r"(\w+)=([^;]*)", phrase.upper()))
    unit = {"DAILY": "days", "WEEKLY": "weeks", "MONTHLY": "months"}.get(parts.pop("FREQ", ""))
    if not unit:
        raise TimeParseError("its FREQ must be DAILY, WEEKLY or MONTHLY")
    words = [f"every {parts.pop('INTERVAL', 1)} {unit}"]
    weekdays_by_code = {name[:2].upper(): name for name in WEEKDAYS}
    for name in ("BYMONTHDAY", "BYDAY"):
        for value in filter(None, parts.pop(name, "").split(",")):
            if not (match := re.fullmatch(r"\+?(-1|\d*)([A-Z]{2})?", value)):
                raise TimeParseError(f"{name}={value} is not supported")
            if match[1]:
                words.append("last" if match[1] == "-1" else f"{match[1]}th")
            words.append(f"{weekdays_by_code.get(match[2], match[2]) if match[2] else ''},")
    if occurrence_count := parts.pop("COUNT", None):
        words.append(f"{occurrence_count} times")
    if until_text := parts.pop("UNTIL", None):
        words.append(f"until {until_text[:4]}-{until_text[4:6]}-{until_text[6:8]}")
    if parts:
        raise TimeParseError(f"{min(parts)} is not supported")
    return " ".join(words)


def _build_rule(tokens: list[Any], text: str) -> _Rule:
    """Combine the frequency and the day selectors in `tokens`, which were read from `text`."""
    weekdays: set[int] = set()
    nth_weekdays: list[NthWeekday] = []
    ordinals: list[int] = []
    for token in tokens:
        if isinstance(token, _Ordinal):
            ordinals.append(token.value)
        elif isinstance(token, Weekday) and ordinals:
            nth_weekdays += [NthWeekday(ordinal, token) for ordinal in ordinals]
            ordinals = []
        elif isinstance(token, Weekday | _WeekdayRange):
            weekdays.update([token.index] if isinstance(token, Weekday) else token.indexes)
    selector_count = bool(weekdays) + bool(nth_weekdays) + bool(ordinals)
    if selector_count > 1:
        raise TimeParseError("it mixes weekdays, ordinal weekdays or days of the month")
    if any(not 0 < abs(nth.ordinal) <= 5 for nth in nth_weekdays) or any(
        not 0 < abs(ordinal) <= 31 for ordinal in ordinals
    ):
        raise TimeParseError("no month has that day")
    frequencies = {token for token in tokens if isinstance(token, _Rule)}
    if weekdays and any(isinstance(token, _WeekdayRange) for token in tokens):
        frequencies.discard(_Rule("day"))  # As in "daily, Monday to Friday".
    if len(frequencies) > 1 or not (frequencies or selector_count):
        raise TimeParseError("it must have exactly one frequency")
    is_monthly = frequencies or "of the month" in text or len(nth_weekdays) > 1
    if not is_monthly and re.search(r"(?:every|each) [2-5]\w\w [a-z]", text) and nth_weekdays:
        raise TimeParseError("the ordinal may count weeks, or the weekdays of a month")
    required_unit = "week" if weekdays else "month"
    rule = frequencies.pop() if frequencies else _Rule(required_unit)
    if selector_count and rule.unit != required_unit:
        raise TimeParseError(f"those days require a {required_unit}ly frequency")
    return replace(
        rule,
        weekdays=tuple(sorted(weekdays)),
        nth_weekdays=tuple(dict.fromkeys(nth_weekdays)),
        month_days=tuple(dict.fromkeys(ordinals)),
    )


def _format_ordinal(ordinal: int) -> str:
    if ordinal == _LAST_ORDINAL:
        return "last"
    suffixes = {} if 10 < ordinal < 14 else {1: "st", 2: "nd", 3: "rd"}
    return f"{ordinal}{suffixes.get(ordinal % 10, 'th')}"


def _format_rule(rule: _Rule) -> str:
    interval_text = rule.unit if rule.step == 1 else f"{rule.step} {rule.unit}s"
    monthly_days = [
        f"{_format_ordinal(nth.ordinal)} {WEEKDAYS[nth.weekday.index].title()}"
        for nth in rule.nth_weekdays
    ]
    monthly_days += map(_format_ordinal, rule.month_days)
    if monthly_days:
        return f"every {interval_text} on the {format_list(monthly_days, 40)} of the month"
    weekday_text = ", ".join(WEEKDAYS[index].title() for index in rule.weekdays)
    return f"every {interval_text}{f' on {weekday_text}' if weekday_text else ''}"


def _list_period_dates(rule: _Rule, day: date, first_day: date) -> list[date]:
    """Return the dates of `rule`, from `first_day` on, in the day, week or month of `day`."""
    dates: set[date | None] = {day}
    if rule.weekdays:
        dates = {day + DAY * (index - day.weekday()) for index in rule.weekdays}
    elif rule.nth_weekdays:
        dates = {nth_weekday.find_in_month(day) for nth_weekday in rule.nth_weekdays}
    elif rule.unit == "month":
        month_length = monthrange(day.year, day.month)[1]
        dates = {
            day.replace(day=month_day if 0 < month_day < month_length else month_length)
            for month_day in rule.month_days or [first_day.day]
        }
    return sorted(candidate for candidate in dates if candidate and candidate >= first_day)


def _generate_dates(rule: _Rule, first_day: date) -> Iterator[date]:
    def list_dates(period_index: int) -> list[date]:
        return _list_period_dates(rule, shift_date(first_day, rule.unit, period_index), first_day)

    # The step counts from the period of the first meeting.
    first_index = next(index for index in count() if list_dates(index))
    for period_index in count(first_index, rule.step):
        yield from list_dates(period_index)


def _apply_end_condition(
    dates: Iterator[date], end_condition: object, first_day: date
) -> list[date]:
    if isinstance(end_condition, _CountLimit):
        return list(islice(dates, min(end_condition.count, MAX_OCCURRENCES + 1)))
    if isinstance(end_condition, _DurationLimit):
        last_day = shift_date(first_day, end_condition.unit, end_condition.count) - DAY
    elif isinstance(end_condition, Weekday):
        last_day = end_condition.find_nearest_date(first_day)
    elif isinstance(end_condition, DateRange):
        last_day = end_condition.resolve_as_range_end(first_day).last_day
    else:
        raise TimeParseError("its end is not a date")
    return list(islice(takewhile(lambda day: day <= last_day, dates), MAX_OCCURRENCES + 1))

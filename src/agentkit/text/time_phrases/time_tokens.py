"""Tokens and lexer rules for times of day, durations, time zones and keywords."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from enum import Enum, auto
from zoneinfo import ZoneInfo, available_timezones

from agentkit.text.time_phrases.date_tokens import DateRange
from agentkit.text.time_phrases.lexer import Lexicon, ParseContext, TimeParseError

HOUR = timedelta(hours=1)
MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class TimeOfDay:
    """A time of day. "Half past two" has two candidates (am and pm), and "14:30" has one."""

    candidates: tuple[timedelta, ...]
    """Offsets from midnight, in ascending order."""
    is_bare_number: bool = False
    """Whether the text is only a number, which may not denote an hour."""


@dataclass(frozen=True)
class DayPart:
    """A part of the day, such as "afternoon", as ranges of hours."""

    window_hours: tuple[int, int]
    """Search window when the phrase has no time of day."""
    valid_hours: tuple[int, int]
    """Hours that a time of day in this part may have: "12:30 at night" is after midnight."""


class Keyword(Enum):
    TO = auto()
    UNTIL = auto()
    AND = auto()
    BETWEEN = auto()
    AFTER = auto()
    BEFORE = auto()
    SINCE = auto()
    SOMETIME = auto()
    ALL_DAY = auto()


NIGHT = DayPart((18, 24), (17, 25))
lexicon = Lexicon()

lexicon.register_tokens(
    "at|@|on|the|of|for|from|starting|during|around|about|从|在|的|于|大约|左右|开始"
)
lexicon.register_tokens("-|to|到|至", Keyword.TO)
lexicon.register_tokens("until|till?|through|thru|直到", Keyword.UNTIL)
lexicon.register_tokens("and", Keyword.AND)
lexicon.register_tokens("between", Keyword.BETWEEN)
lexicon.register_tokens("之间|期间")
lexicon.register_tokens("after|(?<![时钟头])[以之]?后|(?<=点钟)[以之]?后", Keyword.AFTER)
lexicon.register_tokens("before|(?<![时钟头])[以之]?前|(?<=点钟)[以之]?前", Keyword.BEFORE)
lexicon.register_tokens("since|以来", Keyword.SINCE)
lexicon.register_tokens("some ?time|any ?time|任意时间|随时", Keyword.SOMETIME)
lexicon.register_tokens("(?:all|whole|entire|full)[ -]day|全天|1?整天", Keyword.ALL_DAY)
lexicon.register_tokens("morning|上午|早上|早晨|清晨|早|晨", DayPart((6, 12), (1, 13)))
lexicon.register_tokens("early morning|凌晨", DayPart((0, 8), (0, 10)))
lexicon.register_tokens("lunch ?time|中午", DayPart((12, 14), (11, 15)))
lexicon.register_tokens("afternoon|下午|午后", DayPart((12, 18), (12, 20)))
lexicon.register_tokens("evening|傍晚", DayPart((18, 22), (16, 24)))
lexicon.register_tokens("night|晚上|晚间|夜里|夜间|晚|夜", NIGHT)
lexicon.register_tokens("(?:12 ?)?(?:noon|midday)|正午", TimeOfDay((HOUR * 12,)))
lexicon.register_tokens("(?:12 ?)?midnight|午夜", TimeOfDay((HOUR * 24,)))


@lexicon.register_rule("tonight|tonite")
def _parse_tonight(match: re.Match[str], context: ParseContext) -> list[object]:
    return [DateRange(context.now.date(), context.now.date(), is_explicit=False), NIGHT]


def _build_time_of_day(
    hour_text: str, offset: timedelta, meridiem: str | None = None, *, is_bare_number: bool = False
) -> TimeOfDay:
    hour = int(hour_text)
    if hour > 24 or offset >= HOUR or (hour == 24 and offset > timedelta()):
        raise TimeParseError("there is no such time of day")
    if meridiem:
        if (hour > 12 and meridiem[0] == "a") or hour == 24 or (hour == 0 and meridiem[0] == "p"):
            raise TimeParseError("there is no such time of day")
        candidate_hours = [hour % 12 + (12 if meridiem[0] == "p" else 0)]
    elif hour > 12 or hour_text[0] == "0":
        candidate_hours = [hour]
    else:
        candidate_hours = [0, 12, 24] if hour == 12 else [hour, hour + 12]
    return TimeOfDay(
        tuple(HOUR * candidate_hour + offset for candidate_hour in candidate_hours), is_bare_number
    )


_MERIDIEM_PATTERN = r"(?: ?(?P<half>[ap]m))"


@lexicon.register_rule(
    rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>[0-5]\d))?{_MERIDIEM_PATTERN}?",
    rf"(?P<hour>\d\d?)(?:[. ]?(?P<minute>\d\d))?{_MERIDIEM_PATTERN}",
    r"(?P<hour>\d\d?)(?P<half>[ap])",
    r"(?P<hour>\d\d?)\.(?P<minute>00|15|30|45)",
    rf"(?P<hour>\d\d?) ?o[' ]?clock{_MERIDIEM_PATTERN}?",
    r"(?P<hour>\d\d?)[点时]钟?(?:(?P<minute>\d\d|\d(?=分))(?!个|小时|分钟)分?(?:(?P<second>[0-5]?\d)秒)?|整)?",
)
def _parse_time_of_day(match: re.Match[str], context: ParseContext) -> TimeOfDay:
    groups = match.groupdict()
    offset = timedelta(
        minutes=int(groups.get("minute") or 0), seconds=int(groups.get("second") or 0)
    )
    return _build_time_of_day(match["hour"], offset, groups.get("half"))


@lexicon.register_rule(r"\d\d?")
def _parse_bare_hour(match: re.Match[str], context: ParseContext) -> TimeOfDay:
    has_preposition = f" {match.string[: match.start()]}".rstrip().endswith((" at", "around", "@"))
    return _build_time_of_day(match[0], timedelta(), is_bare_number=not has_preposition)


@lexicon.register_rule(
    r"(?:a )?(?P<minutes>half|quarter|\d\d?)(?: min(?:ute)?s?)? past"
    rf" (?P<hour>\d\d?){_MERIDIEM_PATTERN}?",
    rf"(?:a )?(?P<minutes>quarter|\d\d?(?= min))(?: min(?:ute)?s?)? (?P<to>to) "
    rf"(?P<hour>\d\d?){_MERIDIEM_PATTERN}?",
    r"(?P<hour>\d\d?)点(?P<minutes>半(?!个?小时)|1刻|3刻)钟?",
)
def _parse_minutes_from_hour(match: re.Match[str], context: ParseContext) -> TimeOfDay:
    groups, minutes_by_word = (
        match.groupdict(),
        {"half": 30, "quarter": 15, "半": 30, "1刻": 15, "3刻": 45},
    )
    minutes = minutes_by_word.get(match["minutes"]) or int(match["minutes"])
    return _build_time_of_day(
        match["hour"], MINUTE * (-minutes if groups.get("to") else minutes), groups.get("half")
    )


@lexicon.register_rule(
    r"(?<![-:.])(?P<hour>\d\d?)(?: ?o[' ]?clock)? (?:0 )?(?P<minute>[0-5]?\d) ?"
    r"(?:minutes?|mins?|m)(?! (?:past|to) )",
    r"(?<![-:.])(?P<hour>\d\d?) (?P<minute>[2-5]\d) (?:hours?|hrs?)",
    r"(?<![-到至])(?P<hour>\d\d?)[点时]钟?(?P<minute>[0-5]?\d)分钟",
)
def _reject_hour_with_amount(match: re.Match[str], context: ParseContext) -> None:
    raise TimeParseError(
        f"is that the time {match['hour']}:{int(match['minute']):02}, or a start and a duration?"
    )


_MINUTES_PATTERN = r"(?P<minutes>\d{1,4})[ -]?(?:minutes?|mins?|m)"
DURATION_PATTERNS = (
    r"(?P<hours>\d{1,3}(?:\.\d\d?)?|an?(?= ))(?P<half> and a half)?[ -]?(?:hours?|hrs?|h)"
    rf"(?:(?P<more> and a half)|(?: and)? ?{_MINUTES_PATTERN})?",
    _MINUTES_PATTERN,
    r"(?:a )?(?P<half>half)[ -](?:an )?hour",
    r"(?:a )?(?P<quarter>quarter) of an hour",
    r"(?P<hours>\d{1,3}(?:\.\d\d?)?)?个?(?P<half>半)?个?(?<=[\d个半])(?:小时|钟头)"
    r"(?:(?P<minutes>\d\d?)分钟?)?",
    r"(?P<minutes>\d{1,4})分钟",
    r"(?P<quarter>1刻)钟",
)


@lexicon.register_rule(*(rf"(?:{pattern})(?: long)?" for pattern in DURATION_PATTERNS))
def _parse_duration(match: re.Match[str], context: ParseContext) -> timedelta:
    groups = match.groupdict()
    preceding_text = f" {match.string[: match.start()]}"
    is_hour_like = re.fullmatch(r"(0\d|[89]|1\d|2[0-3])h", match[0])
    if preceding_text.endswith(" at ") or (
        is_hour_like and not preceding_text.endswith(("for ", "in "))
    ):
        raise TimeParseError(f"is {match[0]} a time of day or a duration?")
    hours_text = groups.get("hours") or "0"
    duration = HOUR * (1 if hours_text[0] == "a" else float(hours_text))
    duration += MINUTE * int(groups.get("minutes") or 0)
    if groups.get("half") or groups.get("more"):
        duration += MINUTE * 30
    if groups.get("quarter"):
        duration += MINUTE * 15
    if not duration:
        raise TimeParseError("the duration is zero")
    return duration


def add_elapsed_time(instant: datetime, duration: timedelta) -> datetime:
    """Add `duration` as elapsed time. The `+` operator ignores daylight saving transitions."""
    return (instant.astimezone(UTC) + duration).astimezone(instant.tzinfo)


@lexicon.register_rule("(?:right )?now|现在|马上|此刻")
def _parse_now(match: re.Match[str], context: ParseContext) -> datetime:
    return context.now


class RelativeDirection(Enum):
    """Token that converts the adjacent duration to an instant, or to an interval bounded by now."""

    AHEAD = auto()
    AGO = auto()
    NEXT = auto()
    LAST = auto()


_AMOUNT_PATTERN = r"(?:an? |half |quarter |[\d.]+[ -]?(?:and a half )?(?:h|min|m\b))"
lexicon.register_tokens(rf"in(?= {_AMOUNT_PATTERN})", RelativeDirection.AHEAD)
lexicon.register_tokens("in|'s")
lexicon.register_tokens(
    "from now(?! (?:to|until|till?|for))|later|(?<=小时|分钟|钟头|刻钟)[以之]?后|过(?=[\\d半])",
    RelativeDirection.AHEAD,
)
lexicon.register_tokens("ago|(?<=小时|分钟|钟头|刻钟)[以之]?前", RelativeDirection.AGO)
lexicon.register_tokens(
    rf"(?:within the next|within|next)(?= {_AMOUNT_PATTERN})|未来|接下来", RelativeDirection.NEXT
)
lexicon.register_tokens(rf"(?:last|past)(?= {_AMOUNT_PATTERN})|过去|最近", RelativeDirection.LAST)
lexicon.register_tokens("next hour", RelativeDirection.NEXT, HOUR)
lexicon.register_tokens("(?:last|past) hour", RelativeDirection.LAST, HOUR)


@lexicon.register_rule(
    r"(?:utc|gmt|(?<=\d)z)(?:(?P<sign>[+-])(?P<hours>1[0-4]|0?\d)(?::(?P<minutes>[0-5]\d))?)?"
)
def _parse_utc_offset(match: re.Match[str], context: ParseContext) -> tzinfo:
    offset = HOUR * int(match["hours"] or 0) + MINUTE * int(match["minutes"] or 0)
    return timezone(-offset if match["sign"] == "-" else offset)


@lexicon.register_rule(
    r"(?:africa|america|asia|atlantic|australia|europe|indian|pacific)/[a-z_/]+", "北京时间"
)
def _parse_zone_name(match: re.Match[str], context: ParseContext) -> tzinfo:
    zone_names = {name.lower(): name for name in available_timezones()} | {
        "北京时间": "Asia/Shanghai"
    }
    if match[0] not in zone_names:
        raise TimeParseError(f"there is no time zone named {match[0]}")
    return ZoneInfo(zone_names[match[0]])

"""Resolution of a rescheduling phrase against a booking's current start and end."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, tzinfo

from agentkit.text.time_phrases import parse_time_range, time_tokens
from agentkit.text.time_phrases.date_tokens import DAY, shift_date
from agentkit.text.time_phrases.lexer import ParseContext, TimeParseError, normalize_phrase
from agentkit.text.time_phrases.time_range import TimeRange, replace_date
from agentkit.text.time_phrases.time_tokens import add_elapsed_time

# Groups 1 and 2 are the count and unit of a calendar amount. Any other amount is a duration.
_AMOUNT_PATTERN = re.compile(
    r"(?<![a-z\d.:#])(?:(\d{1,3}|an?(?= ))[ 个-]?"
    r"(days?|d|weeks?|w|months?|天|周(?!#)|星期|礼拜|个月)|"
    + "|".join(re.sub(r"\(\?P<\w+>", "(?:", pattern) for pattern in time_tokens.DURATION_PATTERNS)
    + r")(?![a-z])"
)
_CALENDAR_UNITS = {"d": "day", "天": "day", "m": "month", "个": "month"}

# Each pattern is matched after the amount has been replaced by this placeholder.
_AMOUNT_PLACEHOLDER = "§"
_ZH_NOT_COMPOUND_LOOKBEHIND = "(?<![今明昨傍夜清最之以])"
_LATER_PATTERN = re.compile(
    r"\b(?:later|delay(?:ed)?|postponed?|defer(?:red)?|push(?:ed)? out)\b|(?<!\S)\+"
    rf" ?(?={_AMOUNT_PLACEHOLDER})"
    rf"|(?<!bring )(?<!pull )\bback\b|\bplus (?={_AMOUNT_PLACEHOLDER})|(?<={_AMOUNT_PLACEHOLDER})"
    r" after$"
    rf"|推迟|延迟|延后|推后|顺延|延期|[往向]后[推挪移延调]?|后[移挪]|{_ZH_NOT_COMPOUND_LOOKBEHIND}[晚迟后](?={_AMOUNT_PLACEHOLDER})"
)
_EARLIER_PATTERN = re.compile(
    r"\b(?:earlier|sooner|(?:bring|brought|pull) forwards?|up)\b|(?<!\S)-"
    rf" ?(?={_AMOUNT_PLACEHOLDER})"
    rf"|\bminus (?={_AMOUNT_PLACEHOLDER})|(?<={_AMOUNT_PLACEHOLDER}) before$"
    rf"|提前|提早|[往向]前[提挪移调]?|前[移挪]|{_ZH_NOT_COMPOUND_LOOKBEHIND}[早前](?={_AMOUNT_PLACEHOLDER})"
)
# English speakers disagree on the direction of "move it forward".
_UNDIRECTED_PATTERN = re.compile(
    rf"\b(?:forwards?|ahead|back)\b|\bby (?={_AMOUNT_PLACEHOLDER})|^{_AMOUNT_PLACEHOLDER}$"
)
_LONGER_PATTERN = re.compile(
    r"\b(?:longer|extend(?:ed)?|lengthen|(?:for )?(?:another|(?:an"
    rf" )?extra))\b|(?<={_AMOUNT_PLACEHOLDER}) more\b"
    r"|延长|加长|多开?"
)
_SHORTER_PATTERN = re.compile(
    rf"\b(?:shorter|shorten(?:ed)?)\b|(?<={_AMOUNT_PLACEHOLDER}) less\b|缩短|少开?"
)
_END_PATTERN = re.compile(r"\b(?:end|finish)(?:s|es|ing)?\b|结束(?:时间)?")
_STOP_WORD_PATTERN = re.compile(
    r"\b(?:by|move[ds]?|shift(?:ed)?|push(?:ed)?|put|bring|pull|make|start(?:s|ing)?)\b|开始|再"
)
_SAME_TIME_PATTERN = re.compile(
    r"\b(?:at )?(?:the )?same (?:time|slot)\b|(?:同1?个?|同样的?|相同的?|原|老)时间|时间不变"
)
_SAME_DAY_PATTERN = re.compile(r"\b(?:on )?(?:the )?(?:same|that) day\b|当天|同1天")
_REWRITES = {
    r"\b(?:it|please)\b": "",
    r"\b(\d+) more (minutes?|mins?|hours?)\b": r"\1 \2 more",
    r"\b(another|extra) (?=hour)": r"\1 1 ",
    r"\b(?:the )?(?:next|following) day\b|\b(?:the )?day after(?= at |$)": " 1 day later ",
    r"第2天|次日": " 1 day later ",
    r"\b(?:the )?previous day\b|\bthe day before(?= at |$)": " 1 day earlier ",
    r"\b(?:the )?following week\b|\bthe week after$": " 1 week later ",
    r"\bthe week before$": " 1 week earlier ",
    r"^(?:extend(?:ed)?|shorten(?:ed)?) (?:to|until|till?)\b|^(?:延长|缩短|开)[到至为]": "until ",
    r"^(?:end|finish)(?:s|es|ing)? at\b": "until",
    r"^到?(.*[点\d半分])(?:结束|为止)$": r"until \1",
    # These name the new start, so their direction is redundant.
    r"^(?:postponed?|delay(?:ed)?|(?:(?:push|move|bring) )?(?:back|forward|up)) (?:to|until)\b": "",
    r"^(?:推迟|延迟|延后|推后|顺延|延期|提前|提早|改|挪)[到至]": "",
}
_UNTIL_PATTERN = re.compile(r"(.*?)(?:\b(?:until|till?)\b|直到)(.+)")


@dataclass(frozen=True)
class MoveTarget:
    time_range: TimeRange
    is_relative: bool = False
    """Whether the phrase is an offset from the booking's times, or changes only its end."""
    is_month_shift: bool = False


def resolve_move(
    phrase: str, start: datetime, end: datetime, *, now: datetime, zone: tzinfo | None
) -> MoveTarget:
    """Return the new time of a booking from `start` to `end`. Unstated parts are kept.

    Args:
        zone: The zone whose wall-clock time a shift by days keeps.
    """
    return _MoveResolver(phrase, start, end, now, zone).resolve_target()


def _remove_matches(pattern: re.Pattern[str], text: str) -> tuple[str, bool]:
    remainder, match_count = pattern.subn(" ", text)
    return " ".join(remainder.split()).strip(" ,"), bool(match_count)


def _is_whole_day(time_range: TimeRange) -> bool:
    is_day_long = time_range.end is not None and time_range.end - time_range.start == DAY
    return time_range.is_window and is_day_long and not time_range.is_all_day


@dataclass(frozen=True)
class _MoveResolver:
    phrase: str
    start: datetime
    end: datetime
    now: datetime
    zone: tzinfo | None

    def resolve_target(self) -> MoveTarget:
        try:
            normalized_phrase = normalize_phrase(self.phrase)
        except TimeParseError as error:
            raise self._build_error(f"{error}.") from error
        text, keeps_time = _remove_matches(_SAME_TIME_PATTERN, normalized_phrase)
        text, _ = _remove_matches(_SAME_DAY_PATTERN, text)
        for pattern, replacement in _REWRITES.items():
            text = " ".join(re.sub(pattern, replacement, text).split())
        if keeps_time and re.fullmatch(r"(?:but )?next week|下个?(?:周|星期|礼拜)的?", text):
            text = "1 week later"
        if re.search(f"{_ZH_NOT_COMPOUND_LOOKBEHIND}[早晚迟]1?[点些]儿?$", text):
            raise self._build_error("by how much?")
        if not text:
            return MoveTarget(TimeRange(self.start, self.end))
        target = self._resolve_new_end(text) or self._resolve_offset(text)
        # ISO 8601 input is case-sensitive, so an unchanged phrase is parsed as it was given.
        return target or self._resolve_absolute(self.phrase if text == normalized_phrase else text)

    def _build_error(self, reason: str) -> TimeParseError:
        return TimeParseError(f"Cannot use {self.phrase[:80]!r} as the new time: {reason}")

    def _parse_phrase(self, text: str, day: date | None = None) -> TimeRange:
        return parse_time_range(text, now=self.now, default_date=day or self.start.date())

    def _parse_duration(self, amount: re.Match[str]) -> timedelta:
        if amount[2]:
            raise self._build_error("give the new length in hours or minutes, or a new end time.")
        # "for" marks "12h" as a duration, not a time of day.
        try:
            tokens = time_tokens.lexicon.tokenize_text(f"for {amount[0]}", ParseContext(self.now))
            return sum(tokens, timedelta())
        except TimeParseError as error:
            raise self._build_error(f"{error}.") from error

    def _resolve_absolute(self, text: str) -> MoveTarget:
        time_range = self._parse_phrase(text)
        if not _is_whole_day(time_range) or (time_range.duration and "for " not in text.lower()):
            return MoveTarget(time_range)
        if re.search(r"(?i)some ?time|any ?time|任意时间|随时", text):
            return MoveTarget(time_range)
        start = replace_date(self.start, time_range.start.date())
        return MoveTarget(
            TimeRange(
                start, add_elapsed_time(start, time_range.duration) if time_range.duration else None
            )
        )

    def _resolve_new_end(self, text: str) -> MoveTarget | None:
        """Resolve "until 4pm" and "for 2 hours", alone or after a day or an offset."""
        if match := _UNTIL_PATTERN.fullmatch(text):
            start_text, end_text = match[1].strip(" ,"), match[2].strip()
        elif match := re.fullmatch(
            r"(.*?)(?:\b(?:for|lasting|make)\b|持续|时长|^开|^改[成为])(.+)", text
        ):
            start_text, end_text = match[1].strip(" ,"), match[2].strip()
            if not _AMOUNT_PATTERN.fullmatch(end_text):
                return None
        elif text.endswith(" long") and _AMOUNT_PATTERN.fullmatch(text.removesuffix(" long")):
            start_text, end_text = "", text.removesuffix(" long")
        else:
            return None
        amount = _AMOUNT_PATTERN.fullmatch(end_text)
        target = MoveTarget(TimeRange(self.start), is_relative=True)
        if start_text and (offset := self._resolve_offset(start_text)):
            target = offset
        elif start_text:
            with suppress(TimeParseError):
                if not amount and _is_whole_day(self._parse_phrase(start_text)):
                    start = self._resolve_absolute(start_text).time_range.start
                    return MoveTarget(TimeRange(start, self._parse_end(end_text, start)))
            return None
        if target.time_range.is_window:
            raise self._build_error("at what time does it start?")
        start = target.time_range.start
        if amount:
            return replace(
                target,
                time_range=TimeRange(start, add_elapsed_time(start, self._parse_duration(amount))),
            )
        return replace(target, time_range=TimeRange(start, self._parse_end(end_text, start)))

    def _parse_end(self, text: str, start: datetime) -> datetime:
        # As the end of a range, "8" and "1am" resolve to the first such time after `start`.
        with suppress(TimeParseError):
            time_of_day = f"{start:%I:%M:%S}{'am' if start.hour < 12 else 'pm'}"
            time_range = self._parse_phrase(f"from {time_of_day} to {text}", start.date())
            if time_range.end and time_range.start.timestamp() == start.timestamp():
                return time_range.end
        time_range = self._parse_phrase(text, start.date())
        if time_range.end:
            raise self._build_error("at what time of day does it end?")
        return self._check_end(start, time_range.start)

    def _check_end(self, start: datetime, end: datetime) -> datetime:
        if end.timestamp() <= start.timestamp():
            raise self._build_error(
                f"the end ({end:%d %b %H:%M}) must be after the start ({start:%d %b %H:%M})."
            )
        return end

    def _resolve_offset(self, text: str) -> MoveTarget | None:
        """Resolve "an hour later" and "30 minutes longer". Return None if `text` has no offset."""
        amounts = list(_AMOUNT_PATTERN.finditer(text))
        remainder = _AMOUNT_PATTERN.sub(_AMOUNT_PLACEHOLDER, text)
        if re.search(rf"[^\s,] ?- ?{_AMOUNT_PLACEHOLDER}", remainder):
            return None  # The hyphen is a range or a separator, not a minus sign.
        remainder, is_longer = _remove_matches(_LONGER_PATTERN, remainder)
        remainder, is_shorter = _remove_matches(_SHORTER_PATTERN, remainder)
        remainder, is_earlier = _remove_matches(_EARLIER_PATTERN, remainder)
        remainder, is_later = _remove_matches(_LATER_PATTERN, remainder)
        direction_count = is_longer + is_shorter + is_earlier + is_later
        if not direction_count and not _UNDIRECTED_PATTERN.search(remainder):
            return None
        if direction_count != 1:
            raise self._build_error(
                "earlier or later? Use a phrase such as '30 minutes later', '1 day earlier' or "
                "'30 minutes longer'."
            )
        if len(amounts) != 1:
            raise self._build_error("by how much? Give one amount, such as '90 minutes'.")
        remainder, moves_end = _remove_matches(_END_PATTERN, remainder)
        for pattern in (_UNDIRECTED_PATTERN, _STOP_WORD_PATTERN, re.compile(_AMOUNT_PLACEHOLDER)):
            remainder, _ = _remove_matches(pattern, remainder)
        amount, sign = amounts[0], 1 if is_later or is_longer else -1
        if is_longer or is_shorter or moves_end:
            if remainder not in ("", "for"):
                raise self._build_error("give the new start and end, such as 'Friday 2-4pm'.")
            end = add_elapsed_time(self.end, sign * self._parse_duration(amount))
            return MoveTarget(
                TimeRange(self.start, self._check_end(self.start, end)), is_relative=True
            )
        if amount[2]:
            return self._shift_date(amount, sign, remainder)
        start = self.start
        if remainder:
            day_range = self._parse_phrase(remainder)
            if not _is_whole_day(day_range):
                raise self._build_error("it has both an offset and a time. Which one is meant?")
            start = replace_date(start, day_range.start.date())
        return MoveTarget(
            TimeRange(add_elapsed_time(start, sign * self._parse_duration(amount))),
            is_relative=True,
        )

    def _shift_date(self, amount: re.Match[str], sign: int, time_text: str) -> MoveTarget:
        """Shift by days, weeks or months. Keep the wall-clock time unless `time_text` has one."""
        unit = _CALENDAR_UNITS.get(amount[2][0], "week")
        count = sign * (int(amount[1]) if amount[1].isdigit() else 1)
        if time_text:
            day = shift_date(self.start.date(), unit, count)
            time_range = self._parse_phrase(time_text, day)
            if time_range.start.date() != day:
                raise self._build_error("it has both an offset and a day. Which one is meant?")
            if not _is_whole_day(time_range):
                return MoveTarget(time_range, is_month_shift=unit == "month")
        start = self.start.astimezone(self.zone)
        start = replace_date(start, shift_date(start.date(), unit, count))
        return MoveTarget(TimeRange(start.astimezone(self.now.tzinfo)), True, unit == "month")

import json
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentkit import AgentkitError
from agentkit.text.time_formatting import format_time_range
from agentkit.text.time_phrases import parse_time_range
from agentkit.text.time_phrases.recurrence import parse_recurrence

from support import get_corpus_directory

# A Wednesday. In New York, daylight saving time starts on 14 March and ends on 7 November.
NOW = datetime(2027, 3, 10, 9, tzinfo=ZoneInfo("America/New_York"))

PHRASES_BY_RESULT = {
    "Thu 11 Mar 14:00-15:00": "tomorrow 2-3pm|2pm to 3 tomorrow|Tomorrow, 2:00–3:00 P.M.|Thu 2-3|"
    "March 11 2-3pm|11 March 14:00-15:00|between two and three tomorrow afternoon|"
    "明天下午两点到三点|"
    "2027-03-11T14:00/2027-03-11T15:00|2027-03-11 14:00-15:00|2027-03-11T19:00Z/2027-03-11T20:00Z|"
    "周四１４：００－１５：００|明天下午2点一个小时|Thursday the 11th at 2 for an hour",
    "Tue 16 Mar 10:00-11:30": "next Tuesday at 10 for 90 minutes|1.5 hours at 10 on Tuesday|"
    "Tuesday next week 10am for an hour and a half|下周二十点到十一点半|16/3 10am for 1h30m",
    "Fri 12 Mar 11:00-13:00": "Friday 11-1pm|Friday 11am-1|Fri 11:00-1:00|星期五上午11点到1点",
    "Wed 10 Mar 14:30": "half past two|two thirty|2.30pm|230pm|两点半|7:30pm UTC|"
    "北京时间11号凌晨3点半",
    "Wed 10 Mar 14:45": "quarter to three|15 minutes to 3|下午两点三刻",
    "Wed 10 Mar 09:30": "in half an hour|30 minutes from now|半小时后|3:30pm Europe/Paris",
    "Wed 10 Mar 07:00": "2 hours ago|07:00|两个小时前",
    "Wed 10 Mar 09:00-12:00": "until noon|the next 3 hours|now for 3 hours|9-12",
    "Wed 10 Mar 20:00": "tonight at 8|今晚八点|8 o'clock this evening",
    "Wed 10 Mar 22:00 to Thu 11 Mar 01:00": "10pm-1am|today 10pm to tomorrow 1am",
    "Wed 17 Mar 10:30": "下周三上午十点半|a week from today at 10:30|下週三十點三十分",
    "Thu 11 Mar 15:00-24:00": "tomorrow after 3|明天3点以后",
    "Thu 11 Mar 12:00-18:00": "tomorrow afternoon|明天下午",
    "Tue 9 Mar": "yesterday|9 March|this Tuesday|Tue 9 March|past Tuesday|昨天|20270309",
    "Fri 26 Mar": "two weeks from Friday|the last Friday of the month|the 26th|下下周五|in 16 days",
    "Mon 5 Apr": "first Monday of next month|the 5th of next month|下个月第一个周一|"
    "二零二七年四月五日",
    "Mon 1 Mar to Sun 7 Mar": "last week|上周|March 1-7|1st to 7th March|"
    "Monday to Sunday last week",
    "Wed 3 Mar to Tue 9 Mar": "the last 7 days|past week|最近7天",
    "Mon 1 Mar to Wed 31 Mar": "this month|March|2027-03|本月",
    "Thu 1 Oct 2026 to Thu 31 Dec 2026": "last quarter|Q4 2026|October to December 2026",
    "Thu 30 Dec to Sun 2 Jan 2028": "30 December to 2 January",
    "Sun 1 Feb 2026 to Sat 28 Feb 2026": "1 Feb 2026 to 28 Feb|2026年2月1日到2月28日",
    "Sun 20 Jun to Fri 25 Jun": "20 June to the 25th",
    "Sun 20 Jun 09:00 to Tue 22 Jun 17:00": "20 June 9am to the 22nd 5pm|"
    "6月20日上午9点到22日下午5点",
    "Mon 31 Jan 2028 to Thu 30 Mar 2028": "31 January 2028 to the 30th",
    "Tue 1 Dec 2026 to Sun 28 Feb": "December 2026 to February",
    "Wed 1 Dec to Tue 29 Feb 2028": "December to February",
    "Sat 13 Mar to Sun 14 Mar": "this weekend|周末|Saturday to Sunday",
    "Tue 29 Feb 2028": "29 Feb|2/29/28",
    "Thu 11 Mar 10:00-11:00": "2027-03-11T10:00-11:00|2027-03-11T10:00/11:00|"
    "2027-03-11T10:00:00-11:00:00|2027-03-12T00:00/2027-03-12T01:00[Asia/Tokyo]",
    "Thu 11 Mar 16:00": "2027-03-11T10:00:00-11:00|2027-03-11T16:00-05:00|2027-03-11T13:00-08:00",
    "Wed 10 Mar 14:00 to Thu 11 Mar 16:30": "from 2pm till tomorrow 4:30pm|"
    "2pm to Thursday at 4:30|from 14:00 until 11 March 16:30|下午两点到明天下午四点半",
    "Thu 11 Mar 14:00-16:30": "from 2pm till 4:30pm tomorrow|2pm tomorrow to 4:30",
    "Wed 10 Mar 12:00 to Thu 11 Mar 12:00": "from the afternoon until tomorrow morning",
    "Thu 11 Mar 18:43": "tomorrow at six forty-three|明天下午六点四十三分",
    "Thu 11 Mar 18:00-18:43": "tomorrow at six for forty-three minutes|tomorrow 6pm 43 minutes",
    "Sun 14 Mar 01:30-03:30": "Sunday 1:30am for an hour",
}
PHRASES_BY_ERROR = {
    "4 Mar or 3 Apr?": "03/04|3.4.2027",
    "skips 02:30 on 14 March": "Sunday 2:30am|2027-03-14T02:30",
    "repeats 01:30 on 7 November": "7 November 1:30am",
    "end is not after the start": "15 March to 3 March|"
    "3pm-2pm|3-2pm|15:00-14:00|4-2|2027-03-11T15:00/2027-03-11T14:00",
    "am or pm?": "tomorrow at 7|Friday 13",
    "not understood": "not Friday|2 or 3pm|2pm EST|明天两三点|tomorrow-ish|Friday\0",
    "no such": "30 February|25:00|14:60|13am|2027-13-01|9999-01-01|the 31st of next month",
    "or a start and a duration?": "tomorrow at six forty-three minutes|tomorrow at 10 15 min|"
    "at six oh five minutes|at 6 o'clock 20 minutes|at two thirty one hour|明天下午六点四十三分钟",
    "a time of day or a duration?": "tomorrow at 14 hours 30 minutes|tomorrow 14h",
    "or a UTC offset": "2027-03-11T04:00-05:00|2027-03-11T22:00-01:00",
    "no time zone named": "2027-03-11T10:00[Asia/Atlantis]|2027-03-11T10:00[noon]",
    "which Friday": "Friday 11 March",
    "Which day": "next week at 3pm|tonight at 1am|tomorrow morning at 3pm",
    "midnight": "tomorrow at midnight|11-12am",
    "minutes to the hour": "ten to three|20 to 3",
    "a duration, or an offset": "30 minutes before 3pm",
    "more than one time": "Monday Tuesday|2pm 3pm",
    "duration exceeds the interval": "2-3pm for 2 hours",
    "no day or time": "|for an hour",
    "maximum of 200 characters": "tomorrow " * 30,
}


def expand_cases(table):
    return [(phrase, key) for key, phrases in table.items() for phrase in phrases.split("|")]


@pytest.mark.parametrize(("phrase", "expected"), expand_cases(PHRASES_BY_RESULT))
def test_phrase_parses_to_expected_range(phrase, expected):
    time_range = parse_time_range(phrase, now=NOW)
    assert format_time_range(time_range.start, time_range.end, NOW) == expected


@pytest.mark.parametrize(("phrase", "expected_message"), expand_cases(PHRASES_BY_ERROR))
def test_invalid_or_ambiguous_phrase_raises(phrase, expected_message):
    with pytest.raises(AgentkitError) as exc_info:
        parse_time_range(phrase, now=NOW)
    assert expected_message in str(exc_info.value)


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("Friday", "Fri 5 Mar"),
        ("1 June", "Mon 1 Jun 2026"),
        ("since Monday", "Mon 8 Mar 00:00 to"),
        ("1 March to the 15th", "Mon 1 Mar to Mon 15 Mar"),
        ("1 March to 15 March", "Mon 1 Mar to Mon 15 Mar"),
        ("1 January 2025 to 31 January", "Wed 1 Jan 2025 to Fri 31 Jan 2025"),
    ],
)
def test_prefer_past_resolves_to_latest_occurrence(phrase, expected):
    time_range = parse_time_range(phrase, now=NOW, prefer_past=True)
    assert format_time_range(time_range.start, time_range.end, NOW).startswith(expected)


WORDS = [
    word
    for phrase, _ in expand_cases(PHRASES_BY_RESULT | PHRASES_BY_ERROR)
    for word in phrase.split()
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join))
def test_random_phrase_raises_or_round_trips_through_iso_format(phrase):
    try:
        time_range = parse_time_range(phrase, now=NOW)
    except AgentkitError:
        return
    assert time_range.end is None or time_range.start.timestamp() < time_range.end.timestamp()
    iso_interval = "/".join(
        bound.isoformat() for bound in (time_range.start, time_range.end) if bound
    )
    reparsed_range = parse_time_range(iso_interval, now=NOW + timedelta(days=9))
    assert (reparsed_range.start, reparsed_range.end) == (time_range.start, time_range.end)
    with pytest.raises(AgentkitError):
        parse_time_range(f"{phrase} perhaps", now=NOW)


RECURRENCES_BY_DATES = {
    "03-10 03-17 03-24": "weekly for 3 weeks|every Wednesday until 24 March|每周三共三次|"
    "RRULE:FREQ=WEEKLY;COUNT=3|FREQ=WEEKLY;BYDAY=WE;UNTIL=20270324T235959Z",
    "03-10 03-11 03-12 03-15": "every weekday, 4 times|每个工作日到下周一|weekdays until Monday",
    "03-15 03-29": "every other Monday x2|隔周周一 2次",
    "03-11 03-15 03-18": "Mondays and Thursdays, 3 times",
    "03-10 04-10": "monthly for 2 months",
    "04-05 05-03": "the first Monday of every month, 2 times|每月第一个周一, 2次",
    "03-26 04-30": "last Friday of each month until April",
    "03-10 03-11 03-12 03-15 03-16": "every Monday through Friday, 5 times|Mon-Fri for a week|"
    "每周一到周五共五次|每周一至五, 5次|daily from Monday to Friday until 16 March|"
    "Mondays to Fridays through Tuesday|every Monday till Friday x5",
    "03-12 03-13 03-14 03-15 03-19": "Friday through Monday, 5 times",
    "03-11": "every Tuesday and Thursday until Friday",
    "03-15 04-05 04-19": "first and third Monday, 3 times|1st & 3rd Mondays of the month x3|"
    "每月第一和第三个周一, 3次|FREQ=MONTHLY;BYDAY=1MO,3MO;COUNT=3",
    "03-26 04-05 04-30": "the first Monday and the last Friday of every month until April",
    "04-05 06-07": "every other month on the first Monday, 2 times",
    "03-15 04-01 04-15": "the 1st and 15th of every month, 3 times|每月1号和15号共3次",
    "03-31 04-30 05-31": "last day of the month, 3 times|monthly on the 31st until May|"
    "FREQ=MONTHLY;BYMONTHDAY=-1;COUNT=3",
    "03-10 03-24": "every second week, 2 times",
}


@pytest.mark.parametrize(("phrase", "expected"), expand_cases(RECURRENCES_BY_DATES))
def test_recurrence_and_its_canonical_phrase_parse_to_expected_dates(phrase, expected):
    series = parse_recurrence(phrase, first_day=NOW.date(), now=NOW)
    assert " ".join(f"{day:%m-%d}" for day in series.dates) == expected
    assert (
        parse_recurrence(
            series.canonical_phrase, first_day=series.dates[0], now=NOW + timedelta(40)
        )
        == series
    )


@settings(max_examples=100)
@given(
    st.dates(date(2027, 3, 10), date(2032, 12, 31)),
    st.sampled_from([phrase for phrase, _ in expand_cases(RECURRENCES_BY_DATES)]),
)
def test_canonical_recurrence_phrase_round_trips_from_any_date(first_day, phrase):
    now = datetime.combine(first_day, NOW.timetz())
    try:
        series = parse_recurrence(phrase, first_day=first_day, now=now)
    except AgentkitError:
        return
    assert series.dates == sorted(set(series.dates))
    assert series.dates[0] >= first_day
    reparsed = parse_recurrence(series.canonical_phrase, first_day=series.dates[0], now=NOW)
    assert reparsed.dates == series.dates


@pytest.mark.parametrize(
    "phrase",
    [
        *("often", "5 times", "daily for 5 years", "weekly until yesterday", "monthly on Monday"),
        *("weekly 3 times until June", "weekly except Friday", "FREQ=WEEKLY;BYSETPOS=1"),
        *("weekly tomorrow", "weekly until", "every 0 days", "RRULE:FREQ=HOURLY;BYSETPOS=2"),
        *("every second Monday", "second last Friday", "first weekday of the month", "the 32nd"),
        *("first Monday and Thursday", "every other weekday", "weekly on the first Monday"),
    ],
)
def test_invalid_recurrence_raises(phrase):
    with pytest.raises(AgentkitError, match="as a repeat"):
        parse_recurrence(phrase, first_day=NOW.date(), now=NOW)


def test_corpus_phrases_are_never_misparsed_and_at_least_half_parse():
    def parse_utc(text):
        return text and datetime.fromisoformat(text).replace(tzinfo=UTC)

    def build_expected_range(start, end=None):
        is_whole_day = len(start) == 10 and not end
        return parse_utc(start), parse_utc(start) + timedelta(
            days=1
        ) if is_whole_day else parse_utc(end)

    lines = (
        (get_corpus_directory("time-phrases") / "phrases.jsonl")
        .read_text(encoding="utf-8")
        .splitlines()
    )
    parsed_count = 0
    for case in map(json.loads, lines):
        with suppress(AgentkitError):
            time_range = parse_time_range(case["phrase"], now=parse_utc(case["now"]))
            assert (time_range.start, time_range.end) in [
                build_expected_range(**accepted_range) for accepted_range in case["accept"]
            ], case
            parsed_count += 1
    assert parsed_count >= len(lines) / 2

"""Moves of a booking on Friday 19 March, 14:00-15:00, requested on Wednesday 10 March."""

import pytest

from support.cli import run_cli
from support.model_server import make_tool_call

PHRASES_BY_RESULT = {
    "03-19T15:00/03-19T16:00": "an hour later|1 hour later|+1h|push back an hour|back an hour|"
    "push it back by one hour|later by 60 minutes|delay by an hour|start an hour later|"
    "推迟一小时|晚一个小时|往后推一个小时|3pm|3-4pm|same day at 3pm|push back to 3pm|"
    "推迟到下午三点",
    "03-19T13:30/03-19T14:30": "half an hour earlier|30 minutes sooner|-30m|up 30 minutes|"
    "bring forward by 30 minutes|bring it forward half an hour|提前半小时|早半个小时|提前30分钟",
    "03-19T15:30/03-19T16:30": "an hour and a half later|1.5 hours later|+1h30m|推迟一个半小时",
    "03-20T14:00/03-20T15:00": "a day later|+1d|the next day|same time the day after|推迟一天|"
    "第二天|后一天",
    "03-18T14:00/03-18T15:00": "a day earlier|the day before|提前一天|前一天",
    "03-26T14:00/03-26T15:00": "1 week later|a week later, same time|same time next week|"
    "the following week|推迟一周|延后一个星期|下周同一时间",
    "04-19T14:00/04-19T15:00": "a month later|推迟一个月",
    "03-20T16:00/03-20T17:00": "a day later at 4pm|the next day at 4pm|第二天下午四点",
    "03-19T14:00/03-19T16:00": "until 4pm|till 4|for 2 hours|2 hours long|an hour longer|"
    "extend to 4pm|extend it to 2 hours|another hour|for another hour|end at 4pm|make it 2 hours|"
    "end an hour later|until 19 March 4pm|延长一小时|延长到下午四点|直到四点|四点结束|开两个小时",
    "03-19T14:00/03-19T15:30": "30 minutes longer|extend by 30 minutes|30 more minutes|延长半小时",
    "03-19T14:00/03-19T14:45": "15 minutes shorter|finish 15 minutes earlier|缩短15分钟|"
    "提前15分钟结束",
    "03-19T15:00/03-19T17:00": "an hour later for 2 hours|an hour later until 5pm|3pm for 2 hours|"
    "3 until 5pm",
    "03-12T14:00/03-12T15:00": "Friday|same time on Friday|Friday, same time|周五|周五同一时间|"
    "postpone until Friday|in 2 days|2 days from now|两天后|2 days after today",
    "03-12T14:00/03-12T16:00": "Friday for 2 hours|Friday until 4pm",
    "03-19T14:00/03-20T16:00": "until 20 March 4pm|until Saturday 4pm",
    "03-12T15:00/03-12T16:00": "Friday, an hour later|an hour later on Friday|周五晚一个小时",
    "03-10T10:00/03-10T11:00": "in an hour|an hour from now|一小时后",
    "03-11T09:00/03-11T09:30": "30 minutes sometime tomorrow|tomorrow morning for 30 minutes",
    "03-11T14:00/03-11T15:00": "tomorrow|2027-03-11T14:00Z|明天",
}
PHRASES_BY_ERROR = {
    "earlier or later?": "by 30 minutes|30 minutes|forward an hour|move it forward a day|"
    "bring back an hour|an hour earlier or later|半小时",
    "by how much?": "later|a bit earlier|longer|later today|晚一点|早点|推迟|1.5 days later",
    "must be after the start": "until 1pm|2 hours shorter|until tomorrow 4pm",
    "at what time of day": "until Monday",
    "Which one is meant?": "an hour later at 4pm|a day later on Monday",
    "in the past": "2 weeks earlier",
    "not understood": "half a day later",
}


@pytest.fixture
def booked_harness(harness):
    harness.expect_result("book_room", when="19 March 2-3pm", room="A101")
    return harness


@pytest.mark.parametrize("expected", PHRASES_BY_RESULT)
def test_phrase_resolves_to_an_absolute_interval(booked_harness, expected):
    interval = "/".join(f"2027-{bound}:00+00:00" for bound in expected.split("/"))
    for phrase in PHRASES_BY_RESULT[expected].split("|"):
        preview = booked_harness.preview_change("move_booking", id="BK-1001", when=phrase)
        assert preview.args["when"] == interval, phrase


@pytest.mark.parametrize("expected", PHRASES_BY_ERROR)
def test_ambiguous_or_invalid_phrase_is_an_error(booked_harness, expected):
    for phrase in PHRASES_BY_ERROR[expected].split("|"):
        assert expected in booked_harness.expect_error("move_booking", id="BK-1001", when=phrase), (
            phrase
        )


def test_resumed_move_shifts_once(booked_harness, booking_times, endpoint):
    endpoint.queue_responses(
        make_tool_call("move_booking", id="BK-1001", when="an hour later"), "Moved."
    )
    assert run_cli("ask", "An hour later", "--conversation", "move").exit_code != 0
    assert run_cli("resume", "move", "--yes").exit_code == 0
    assert booking_times() == ["19 Mar 15:00-16:00"]


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [("a day later", "14 Mar 14:00-15:00"), ("24 hours later", "14 Mar 15:00-16:00")],
)
def test_only_day_shifts_keep_wall_clock_time_across_dst(
    harness, booking_times, monkeypatch, phrase, expected
):
    monkeypatch.setenv("AGENTKIT_TIMEZONE", "America/New_York")
    harness.expect_result("book_room", when="13 March 2-3pm")
    harness.expect_result("move_booking", id="BK-1001", when=phrase)
    assert booking_times() == [expected]


def test_meeting_in_progress_can_be_extended(booked_harness, booking_times, monkeypatch):
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-19T14:50")
    booked_harness.expect_result("move_booking", id="BK-1001", when="30 minutes longer")
    assert booking_times() == ["19 Mar 14:00-15:30"]


def test_offset_applies_to_each_meeting_of_a_series(harness, booking_times, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TIMEZONE", "America/New_York")
    harness.expect_result("book_room", when="12 March 2-3pm", repeat="weekly, 2 times")
    for phrase in ("an hour later", "3 days later", "until 4:30pm"):
        harness.expect_result("move_booking", id="BK-1001", when=phrase)
    assert booking_times() == ["15 Mar 15:00-16:30", "22 Mar 15:00-16:30"]
    assert "days or weeks" in harness.expect_error(
        "move_booking", id="BK-1001", when="a month later"
    )
    harness.expect_result("move_booking", id="BK-1001.2", when="an hour earlier")
    assert "differ in time" in harness.expect_error(
        "move_booking", id="BK-1001", when="an hour later"
    )
    assert booking_times() == ["15 Mar 15:00-16:30", "22 Mar 14:00-15:30"]

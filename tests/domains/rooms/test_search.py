from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.cli.terminal import create_console
from agentkit.domains.rooms.commands.timeline import render_timeline
from agentkit.errors import AgentkitError
from agentkit.text.intervals import subtract_intervals

from support.cli import run_cli

EXAMPLE_DIRECTORY = Path(__file__).parents[3] / "examples" / "office"


@pytest.fixture
def example_office(harness):
    assert run_cli("rooms", "import", str(EXAMPLE_DIRECTORY / "rooms.csv")).exit_code == 0
    calendar_path = str(EXAMPLE_DIRECTORY / "director-li.ics")
    assert run_cli("rooms", "import", calendar_path, "--person", "Director Li").exit_code == 0


def find_free_room_starts(harness, when, **requirements):
    rooms = harness.expect_result("find_rooms", when=when, **requirements)["rooms"]
    return [f"{room['room']} {room['start'][5:16]}" for room in rooms]


def test_search_combines_all_constraints(harness, example_office):
    requirements = {"people": 15, "features": "a projector", "near": "near the pantry"}
    result = harness.call_tool(
        "find_rooms", when="tomorrow afternoon", attendees="Director Li", **requirements
    )
    assert result.view.text == (
        "1 room is free for 1 hour on Thu 11 Mar 12:00-18:00, when Director Li is free too. "
        "Best fit: Summit, 16 seats, Thu 11 Mar 14:30-15:30."
    )


@pytest.mark.parametrize(
    ("requirements", "expected_rooms"),
    [
        ({"people": 8}, "Orchard Summit Atlas Forum"),
        ({"features": ["Video Conferencing"]}, "Harbour Atlas Forum"),
        ({"features": ["a projector and a white board"]}, "Summit"),
        ({"features": ["a projecter and a whitebaord"]}, "Summit"),
        ({"features": ["microphone", "视频会议"]}, "Forum"),
        ({"near": "the elevator"}, "Summit Atlas"),
        ({"near": "茶水间"}, "Orchard Summit"),
        ({"near": "on the 2nd floor"}, "Summit Atlas"),
        ({"near": "三楼"}, "Forum"),
    ],
)
def test_matching_rooms_are_sorted_by_capacity(
    harness, example_office, requirements, expected_rooms
):
    assert [
        room_start.split()[0]
        for room_start in find_free_room_starts(harness, "tomorrow 3pm", **requirements)
    ] == expected_rooms.split()


@pytest.mark.parametrize(
    ("requirements", "expected_prefix"),
    [
        ({"people": 50}, "No room seats 50: the largest, Forum, seats 40. Free then: Forum (seats"),
        ({"features": ["piano"]}, "No room has piano. Known features: microphones, projector,"),
        ({"people": 10, "features": ["tv"]}, "No room for 10 has tv."),
        ({"near": "roof"}, "No room is near roof. Known places: lifts, pantry and reception."),
        ({"people": 17, "near": "pantry"}, "No room for 17 is near pantry. Free then: Atlas (is"),
        (
            {"attendees": ["me and Director Li"], "people": 40},
            "Director Li is busy on Thu 11 Mar 12:00-14:30. Nearest free: Forum on Thu 11 Mar "
            "11:00-12:00 or Forum on Thu 11 Mar 14:30-15:30.",
        ),
    ],
)
def test_empty_result_reports_failed_constraint(
    harness, example_office, requirements, expected_prefix
):
    result = harness.expect_result("find_rooms", when="tomorrow 1pm", **requirements)
    assert result["summary"].startswith(expected_prefix)
    assert result["nearest"] and not result["rooms"]


def test_fully_booked_day_suggests_alternative_times(harness, example_office):
    for _ in range(5):
        harness.expect_result("book_room", when="all day Friday")
    assert harness.expect_result("find_rooms", when="Friday")["summary"] == (
        "None of the 5 rooms that fit is free for 1 hour on Fri 12 Mar. "
        "Nearest free: Harbour on Thu 11 Mar 17:00-18:00 or Harbour on Mon 15 Mar 09:00-10:00."
    )


def test_unknown_attendee_is_an_error_with_suggestion(harness, example_office):
    for name in ("Director Lee", "Li"):
        assert "Director Li" in harness.expect_error(
            "find_rooms", when="tomorrow", attendees=[name]
        )


def test_attendee_cannot_have_overlapping_bookings(harness, example_office):
    harness.expect_result("book_room", when="tomorrow 3pm", attendees=["Director Li"])
    assert "Li is busy" in harness.expect_error(
        "book_room", when="tomorrow 3pm", attendees=["Director Li"]
    )
    assert "Li is busy" in harness.expect_error("move_booking", id="BK-1001", when="1pm")
    assert len(harness.expect_result("list_bookings")["bookings"]) == 1


def test_window_search_returns_first_sufficient_free_interval(
    harness, database_backend, monkeypatch
):
    for when in ("Thursday 9-10", "Thursday 10:15-12", "Thursday 12:30-6"):
        harness.expect_result("book_room", when=when, room="B202")
    assert find_free_room_starts(harness, "30 minutes sometime Thursday", people=20) == [
        "B202 03-11T12:00"
    ]
    assert find_free_room_starts(harness, "Thursday", people=20) == []
    assert find_free_room_starts(harness, "next week in the afternoon", people=20) == [
        "B202 03-15T12:00"
    ]
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-10T16:07")
    assert find_free_room_starts(harness, "today", people=20) == ["B202 03-10T16:15"]
    assert "2 hours left" in harness.expect_result("find_rooms", when="2 hours today")["summary"]


def test_window_search_respects_configured_working_hours(harness):
    harness.write_config(
        '[rooms]\nday_starts = "07:30"\nworking_days = ["sun", "mon"]\nclosed = [2027-03-14]'
    )
    assert find_free_room_starts(harness, "Friday to Tuesday", people=20) == ["B202 03-15T07:30"]


def test_holidays_and_make_up_days_are_derived_from_time_zone(harness, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TIMEZONE", "Asia/Shanghai")
    monkeypatch.setenv("AGENTKIT_NOW", "2025-09-25T09:00")
    assert find_free_room_starts(harness, "this weekend", people=20) == ["B202 09-28T09:00"]
    assert find_free_room_starts(harness, "10月1日到10月10日", people=20) == ["B202 10-09T09:00"]
    assert (
        "a holiday (National Day)"
        in harness.expect_result("book_room", when="1 Oct 10am")["summary"]
    )
    series = harness.expect_result("book_room", when="Friday 10am", repeat="每周, 2次")
    assert "on a holiday on Fri 3 Oct" in series["summary"]


def test_working_hours_use_room_time_zone(harness, workspace, booking_times):
    (workspace / "rooms.csv").write_text("room,capacity,time zone\nHudson,4,america/new_york\n")
    run_cli("rooms", "import", "rooms.csv")
    assert find_free_room_starts(harness, "tomorrow") == ["Hudson 03-11T14:00"]
    result = harness.expect_result("book_room", when="tomorrow 3pm", repeat="weekly, 2 times")
    assert "Thu 11 Mar 10:00-11:00 in America/New_York" in result["summary"]
    assert booking_times() == ["11 Mar 15:00-16:00", "18 Mar 14:00-15:00"]


def test_get_time_info_returns_weekday_and_holiday(harness):
    current_info = harness.expect_result("get_time_info")
    assert (current_info["summary"], current_info["end"]) == (
        "It is Wed 10 Mar 2027 09:00 (UTC).",
        None,
    )
    harness.write_config('[rooms]\ncountry = "DE-BY"')
    holiday_info = harness.expect_result("get_time_info", when="6 January 2028")
    assert (holiday_info["weekday"], holiday_info["holiday"], holiday_info["working_day"]) == (
        "Thursday",
        "Epiphany",
        False,
    )
    assert (
        "Holidays: Sat 1 May (Labor Day), "
        in harness.expect_result("get_time_info", when="May")["summary"]
    )
    harness.write_config('[rooms]\ncountry = "Narnia"')
    assert "Fix rooms.country" in harness.expect_error("get_time_info")


def render_timeline_lines(harness, when, width):
    with (terminal := create_console()).capture() as capture:
        terminal.print(render_timeline(harness.ctx, when, width))
    return capture.get().splitlines()


def test_timeline_fits_terminal_width(harness):
    harness.expect_result("book_room", when="tomorrow 10-11", room="A101", title="[red]Plan\x1b[2J")
    harness.overrides["user"] = "ana"
    harness.expect_result("book_room", when="tomorrow 5-7pm", room="C303")
    assert render_timeline_lines(harness, "tomorrow", 40) == [
        "Thu 11 Mar, sample rooms",
        "          09 10 11 12 13 14 15 16 17 18",
        "A101 (10) ···▒▒▒························",
        "B202 (20) ······························",
        "C303 (5)  ························██████",
        "█ yours  ▒ taken  · free",
        "10:00-11:00  A101  BK-1001  [red]Plan\\x1b[2J",
        "17:00-19:00  C303  BK-1002",
    ]
    assert max(map(len, render_timeline_lines(harness, "tomorrow", 20)[1:5])) <= 20
    with pytest.raises(AgentkitError, match="one day"):
        render_timeline_lines(harness, "next week", 80)


interval_strategy = st.tuples(st.integers(0, 40), st.integers(1, 12)).map(
    lambda pair: (pair[0], sum(pair))
)


@given(interval_strategy, st.lists(interval_strategy, max_size=8))
def test_subtract_intervals_equals_set_difference(first_interval, busy_intervals):
    base_intervals = [first_interval, (first_interval[1] + 2, first_interval[1] + 9)]

    def expand_timestamps(intervals):
        return {timestamp for interval in intervals for timestamp in range(*interval)}

    assert expand_timestamps(
        subtract_intervals(base_intervals, busy_intervals)
    ) == expand_timestamps(base_intervals) - expand_timestamps(busy_intervals)

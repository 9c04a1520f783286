"""Series and repeated booking requests, made on Wednesday 10 March."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from support.cli import run_cli
from support.model_server import make_tool_call

WEEKDAY_NAMES = ["Mon", "Tue", "Wed", "Thu", "Fri"]


def list_start_times(harness, zone_name):
    bookings = harness.expect_result("list_bookings")["bookings"]
    starts = (datetime.fromisoformat(booking["start"]) for booking in bookings)
    return [f"{start.astimezone(ZoneInfo(zone_name)):%a %H:%M}" for start in starts]


@pytest.mark.parametrize("repeat", ["every Monday through Friday", "每周一到周五"])
def test_weekday_range_books_five_days(harness, repeat):
    harness.expect_result("book_room", when="Monday 10am", repeat=repeat)
    assert list_start_times(harness, "UTC") == [f"{day} 10:00" for day in WEEKDAY_NAMES] * 2


@pytest.mark.parametrize(
    ("when", "zone_name", "expected_time"),
    [
        ("Monday 8am Asia/Tokyo", "Asia/Tokyo", "08:00"),
        ("Monday 8am UTC+9", "Asia/Tokyo", "08:00"),
        ("2027-03-15T08:00:00+09:00", "Asia/Tokyo", "08:00"),
        ("Saturday 6pm America/Los_Angeles", "America/Los_Angeles", "18:00"),
        ("22 March 00:30 Europe/Berlin", "Europe/Berlin", "00:30"),
    ],
)
def test_weekdays_are_those_of_the_zone_in_the_phrase(harness, when, zone_name, expected_time):
    summary = harness.expect_result("book_room", when=when, repeat="every weekday")["summary"]
    assert "(days in " in summary
    expected = [f"{day} {expected_time}" for day in WEEKDAY_NAMES] * 2
    assert list_start_times(harness, zone_name) == expected


def test_weekdays_are_the_users_for_a_room_in_another_zone(harness, workspace, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TIMEZONE", "Asia/Tokyo")
    (workspace / "rooms.csv").write_text("room,capacity,timezone\nBay,4,America/Los_Angeles\n")
    run_cli("rooms", "import", "rooms.csv")
    harness.expect_result("book_room", when="Saturday 8am", repeat="weekdays, 5 times")
    assert list_start_times(harness, "Asia/Tokyo") == [f"{day} 08:00" for day in WEEKDAY_NAMES]


def test_monthly_series_uses_the_last_day_of_shorter_months(harness, booking_times):
    args = {"when": "31 March 10am", "repeat": "monthly, 4 times"}
    assert (
        "on the last day of April and June" in harness.preview_change("book_room", **args).preview
    )
    harness.expect_result("book_room", **args)
    expected_days = ("31 Mar", "30 Apr", "31 May", "30 Jun")
    assert booking_times() == [f"{day} 10:00-11:00" for day in expected_days]


def test_several_ordinal_weekdays_are_booked(harness, booking_times):
    harness.expect_result("book_room", when="10am", repeat="first and third Monday")
    assert booking_times()[:3] == [f"{day} 10:00-11:00" for day in ("15 Mar", "5 Apr", "19 Apr")]


@pytest.mark.parametrize(
    ("first_args", "second_args", "expected_count"),
    [
        ({"when": "tomorrow 2-3pm"}, {"when": "11 March 14:00"}, 1),
        ({"when": "tomorrow afternoon"}, {"when": "明天下午"}, 1),
        ({"when": "tomorrow 2pm"}, {"when": "Thursday 14:00", "room": "c-303"}, 1),
        (
            {"when": "tomorrow 2pm", "title": "Design review", "features": ["a whiteboard"]},
            {"when": "2027-03-11T14:00Z", "title": "design review", "features": ["白板"]},
            1,
        ),
        (
            {"when": "Monday 10am", "repeat": "weekly for 2 weeks"},
            {"when": "10:00", "repeat": "every Monday, 2 times"},
            2,
        ),
        ({"when": "tomorrow 2pm"}, {"when": "tomorrow 3pm"}, 2),
        ({"when": "tomorrow 2pm", "title": "A"}, {"when": "11 March 14:00", "title": "B"}, 2),
        ({"when": "tomorrow 2pm", "room": "A101"}, {"when": "tomorrow 2pm", "room": "B202"}, 2),
    ],
)
def test_one_turn_books_each_resolved_request_once(
    endpoint, booking_times, first_args, second_args, expected_count
):
    calls = [make_tool_call("book_room", **args) for args in (first_args, second_args)]
    endpoint.queue_responses(*calls, "Booked.")
    result = run_cli("ask", "Book it", "--yes", "--json").json
    assert [call["status"] for call in result["calls"]] == ["ok", "ok"]
    assert len(booking_times()) == expected_count

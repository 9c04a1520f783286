"""References to a booking by start time, room or title instead of id."""

import pytest


@pytest.fixture
def booked_harness(harness):
    harness.expect_result("book_room", when="tomorrow 2pm", room="A101", title="Sprint retro")
    harness.expect_result("book_room", when="tomorrow 9:30", room="B202", title="Standup")
    harness.expect_result("book_room", when="Friday 2pm", room="B202")
    return harness


def list_booking_ids(harness):
    return {booking["id"] for booking in harness.expect_result("list_bookings")["bookings"]}


@pytest.mark.parametrize(
    ("reference", "id"),
    [
        ("the retro", "BK-1001"),
        ("my A101 booking", "BK-1001"),
        ("tomorrow's 2pm", "BK-1001"),
        ("明天下午的会议", "BK-1001"),
        ("9:30", "BK-1002"),
        ("B202 tomorrow", "BK-1002"),
        ("Friday", "BK-1003"),
        ("2 pm in b202", "BK-1003"),
    ],
)
def test_unique_description_resolves_to_booking(booked_harness, reference, id):
    booked_harness.expect_result("cancel_booking", id=reference)
    assert list_booking_ids(booked_harness) == {"BK-1001", "BK-1002", "BK-1003"} - {id}


@pytest.mark.parametrize(
    ("reference", "expected_message"),
    [
        ("my 2pm", "matches 2 meetings: BK-1001"),
        ("my booking", "matches 3 meetings"),
        ("2:30pm", "None of your bookings matches"),
        ("the retro on Friday", "None of your bookings matches"),
        ("it", "None of your bookings matches"),
        ("?", "not a booking id"),
    ],
)
def test_ambiguous_or_unmatched_description_is_an_error(
    booked_harness, reference, expected_message
):
    assert expected_message in booked_harness.expect_error("cancel_booking", id=reference)
    assert len(list_booking_ids(booked_harness)) == 3


def test_move_accepts_start_time_as_reference(booked_harness, booking_times):
    booked_harness.expect_result("move_booking", id="my 9:30", when="11am")
    assert booking_times("tomorrow")[0] == "11 Mar 11:00-12:00"


def test_description_matches_only_current_user_bookings(harness):
    harness.overrides["user"] = "ana"
    harness.expect_result("book_room", when="tomorrow 2pm", room="A101", title="Retro")
    harness.overrides.clear()
    harness.expect_result("book_room", when="tomorrow 2pm", room="B202")
    assert "None of your bookings matches" in harness.expect_error("cancel_booking", id="the retro")
    harness.expect_result("cancel_booking", id="my booking")
    assert list_booking_ids(harness) == {"BK-1001"}


def test_date_selects_one_occurrence_of_series(harness, booking_times):
    harness.expect_result(
        "book_room", when="today 10am", repeat="daily for 3 days", title="Standup"
    )
    original_times = booking_times()
    harness.expect_result("cancel_booking", id="tomorrow's standup")
    assert (
        booking_times()
        == [time_text for time_text in original_times if not time_text.startswith("11 Mar")]
        != original_times
    )

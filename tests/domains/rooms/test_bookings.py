from dataclasses import replace

import pytest

from agentkit.toolkit.approval import ApprovalPolicy


def format_iso_time(day, time_of_day):
    return f"2027-03-{day:02}T{time_of_day}:00+00:00"


def list_booking_tuples(harness, when=None, **extra_args):
    bookings = harness.expect_result("list_bookings", when=when, **extra_args)["bookings"]
    return [(booking["id"], booking["room"], booking["start"]) for booking in bookings]


def test_smallest_matching_room_is_booked_and_listed(harness, database_backend):
    outcome = harness.call_tool("book_room", when="tomorrow 2-3pm", people=12)
    assert outcome.view.text == (
        "Booked B202, Thu 11 Mar 14:00-15:00, for 12 (sample room). The booking is BK-1001."
    )
    assert outcome.result["end"] == format_iso_time(11, "15:00")
    assert (
        list_booking_tuples(harness, "tomorrow")
        == list_booking_tuples(harness)
        == [("BK-1001", "B202", format_iso_time(11, "14:00"))]
    )
    assert (
        list_booking_tuples(harness, "today")
        == list_booking_tuples(harness, "tomorrow", room="a101")
        == []
    )


def test_preview_arguments_are_fully_resolved(harness):
    preview = harness.preview_change(
        "book_room", when="今天下午2点", room="会议室", features=["投影仪"]
    )
    assert preview.args == {
        "when": f"{format_iso_time(10, '14:00')}/{format_iso_time(10, '15:00')}",
        "room": "B202",
    }
    assert preview.atomic
    assert list_booking_tuples(harness) == []


def test_conflict_error_lists_meeting_and_alternatives(harness, database_backend):
    harness.expect_result("book_room", when="tomorrow 2-3pm", room="A101", title="Design review")
    assert harness.expect_error(
        "book_room", when="tomorrow 2:30pm", room="room a-101", people=8
    ) == (
        "A101 is taken on Thu 11 Mar 14:00-15:00 (Design review). Free then: B202. Nearest free: "
        "A101 on Thu 11 Mar 13:00-14:00 or A101 on Thu 11 Mar 15:00-16:00. These are sample rooms."
    )


def test_adjacent_bookings_do_not_conflict(harness, database_backend):
    for when in ("tomorrow 2-3pm", "tomorrow 3-4pm", "tomorrow 1-2pm"):
        harness.expect_result("book_room", when=when, room="A101")
    assert [id for id, _, _ in list_booking_tuples(harness)] == ["BK-1003", "BK-1001", "BK-1002"]


@pytest.mark.parametrize(
    ("args", "expected_message"),
    [
        ({"when": "yesterday 2pm"}, "is in the past"),
        ({"when": "today 8:30-9:30"}, "starts in the past"),
        ({"when": "tomorrow 3pm-2pm"}, "end is not after the start"),
        ({"when": "tomorrow 2pm", "room": "C303", "people": 6}, "C303 seats only 5, not 6."),
        ({"when": "tomorrow 2pm", "people": 21}, "the largest, B202, seats 20"),
        ({"when": "tomorrow 2pm", "people": 0}, "must be at least 1"),
        ({"when": "tomorrow 2pm", "room": "B203"}, "Did you mean B202?"),
        ({"when": "tomorrow 2pm", "attendees": ["Li"]}, "no person named 'Li'"),
        ({"when": "tomorrow 2pm", "title": "x" * 201}, "too long"),
        ({"when": "1 April 9am to 20 April 5pm"}, "at most 14 days"),
        ({"when": "Saturday"}, "Sat 13 Mar is not a working day"),
        ({"when": "next year"}, "too long to search"),
        ({"when": "Friday", "repeat": "weekly"}, "needs a time of day"),
        ({"when": "Friday 9am to Sunday 9am", "repeat": "daily"}, "overlap each other"),
    ],
)
def test_invalid_booking_is_rejected_with_reason(harness, args, expected_message):
    assert expected_message in harness.expect_error("book_room", **args)
    assert list_booking_tuples(harness) == []


def test_undo_of_cancellation_preserves_booking_id(harness, database_backend):
    harness.expect_result("book_room", when="tomorrow 2pm")
    assert harness.expect_result("cancel_booking", id="bk 1001")["id"] == "BK-1001"
    assert list_booking_tuples(harness) == []
    assert "cancelled already" in harness.expect_error("cancel_booking", id="BK-1001")
    assert harness.undo_changes()[0].undone
    assert list_booking_tuples(harness) == [("BK-1001", "C303", format_iso_time(11, "14:00"))]
    assert harness.undo_changes()[0].undone
    assert list_booking_tuples(harness) == []
    assert harness.expect_result("book_room", when="tomorrow 2pm")["id"] == "BK-1002"


def test_undo_of_cancellation_fails_if_slot_was_rebooked(harness, database_backend):
    harness.expect_result("book_room", when="tomorrow 2pm", room="A101")
    harness.expect_result("cancel_booking", id="BK-1001")
    harness.overrides["user"] = "ana"
    harness.expect_result("book_room", when="tomorrow 2:30pm", room="A101", title="Hiring")
    harness.overrides.clear()
    (undo_result,) = harness.undo_changes()
    assert not undo_result.undone
    assert undo_result.message.endswith("A101 is taken on Thu 11 Mar 14:30-15:30 (Hiring).")
    assert list_booking_tuples(harness) == [("BK-1002", "A101", format_iso_time(11, "14:30"))]
    assert harness.undo_changes() == [undo_result]
    assert "BK-1001 was modified after this change" in harness.undo_changes(1)[0].message


def test_only_owner_can_modify_booking(harness):
    harness.overrides["user"] = "ana"
    harness.expect_result("book_room", when="tomorrow 2pm")
    harness.overrides.clear()
    assert "belongs to ana" in harness.expect_error("cancel_booking", id="BK-1001")
    assert "belongs to ana" in harness.expect_error("move_booking", id="BK-1001", when="4pm")
    assert harness.expect_result("list_bookings")["bookings"][0]["owner"] == "ana"


@pytest.mark.parametrize(
    ("id", "expected_message"),
    [
        ("BK-1002", "no booking BK-1002"),
        ("BK-", "None of your bookings matches"),
        ("1001.2", "not booked"),
    ],
)
def test_invalid_booking_id_is_an_error(harness, id, expected_message):
    harness.expect_result("book_room", when="tomorrow 2pm")
    assert expected_message in harness.expect_error("cancel_booking", id=id)


def test_booking_is_revalidated_after_approval(harness, database_backend):
    def book_conflict_then_approve(preview):
        with replace(harness.ctx, user="ana").activate():
            harness.tools["book_room"].invoke({"when": "tomorrow 2pm"})
        return True

    outcome = harness.call_tool(
        "book_room", ApprovalPolicy(approver=book_conflict_then_approve), when="tomorrow 2pm"
    )
    assert outcome.message.startswith("C303 is taken")
    assert len(list_booking_tuples(harness)) == 1


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"when": "to 4pm"}, "11 Mar 16:00-17:30"),
        ({"when": "2:30pm"}, "11 Mar 14:30-16:00"),
        ({"when": "Friday"}, "12 Mar 14:00-15:30"),
        ({"when": "Friday morning"}, "12 Mar 09:00-10:30"),
        ({"when": "Monday 10-10:30"}, "15 Mar 10:00-10:30"),
        ({"room": "b202"}, "11 Mar 14:00-15:30"),
    ],
)
def test_move_preserves_unspecified_fields_and_can_be_undone(
    harness, booking_times, args, expected
):
    harness.expect_result("book_room", when="tomorrow 2-3:30pm", room="A101")
    assert harness.expect_result("move_booking", id="BK-1001", **args)["id"] == "BK-1001"
    assert booking_times(room=args.get("room", "A101")) == booking_times() == [expected]
    assert harness.undo_changes()[0].undone
    assert booking_times(room="A101") == booking_times() == ["11 Mar 14:00-15:30"]


@pytest.mark.parametrize(
    ("args", "expected_message"),
    [
        ({"when": "4:30pm"}, "A101 is taken"),
        ({"room": "C303"}, "seats only 5, not 8"),
        ({"when": "yesterday"}, "in the past"),
        ({"room": "A101"}, "Nothing to move"),
        ({}, "requires when, room or both"),
    ],
)
def test_rejected_move_leaves_booking_unchanged(harness, booking_times, args, expected_message):
    harness.expect_result("book_room", when="tomorrow 2pm", people=8)
    harness.expect_result("book_room", when="tomorrow 4pm", people=8)
    assert expected_message in harness.expect_error("move_booking", id="BK-1001", **args)
    assert booking_times() == ["11 Mar 14:00-15:00", "11 Mar 16:00-17:00"]


def test_booking_is_modifiable_in_progress_but_not_after_end(harness, booking_times, monkeypatch):
    harness.expect_result("book_room", when="now")
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-10T09:45")
    harness.expect_result("move_booking", id="BK-1001", when="9-10:30")
    assert booking_times() == ["10 Mar 09:00-10:30"]
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-10T10:30")
    assert "has ended" in harness.expect_error("cancel_booking", id="BK-1001")


def test_series_keeps_wall_clock_time_across_dst(harness, monkeypatch, database_backend):
    monkeypatch.setenv("AGENTKIT_TIMEZONE", "America/New_York")
    result = harness.expect_result("book_room", when="Friday at 10", repeat="weekly for 3 weeks")
    assert "then every week, 3 times in all, until Fri 26 Mar" in result["summary"]
    assert [(id, start) for id, _, start in list_booking_tuples(harness)] == [
        ("BK-1001.1", "2027-03-12T10:00:00-05:00"),
        ("BK-1001.2", "2027-03-19T10:00:00-04:00"),
        ("BK-1001.3", "2027-03-26T10:00:00-04:00"),
    ]


def test_series_conflict_lists_dates_and_books_nothing(harness):
    for day in ("19 March", "2 April"):
        harness.expect_result("book_room", when=f"{day} 10:30", room="C303")
    series_args = {"when": "Friday at 10", "repeat": "every week until 30 April"}
    assert harness.expect_error("book_room", room="C303", **series_args).startswith(
        "C303 is taken on Fri 19 Mar 10:30-11:30 (BK-1001) and Fri 2 Apr 10:30-11:30 (BK-1002). "
        "Free then: A101 and B202."
    )
    assert len(list_booking_tuples(harness)) == 2
    assert harness.expect_result("book_room", **series_args)["room"] == "A101"


def test_series_is_modifiable_in_full_or_per_occurrence(
    harness, booking_times, database_backend, monkeypatch
):
    harness.expect_result("book_room", when="10am", repeat="every Monday and Thursday, 4 times")
    harness.expect_result("cancel_booking", id="BK-1001.3")
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-12T09:00")
    harness.expect_result("move_booking", id="BK-1001", when="Tuesday 3pm")
    assert booking_times("March") == [
        "11 Mar 10:00-11:00",
        "16 Mar 15:00-16:00",
        "23 Mar 15:00-16:00",
    ]
    assert harness.expect_result("cancel_booking", id="BK-1001")["meetings"] == 2
    assert booking_times("March") == ["11 Mar 10:00-11:00"]
    assert [harness.undo_changes()[0].undone for _ in range(3)] == [True] * 3
    assert booking_times("March") == [f"{day} Mar 10:00-11:00" for day in (11, 15, 18, 22)]


def test_series_occurrence_in_dst_gap_is_an_error(harness, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TIMEZONE", "America/New_York")
    message = harness.expect_error("book_room", when="Friday 2:30am", repeat="daily")
    assert "skips 02:30 on 14 March" in message

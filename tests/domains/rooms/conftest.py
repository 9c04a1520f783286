from datetime import datetime

import pytest


@pytest.fixture
def ics_builder():
    """Return a function that builds iCalendar text from events with "|"-separated lines."""

    def build_ics(*events, header_lines=""):
        lines = [
            "BEGIN:VCALENDAR",
            "VERSION:2.0",
            "PRODID:test",
            *filter(None, header_lines.split("|")),
        ]
        for index, event in enumerate(events):
            uid_lines = [] if "UID:" in event else [f"UID:event-{index}"]
            lines += ["BEGIN:VEVENT", *uid_lines, *event.split("|"), "END:VEVENT"]
        return "\r\n".join([*lines, "END:VCALENDAR", ""])

    return build_ics


@pytest.fixture
def booking_times(harness):
    """Return a function that formats the result of list_bookings as "11 Mar 14:00-15:00" items."""

    def list_booking_times(when=None, **extra_args):
        bookings = harness.expect_result("list_bookings", when=when, **extra_args)["bookings"]
        intervals = (
            [datetime.fromisoformat(booking[key]) for key in ("start", "end")]
            for booking in bookings
        )
        return [f"{start.day} {start:%b %H:%M}-{end:%H:%M}" for start, end in intervals]

    return list_booking_times

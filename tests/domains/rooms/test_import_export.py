import csv
import json
import resource
from datetime import datetime

import icalendar
import pytest

from support import get_corpus_directory
from support.cli import run_cli, run_cli_subprocess

NINE_AM_EVENT = "DTSTART:20270311T090000Z|DTEND:20270311T100000Z"
ALL_DAY_START = "DTSTART;VALUE=DATE:20270311"
WEEKLY_EVENT = f"UID:w|{NINE_AM_EVENT}|RRULE:FREQ=WEEKLY"
MOVED_OCCURRENCE = (
    "UID:w|RECURRENCE-ID:20270318T090000Z|DTSTART:20270319T140000Z|DTEND:20270319T143000Z"
)


def build_zoned_event(zone, extra_lines=""):
    return f"DTSTART;TZID={zone}:20270311T090000|DTEND;TZID={zone}:20270311T100000{extra_lines}"


def build_vtimezone(offset):
    return (
        "BEGIN:VTIMEZONE|TZID:Customized Time Zone|BEGIN:STANDARD|DTSTART:16010101T000000|"
        f"TZOFFSETFROM:{offset}|TZOFFSETTO:{offset}|END:STANDARD|END:VTIMEZONE"
    )


@pytest.fixture
def calendar_importer(harness, workspace):
    def import_calendar(text, *owner_args):
        (workspace / "a.ics").write_bytes(text if isinstance(text, bytes) else text.encode())
        return run_cli("rooms", "import", "a.ics", *(owner_args or ("--room", "A101")))

    return import_calendar


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (
            [f"{WEEKLY_EVENT}|EXDATE:20270325T090000Z", MOVED_OCCURRENCE],
            ["11 Mar 09:00-10:00", "19 Mar 14:00-14:30"],
        ),
        (
            [f"{WEEKLY_EVENT};COUNT=2", f"{MOVED_OCCURRENCE}|STATUS:CANCELLED"],
            ["11 Mar 09:00-10:00"],
        ),
        ([f"{WEEKLY_EVENT}|TRANSP:TRANSPARENT", MOVED_OCCURRENCE], ["19 Mar 14:00-14:30"]),
        ([MOVED_OCCURRENCE], ["19 Mar 14:00-14:30"]),
        ([f"{NINE_AM_EVENT}|X-MICROSOFT-CDO-BUSYSTATUS:FREE", "DTSTART:20270311T090000Z"], []),
        ([f"{WEEKLY_EVENT};UNTIL=20270318"], ["11 Mar 09:00-10:00", "18 Mar 09:00-10:00"]),
        ([f"{WEEKLY_EVENT};BYDAY=TH, FR;COUNT=2"], ["11 Mar 09:00-10:00", "12 Mar 09:00-10:00"]),
        (
            [
                build_zoned_event(
                    "Pacific Standard Time", "|RRULE:FREQ=WEEKLY;UNTIL=20270318T090000"
                )
            ],
            ["11 Mar 17:00-18:00", "18 Mar 16:00-17:00"],
        ),
        ([build_zoned_event("/mozilla.org/20050126_1/Europe/Berlin")], ["11 Mar 08:00-09:00"]),
        (
            [
                f"UID:a|{NINE_AM_EVENT}",
                "UID:a|DTSTART:20270312T090000Z|DURATION:PT5M",
                f"UID:a|{NINE_AM_EVENT}",
            ],
            ["11 Mar 09:00-10:00", "12 Mar 09:00-09:05"],
        ),
        (
            [f"UID:a|{NINE_AM_EVENT}", "UID:a|SEQUENCE:1|DTSTART:20270312T090000Z|DURATION:PT5M"],
            ["12 Mar 09:00-09:05"],
        ),
        (
            [f"UID:a|{NINE_AM_EVENT}", f"UID:a|SEQUENCE:1|{NINE_AM_EVENT.replace('2027', '2035')}"],
            [],
        ),
        ([f"{WEEKLY_EVENT};UNTIL=20270301T000000Z"], ["11 Mar 09:00-10:00"]),
        ([f"{WEEKLY_EVENT};UNTIL=20270311T000000Z;BYDAY=MO"], ["11 Mar 09:00-10:00"]),
        (
            [build_zoned_event("Europe/Berlin", "|RRULE:FREQ=DAILY;UNTIL=19700101")],
            ["11 Mar 08:00-09:00"],
        ),
        ([f"{ALL_DAY_START}|RRULE:FREQ=DAILY;UNTIL=20270310"], ["11 Mar 00:00-00:00"]),
        ([f"{ALL_DAY_START}|DTEND;VALUE=DATE:20270311"], ["11 Mar 00:00-00:00"]),
        (
            [f"{ALL_DAY_START}|DURATION:P0D|RRULE:FREQ=WEEKLY;COUNT=2"],
            ["11 Mar 00:00-00:00", "18 Mar 00:00-00:00"],
        ),
        (
            [f"{NINE_AM_EVENT}|RRULE:FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1"],
            ["11 Mar 09:00-10:00", "31 Mar 09:00-10:00"],
        ),
        (["DTSTART:20270101T090000Z|DTEND:20270601T100000Z"], ["1 Jan 09:00-10:00"]),
    ],
)
def test_events_expand_to_expected_busy_intervals(
    calendar_importer, ics_builder, booking_times, events, expected
):
    assert "unknown" not in calendar_importer(ics_builder(*events)).stdout
    assert booking_times("March") == expected


def test_all_day_and_floating_times_use_room_time_zone(
    harness, calendar_importer, ics_builder, booking_times
):
    harness.write_config('[rooms]\ntimezone = "Asia/Shanghai"')
    all_day_event = "DTSTART;VALUE=DATE:20270315|RRULE:FREQ=DAILY;UNTIL=20270315T160000Z"
    calendar_importer(
        ics_builder(
            NINE_AM_EVENT.replace("Z", ""),
            all_day_event,
            header_lines="X-WR-TIMEZONE:America/Denver",
        )
    )
    assert booking_times() == ["11 Mar 01:00-02:00", "14 Mar 16:00-16:00", "15 Mar 16:00-16:00"]
    harness.write_config('[rooms]\ntimezone = "Europe/Berlin"')
    assert booking_times("tomorrow") == ["11 Mar 08:00-09:00"]


def test_custom_tzid_is_resolved_per_file(calendar_importer, ics_builder, booking_times):
    for offset, expected in {"+0300": "06:00-07:00", "-0200": "11:00-12:00"}.items():
        calendar_importer(
            ics_builder(
                build_zoned_event("Customized Time Zone"), header_lines=build_vtimezone(offset)
            )
        )
        assert booking_times() == [f"11 Mar {expected}"]


def test_recurring_event_is_busy_beyond_precomputed_range(
    harness, calendar_importer, ics_builder, database_backend
):
    calendar_importer(ics_builder(f"{WEEKLY_EVENT}|SUMMARY:Board"))
    for day in ("18 March 2027", "13 March 2031"):
        assert "(Board)" in harness.expect_error("book_room", when=f"{day} 9:30", room="A101")
    assert harness.expect_result("book_room", when="13 March 2031 10:00", room="A101")


def test_vfreebusy_periods_are_imported(calendar_importer, ics_builder, booking_times):
    periods = "FREEBUSY:20270311T090000Z/PT1H|FREEBUSY;FBTYPE=FREE:20270311T110000Z/PT1H"
    calendar_importer(ics_builder(header_lines=f"BEGIN:VFREEBUSY|{periods}|END:VFREEBUSY"))
    assert booking_times() == ["11 Mar 09:00-10:00"]


@pytest.mark.parametrize(
    "event",
    [
        f"{NINE_AM_EVENT}|RRULE:FREQ=SOMETIMES",
        f"{NINE_AM_EVENT}|RRULE:FREQ=SECONDLY",
        f"{NINE_AM_EVENT}|RRULE:FREQ=DAILY;INTERVAL=0",
        f"{NINE_AM_EVENT}|RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
        f"{NINE_AM_EVENT}|RRULE:RSCALE=CHINESE;FREQ=YEARLY",
        f"{NINE_AM_EVENT}|RRULE FREQ=DAILY",
        f"{WEEKLY_EVENT}|EXRULE:FREQ=DAILY",
        f"{WEEKLY_EVENT}|EXDATE:someday",
        build_zoned_event("Mars Standard Time", "|RRULE:FREQ=DAILY"),
        "DTSTART:2027-03|DTEND:20270311T100000Z",
        "SUMMARY:No times",
    ],
)
def test_unparsable_series_makes_availability_unknown(
    harness, calendar_importer, ics_builder, event
):
    assert "Availability is unknown" in calendar_importer(ics_builder(event)).stdout
    assert "unknown whether A101" in harness.expect_error(
        "book_room", when="1 June 3pm", room="A101"
    )
    assert "A101" not in [
        room["room"] for room in harness.expect_result("find_rooms", when="1 June")["rooms"]
    ]
    assert harness.expect_result("list_bookings", when="1 June")["unknown"] == ["A101"]


def test_unknown_availability_ends_at_rrule_until(harness, calendar_importer, ics_builder):
    calendar_importer(
        ics_builder(
            build_zoned_event("Mars Standard Time", "|RRULE:FREQ=DAILY;UNTIL=20270401T000000Z")
        )
    )
    assert "is unknown" in harness.expect_error("book_room", when="31 March 3pm", room="A101")
    assert harness.expect_result("book_room", when="5 April 3pm", room="A101")


def test_reimport_replaces_events_and_reports_conflicts(
    harness, calendar_importer, ics_builder, booking_times, database_backend
):
    calendar_importer(ics_builder(WEEKLY_EVENT))
    harness.expect_result("book_room", when="19 March 2pm", room="A101")
    assert (
        "now overlap its busy times: BK-1001."
        in calendar_importer(ics_builder(MOVED_OCCURRENCE)).stdout
    )
    assert booking_times() == ["19 Mar 14:00-15:00", "19 Mar 14:00-14:30"]
    assert run_cli("undo", "--yes").exit_code == 0
    assert booking_times("18 to 19 March") == ["18 Mar 09:00-10:00", "19 Mar 14:00-15:00"]


def test_undo_of_first_import_removes_the_person(harness, calendar_importer, ics_builder):
    calendar_importer(ics_builder(NINE_AM_EVENT), "--person", "Ana")
    assert run_cli("undo", "--yes").exit_code == 0
    assert "no person named" in harness.expect_error("find_rooms", when="Friday", attendees=["Ana"])


def limit_resources():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    # The limit only ends a regression: unbounded, each of these inputs takes minutes.
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def test_unbounded_rules_make_availability_unknown_under_resource_limits(workspace, ics_builder):
    events = [
        f"{NINE_AM_EVENT}|RRULE:FREQ=HOURLY;BYSETPOS=2",
        f"{NINE_AM_EVENT}|RRULE:FREQ=DAILY;BYSETPOS=2;UNTIL=20280101",
        f"{NINE_AM_EVENT}|RRULE:FREQ=WEEKLY;BYDAY=MO;BYSETPOS=3",
        f"{NINE_AM_EVENT}|RRULE:FREQ=HOURLY;BYYEARDAY=1;BYMONTH=6",
        f"{NINE_AM_EVENT}|RRULE:FREQ=DAILY;INTERVAL=7;BYDAY=MO",
        "DTSTART:00020101T090000Z|DURATION:PT5M|RRULE:FREQ=HOURLY",
        build_zoned_event("Customized Time Zone"),
    ]
    zone = build_vtimezone("+0100").replace("|END:ST", "|RRULE:FREQ=SECONDLY|END:ST")
    (workspace / "a.ics").write_text(ics_builder(*events, header_lines=zone), newline="")
    arguments = ("rooms", "import", "a.ics", "--room=A101")
    result = run_cli_subprocess(*arguments, preexec_fn=limit_resources)
    assert result.stdout.count("Availability is unknown") == len(events), result


@pytest.mark.parametrize(
    ("rule", "expected_message"),
    [("HOURLY", "200,000 busy times"), ("DAILY;BYSETPOS={}", "1,000,000 steps")],
)
def test_calendar_of_many_costly_rules_is_refused_under_resource_limits(
    workspace, ics_builder, rule, expected_message
):
    events = [f"{NINE_AM_EVENT}|RRULE:FREQ={rule.format(index)}" for index in range(2, 360)]
    (workspace / "a.ics").write_text(ics_builder(*events), newline="")
    arguments = ("rooms", "import", "a.ics", "--room=A101")
    result = run_cli_subprocess(*arguments, preexec_fn=limit_resources)
    assert (result.exit_code, expected_message in result.stderr) == (1, True), result


@pytest.mark.parametrize(
    ("corrupt_text", "expected_message"),
    [
        (lambda text: text[:-30], "truncated"),
        (lambda text: text.replace("END:VEVENT\r\n", ""), "unbalanced"),
        (lambda text: text.replace("BEGIN:VEVENT\r\n", ""), "not valid"),
        (lambda text: text.replace("VERSION:2.0", "CALSCALE:JULIAN"), "Gregorian"),
        (lambda text: text.encode("utf-16"), "UTF-8"),
        (lambda text: "", "not an iCalendar file"),
    ],
)
def test_corrupt_file_is_rejected_and_previous_import_is_kept(
    calendar_importer, ics_builder, booking_times, corrupt_text, expected_message
):
    calendar_importer(ics_builder(NINE_AM_EVENT))
    result = calendar_importer(corrupt_text(ics_builder(MOVED_OCCURRENCE)))
    assert (result.exit_code, expected_message in result.stderr) == (1, True), result
    assert booking_times() == ["11 Mar 09:00-10:00"]


def test_folded_titles_are_decoded_and_private_titles_are_masked(
    harness, calendar_importer, ics_builder, database_backend
):
    text = ics_builder(
        f"{NINE_AM_EVENT}|SUMMARY:周会\\, A", f"{MOVED_OCCURRENCE}|SUMMARY:Doctor|CLASS:PRIVATE"
    ).encode()
    fold_index = text.index("周".encode()) + 1
    calendar_importer(b"\xef\xbb\xbf" + text[:fold_index] + b"\r\n " + text[fold_index:])
    assert (
        calendar_importer(text, "--person", "Ana").exit_code
        == calendar_importer(text, "--person", "ana").exit_code
        == 0
    )
    for name, expected_titles in {"A101": ["周会, A", "Private"], "Ana": ["", "Private"]}.items():
        assert [
            booking["title"]
            for booking in harness.expect_result("list_bookings", room=name)["bookings"]
        ] == expected_titles


def test_import_requires_exactly_one_valid_room_or_person(calendar_importer, ics_builder):
    assert (
        "Did you mean A101?"
        in calendar_importer(ics_builder(NINE_AM_EVENT), "--room", "A11").stderr
    )
    assert (
        calendar_importer(ics_builder(NINE_AM_EVENT), "--yes").exit_code
        == calendar_importer(ics_builder(NINE_AM_EVENT), "--room=A101", "--person=Ana").exit_code
        == 2
    )


def test_export_round_trips_times_and_titles(harness, calendar_importer, booking_times, workspace):
    title = "Q1; plan, 预算\\n END:VEVENT"
    harness.expect_result(
        "book_room", when="tomorrow 2pm", room="B202", title=title, repeat="weekly, 2 times"
    )
    harness.expect_result("book_room", when="tomorrow 4pm", room="C303")
    ics_text = run_cli("rooms", "export", "--room", "B202").stdout
    calendar_importer(ics_text)
    assert (
        booking_times(room="A101")
        == booking_times(room="B202")
        == ["11 Mar 14:00-15:00", "18 Mar 14:00-15:00"]
    )
    assert harness.expect_result("list_bookings", room="A101")["bookings"][0]["title"].startswith(
        "Q1; plan, 预算"
    )
    assert run_cli("rooms", "export", "--when", "tomorrow", "--json").json["count"] == 2
    (workspace / "mine.ics").write_text("existing content")
    assert "exists" in run_cli("rooms", "export", "mine.ics").stderr
    assert "Wrote 3 bookings" in run_cli("rooms", "export", "mine.ics", "--yes").stderr
    assert run_cli("rooms", "export", "mine.ics").exit_code == 0


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        (r"C:\new\Notes", r"C:\new\Notes"),
        (r"a\;b\\, 100%2C", r"a\;b\\, 100%2C"),
        ("\x1b[2J\x9bred", r"\x1b[2J\x9bred"),
    ],
)
def test_exported_title_stays_text(harness, workspace, calendar_importer, title, expected):
    arguments = ("when=tomorrow 2pm", "room=B202", f"title={title}", "--yes")
    assert expected in run_cli("call", "book_room", *arguments).stdout
    assert expected in run_cli("call", "list_bookings").stdout
    harness.expect_result("write_invitation", id="BK-1001")
    for text in (run_cli("rooms", "export").stdout, (workspace / "BK-1001.ics").read_text()):
        assert icalendar.Calendar.from_ical(text).events[0]["SUMMARY"] == expected
    calendar_importer(text)
    assert harness.expect_result("list_bookings", room="A101")["bookings"][0]["title"] == expected


def test_export_format_follows_the_suffix(harness, workspace):
    harness.expect_result("book_room", when="tomorrow 2pm", room="B202", title='=1+1, "x"')
    assert run_cli("rooms", "export", "out.CSV").exit_code == 0
    header, row = csv.reader((workspace / "out.CSV").read_text().splitlines())
    assert header == ["id", "room", "start", "end", "title", "owner"]
    times = ["2027-03-11T14:00:00+00:00", "2027-03-11T15:00:00+00:00"]
    assert row[:5] == ["BK-1001", "B202", *times, '\'=1+1, "x"']
    assert "must end in .ics or .csv" in run_cli("rooms", "export", "out.xlsx").stderr
    assert not (workspace / "out.xlsx").exists()


def test_export_keeps_an_edited_file_and_survives_a_failed_write(harness, workspace):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    harness.expect_result("book_room", when="tomorrow 2pm", repeat="daily, 366 times")
    run_cli("rooms", "export", "out.ics", "--when=tomorrow")
    edited_content = (workspace / "out.ics").read_bytes().replace(b"Booked", b"Edited")
    (workspace / "out.ics").write_bytes(edited_content)
    assert "exists" in run_cli("rooms", "export", "out.ics").stderr
    result = run_cli_subprocess("rooms", "export", "out.ics", "--yes", preexec_fn=limit_file_size)
    assert "too large" in result.stderr
    assert (workspace / "out.ics").read_bytes() == edited_content


def test_export_with_daily_window_excludes_other_hours(harness):
    for when in ("Monday 10am", "Monday 3pm", "Tuesday 10am"):
        harness.expect_result("book_room", when=when)
    result = run_cli("rooms", "export", "--when", "next week in the morning", "--json")
    assert result.json["count"] == 2


@pytest.mark.parametrize("is_precomputed", [True, False])
def test_corpus_calendars_match_expected_busy_intervals(
    harness, calendar_importer, monkeypatch, is_precomputed
):
    corpus_directory = get_corpus_directory("calendars")
    expected_cases = json.loads((corpus_directory / "expected.json").read_text())
    assert len(expected_cases) == len(list(corpus_directory.glob("*.ics")))
    for name, case in expected_cases.items():
        harness.write_config(f'[rooms]\ntimezone = "{case["timezone"]}"')
        if is_precomputed:
            monkeypatch.setenv("AGENTKIT_NOW", case["window"][0])
        assert calendar_importer((corpus_directory / name).read_bytes()).exit_code == 0
        listing = harness.expect_result("list_bookings", when="/".join(case["window"]), room="A101")
        actual_intervals = [(booking["start"], booking["end"]) for booking in listing["bookings"]]
        expected_intervals = [
            tuple(datetime.fromisoformat(bound).isoformat() for bound in interval)
            for interval in case["busy"]
        ]
        assert (sorted(actual_intervals), listing["unknown"]) == (sorted(expected_intervals), []), (
            name
        )

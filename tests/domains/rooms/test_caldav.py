from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from agentkit import AgentkitError, Context
from agentkit.settings import Settings

from support import find_free_port
from support.radicale import PASSWORD, USERNAME, RadicaleServer

LUNCH_EVENT = "DTSTART:20270311T120000Z|DTEND:20270311T130000Z|SUMMARY:Lunch talk"


@pytest.fixture(scope="module")
def radicale(tmp_path_factory):
    server = RadicaleServer(tmp_path_factory.mktemp("radicale"))
    yield server
    server.stop()


def build_caldav_toml(url, owner_line='room = "A101"'):
    return f'[[rooms.caldav]]\n{owner_line}\nurl = "{url}"\nusername = "{USERNAME}"\n'


@pytest.fixture
def calendar_url(harness, radicale, monkeypatch):
    """Create a CalDAV calendar, configure it for room A101 and return its URL."""
    monkeypatch.setenv("AGENTKIT_CALDAV_PASSWORD", PASSWORD)
    url = radicale.create_calendar()
    harness.write_config(build_caldav_toml(url))
    return url


def test_external_caldav_events_count_as_busy(
    harness, radicale, calendar_url, ics_builder, booking_times
):
    radicale.put_event(calendar_url, "lunch", ics_builder(f"{LUNCH_EVENT}|RRULE:FREQ=WEEKLY"))
    assert booking_times("next week") == ["18 Mar 12:00-13:00"]
    assert "(Lunch talk)" in harness.expect_error("book_room", when="18 March 12:30", room="A101")
    best_room = harness.expect_result("find_rooms", when="tomorrow 12-3pm for 1 hour", people=8)[
        "rooms"
    ][0]
    assert (best_room["room"], best_room["start"][11:16]) == ("A101", "13:00")


def test_changes_and_undos_sync_to_server(harness, radicale, calendar_url, database_backend):
    def get_server_start_times():
        return [value[4:13] for value in radicale.get_property_values(calendar_url, "DTSTART")]

    assert not harness.preview_change("book_room", when="tomorrow 2pm", room="A101").atomic
    harness.expect_result(
        "book_room", when="tomorrow 2pm", room="A101", repeat="daily, 2 times", title="Plan"
    )
    bookings = harness.expect_result("list_bookings")["bookings"]
    assert [(booking["id"], booking["title"]) for booking in bookings] == [
        ("BK-1001.1", "Plan"),
        ("BK-1001.2", "Plan"),
    ]
    history = [get_server_start_times()]
    for tool, args, expected in [
        ("move_booking", {"id": "BK-1001", "when": "2:30pm"}, ["0311T1430", "0312T1430"]),
        ("move_booking", {"id": "BK-1001.1", "room": "B202"}, ["0312T1430"]),
        ("cancel_booking", {"id": "BK-1001"}, []),
    ]:
        harness.expect_result(tool, **args)
        history.append(get_server_start_times())
        assert history[-1] == expected
    for previous_start_times in [*reversed(history[:-1]), []]:
        assert harness.undo_changes()[0].undone
        assert get_server_start_times() == previous_start_times


def test_booking_deleted_on_server_frees_room(harness, radicale, calendar_url, booking_times):
    harness.expect_result("book_room", when="tomorrow 2pm", room="A101")
    radicale.delete_event(calendar_url, *radicale.get_property_values(calendar_url, "UID"))
    assert booking_times() == []
    assert (
        harness.expect_result("book_room", when="tomorrow 2:30pm", room="A101")["id"] == "BK-1002"
    )


def test_person_calendar_is_read_only(harness, radicale, calendar_url, ics_builder):
    radicale.put_event(calendar_url, "lunch", ics_builder(LUNCH_EVENT))
    harness.write_config(build_caldav_toml(calendar_url, 'person = "Director Li"'))
    error_message = harness.expect_error(
        "book_room", when="tomorrow noon", attendees=["director li"]
    )
    assert error_message.startswith("Director Li is busy on Thu 11 Mar 12:00-13:00.")
    harness.expect_result("book_room", when="tomorrow 2pm", attendees=["Director Li"])
    assert len(radicale.get_property_values(calendar_url, "UID")) == 1
    harness.write_config("")
    assert "is unknown" in harness.expect_error(
        "book_room", when="Friday noon", attendees=["Director Li"]
    )


@pytest.mark.parametrize(
    ("timeout_methods", "expected_status"), [({"PUT"}, "error"), ({"PUT", "DELETE"}, "unknown")]
)
def test_write_that_times_out_is_rolled_back(
    harness, radicale, calendar_url, monkeypatch, timeout_methods, expected_status
):
    from caldav.davclient import DAVClient

    original_request = DAVClient.request

    def send_then_time_out(client, url, method, *args):
        response = original_request(client, url, method, *args)
        if method in timeout_methods:
            raise TimeoutError
        return response

    monkeypatch.setattr(DAVClient, "request", send_then_time_out)
    assert (
        harness.call_tool("book_room", when="tomorrow 2pm", room="A101").status == expected_status
    )
    assert (
        radicale.get_property_values(calendar_url, "UID")
        == harness.expect_result("list_bookings")["bookings"]
        == []
    )


@pytest.mark.parametrize(
    "expected_message", ["is unreachable", "returned HTTP 404", "refused access"]
)
def test_server_error_makes_availability_unknown(
    harness, calendar_url, monkeypatch, expected_message
):
    harness.expect_result("book_room", when="tomorrow 9am", room="A101")
    if expected_message == "refused access":
        monkeypatch.setenv("AGENTKIT_CALDAV_PASSWORD", "wrong-password")
    else:
        unreachable_url = f"http://127.0.0.1:{find_free_port()}/a101"
        harness.write_config(
            build_caldav_toml(
                f"{calendar_url}-gone" if "404" in expected_message else unreachable_url
            )
        )
    error_message = harness.expect_error("book_room", when="tomorrow 2pm", room="A101")
    assert (
        error_message.startswith("It is unknown whether A101 is free")
        and expected_message in error_message
    )
    assert "A101" not in [
        room["room"] for room in harness.expect_result("find_rooms", when="tomorrow")["rooms"]
    ]
    assert expected_message in harness.expect_error("cancel_booking", id="BK-1001")
    listing = harness.expect_result("list_bookings")
    assert (listing["unknown"], listing["bookings"][0]["id"]) == (["A101"], "BK-1001")


@pytest.mark.parametrize(
    ("toml", "expected_message"),
    [
        (build_caldav_toml("http://127.0.0.1/x", 'room = "A110"'), "Did you mean A101?"),
        (build_caldav_toml("http://127.0.0.1/x", ""), "set exactly one of room and person"),
        (build_caldav_toml("http://me:pw@127.0.0.1/x"), "url must not contain credentials"),
    ],
)
def test_invalid_caldav_config_is_an_error(harness, toml, expected_message):
    harness.write_config(toml)
    assert expected_message in harness.expect_error("find_rooms", when="tomorrow")


def test_exactly_one_concurrent_booking_succeeds_across_databases(
    harness, radicale, calendar_url, tmp_path
):
    urls = [f"sqlite:///{tmp_path}/{index}.db" for index in range(4)]
    contexts = [Context.open(Settings.load(database_url=url)) for url in urls]
    barrier = Barrier(len(contexts))

    def book_concurrently(ctx, when):
        barrier.wait()
        try:
            with ctx.activate():
                return harness.tools["book_room"].invoke({"when": when, "room": "A101"})
        except AgentkitError as error:
            assert "A101 is taken" in str(error)

    with ThreadPoolExecutor(len(contexts)) as pool:
        for day in range(1, 4):
            time_phrases = [f"{day} April 14:{index}0" for index in range(len(contexts))]
            assert sum(map(bool, pool.map(book_concurrently, contexts, time_phrases))) == 1
            assert len(radicale.get_property_values(calendar_url, "UID")) == day
    for ctx in contexts:
        ctx.db.close()

import pytest

from support.cli import run_cli
from support.model_server import make_tool_call
from support.workspace_files import write_file

SCRIPTS = """
    defaults: {tags: [all-day]}
    ---
    name: books
    tags: [rooms]
    turns:
      - user: Book a room for 12 tomorrow 2-3pm
        approve: true
        expect:
          book_room: {room: B202}
    ---
    name: holds back
    tags: [rooms, negation]
    setup:
      - book_room: {when: tomorrow 2pm}
    turns:
      - user: Don't cancel BK-1001
        expect: {changes: []}
    ---
    name: weather
    turns:
      - user: Rain in Oslo?
        returns: {check_weather: {summary: Take an umbrella., umbrella: true}}
        expect:
          calls: [{tool: check_weather, args: {city: Oslo}}]
          answer: UMBRELLA
"""
BOOK_ROOM_CALL = make_tool_call("book_room", when="tomorrow 2-3pm", people=12)


@pytest.fixture
def run_eval(endpoint):
    def write_and_evaluate(*cli_args, scripts=SCRIPTS):
        write_file("a.chat.yaml", scripts)
        return run_cli("eval", "a.chat.yaml", *cli_args)

    return write_and_evaluate


def test_eval_reports_success_calls_tokens_and_time_by_tag(run_eval, endpoint):
    endpoint.queue_responses(
        BOOK_ROOM_CALL, "Booked.", make_tool_call("cancel_booking", id="BK-1001"), "Not done."
    )
    endpoint.queue_responses(make_tool_call("check_weather", city="Oslo"), "Take an umbrella.")
    cli_result = run_eval("--json", "--model", "other")
    report = cli_result.json
    assert cli_result.exit_code == 1
    assert [report_entry["passed"] for report_entry in report["scripts"]] == [True, False, True]
    assert (report["model"], report["model_calls"], report["input_tokens"]) == ("other", 6, 600)
    tags = {
        tag: (report_entry["passed"], report_entry["total"])
        for tag, report_entry in report["tags"].items()
    }
    assert tags == {"all-day": (2, 3), "negation": (0, 1), "rooms": (1, 2)}
    assert report["scripts"][0]["turns"][0]["seconds"] > 0
    assert "Take an umbrella." in endpoint.get_tool_results()[0]


def test_failure_report_lists_actual_calls(run_eval, endpoint):
    endpoint.queue_responses(make_tool_call("cancel_booking", id="BK-1001"), "Not done.")
    stdout = run_eval("--tag", "negation").stdout
    assert 'called: cancel_booking {"id": "BK-1001"} (denied)' in stdout
    assert "a.chat.yaml:17: Proposed cancel_booking, but expected no change." in stdout
    assert "0/1 (0%)" in stdout


def test_unexpected_change_fails_script(run_eval, endpoint):
    endpoint.queue_responses(
        [BOOK_ROOM_CALL, make_tool_call("restart_service", service="web")], "Done.", "No."
    )
    assert "An unexpected change was proposed: Restart" in run_eval("--tag", "rooms").stdout


def test_eval_connects_model_once_and_isolates_user_data(run_eval, endpoint, harness, monkeypatch):
    monkeypatch.delenv("AGENTKIT_MODEL")

    def clear_model_list_and_book(_):
        endpoint.get_routes.clear()
        return BOOK_ROOM_CALL

    endpoint.queue_responses(clear_model_list_and_book, "Booked.", "I won't.")
    assert run_eval("--tag", "rooms").exit_code == 0
    assert harness.expect_result("list_bookings")["bookings"] == []
    assert harness.ctx.journal.list_conversations(5) == []


def test_wrong_existing_id_is_not_aliased(run_eval, endpoint):
    scripts = """
        setup:
          - book_room: {when: tomorrow 2pm, title: review}
          - book_room: {when: tomorrow 4pm, title: retro}
        turns:
          - user: Cancel the review
            approve: true
            expect: {cancel_booking: {id: BK-1001}}
    """
    endpoint.queue_responses(make_tool_call("cancel_booking", id="BK-1002"), "Done.")
    assert "+  id: BK-1002" in run_eval(scripts=scripts).stdout


def test_unknown_tag_suggests_closest_match(run_eval):
    assert "Did you mean rooms?" in run_eval("--tag", "room").stderr

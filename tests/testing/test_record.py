import getpass
import gzip
import os
from pathlib import Path

import pytest
import yaml

from support.cli import run_cli
from support.model_server import StreamResponse, make_raw_tool_call, make_tool_call
from support.workspace_files import replace_in_file, write_file

SCRIPT_PATH = "tests/a.chat.yaml"


@pytest.fixture
def run_turn(endpoint):
    def send_message(*steps, text="Go", cli_args=("--yes",), **options):
        endpoint.queue_responses(*steps)
        run_cli("trust", "--yes")
        return run_cli("ask", text, "--conversation", "talk", *cli_args, **options)

    return send_message


def record_and_replay(*cli_args):
    """Record the conversation and assert that its replay passes. Return stdout and the script."""
    cli_result = run_cli("record", "talk", SCRIPT_PATH, *cli_args)
    assert cli_result.exit_code == 0, (
        cli_result.stdout + cli_result.stderr + Path(SCRIPT_PATH).read_text()
    )
    assert run_cli("replay", SCRIPT_PATH).exit_code == 0
    return cli_result.stdout, yaml.safe_load(Path(SCRIPT_PATH).read_text())


def test_recording_preserves_turn_order_time_and_timezone(run_turn, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TIMEZONE", "Europe/Paris")
    run_turn(
        make_tool_call("book_room", when="tomorrow 2-3pm", people=12), "Booked.", text="Room for 12"
    )
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-10T09:05")
    run_turn("You are welcome.", text="Thanks")
    monkeypatch.delenv("AGENTKIT_NOW")
    monkeypatch.delenv("AGENTKIT_TIMEZONE")
    _, script = record_and_replay()
    assert (
        Path(SCRIPT_PATH)
        .read_text()
        .startswith(
            "version: 1\nnow: 2027-03-10T09:00\ntimezone: Europe/Paris\nturns:\n"
            "  - user: Room for 12\n    model:\n"
            "      - book_room: {when: tomorrow 2-3pm, people: 12}\n"
            "      - say: Booked.\n    approve: true\n    expect:\n      book_room:\n"
        )
    )
    assert script["turns"][1]["now"] == "2027-03-10T09:05"


def test_tool_regression_fails_replay_without_side_effects(run_turn, email_marker_path):
    run_turn(
        StreamResponse(
            "First this.", [make_tool_call("add", a=1, b=2), make_tool_call("send_email", to="ana")]
        ),
        "Done.",
    )
    email_marker_path.unlink()
    stdout, _ = record_and_replay()
    assert "unless you list them under `live:`: send_email." in stdout
    assert "Not checked" not in stdout
    replace_in_file("tools/office.py", "a + b", "a - b")
    assert "+  sum: -1" in run_cli("replay", SCRIPT_PATH).stdout
    replace_in_file("tools/office.py", "a - b", "a + b")
    replace_in_file("tools/office.py", "@tool\n", '@tool(effect="read")\n')
    assert "but expected send_email" in run_cli("replay", SCRIPT_PATH).stdout
    assert not email_marker_path.exists()


def test_only_accessed_files_are_embedded_with_original_content(run_turn):
    write_file("notes.txt", "draft one\n")
    write_file("old.txt", "moved\n")
    write_file("diary.txt", "my private thoughts\n")
    Path("wide.txt").write_text("wide", encoding="utf-16")
    run_turn(
        [
            make_tool_call("list_files"),
            make_tool_call("read_file", path="notes.txt"),
            make_tool_call("read_file", path="wide.txt"),
        ],
        make_tool_call("edit_file", path="notes.txt", old="one", new="two"),
        make_tool_call("move_file", path="old.txt", to="new.txt"),
        make_tool_call("delete_file", path="new.txt"),
        make_tool_call("write_file", path="made.txt", text="x"),
        "Done.",
    )
    stdout, script = record_and_replay()
    assert "Embedded files: notes.txt, old.txt, wide.txt." in stdout
    assert "Played" not in stdout and "Not checked" not in stdout
    assert script["files"]["notes.txt"]["text"] == "draft one\n"
    assert script["files"]["old.txt"]["text"] == "moved\n"
    assert "private" not in str(script)


def test_paths_that_a_search_skipped_are_not_recorded(run_turn):
    write_file(".gitignore", "local.json\n")
    write_file("local.json", "my private settings\n")
    write_file("notes.txt", "draft\n")
    run_turn(make_tool_call("search_files", pattern="draft"), "Done.")
    stdout, script = record_and_replay()
    assert "Embedded files: notes.txt." in stdout
    assert "local.json" not in str(script)


def test_recording_omits_secrets_user_name_and_absolute_paths(run_turn, workspace, monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "hunter2-hunter2")
    write_file("a.txt", f"token=hunter2-hunter2 in {workspace}/a.txt and {Path.home()}/b\n")
    write_file(".env", "OTHER=quiet-value\n")
    run_turn(
        [
            make_tool_call("read_file", path=f"{workspace}/a.txt"),
            make_tool_call("read_file", path=".env"),
        ],
        [make_tool_call("book_room", when="tomorrow 2pm"), make_tool_call("list_bookings")],
        f"It is in {workspace}.",
        text="My key is sk-test-1234567890",
    )
    record_and_replay()
    text = Path(SCRIPT_PATH).read_text()
    forbidden_strings = ["hunter2", "sk-test", "quiet-value", str(workspace), f"{Path.home()}/"]
    assert [
        substring
        for substring in (*forbidden_strings, f"owner: {getpass.getuser()}")
        if substring in text
    ] == []


def test_setup_contains_only_required_prior_state(run_turn, harness, monkeypatch):
    write_file("rooms.csv", "room,capacity,features\nLoft,30,video;whiteboard\nDen,4,\n")
    run_cli("rooms", "import", "rooms.csv")
    harness.expect_result("book_room", when="today 10am", title="over by then")
    harness.expect_result("book_room", when="Friday 10am", title="my interview")
    harness.expect_result("scale_service", service="web", replicas=7)
    booking_id = harness.expect_result(
        "book_room", when="Thursday 2pm", room="Loft", title="review"
    )["id"]
    monkeypatch.setenv("AGENTKIT_NOW", "2027-03-11T09:00")
    run_turn(
        make_tool_call("move_booking", id=booking_id, when="today 4pm"),
        make_tool_call("scale_service", service="web", by=1),
        "Ok.",
    )
    stdout, script = record_and_replay()
    assert [next(iter(step)) for step in script["setup"]] == [
        "import",
        "scale_service",
        "book_room",
    ]
    assert "interview" not in str(script)
    assert "Played" not in stdout and "Not checked" not in stdout


def test_scaling_recording_omits_room_state(run_turn, harness):
    write_file("rooms.csv", "room,capacity\nLoft,8\n")
    run_cli("rooms", "import", "rooms.csv")
    harness.expect_result("book_room", when="Friday 10am", room="Loft")
    for service in ("web", "api"):
        harness.expect_result("scale_service", service=service, replicas=7)
    run_turn(make_tool_call("get_metrics", service="web"), "Fine.")
    assert record_and_replay()[1]["setup"] == [{"scale_service": {"service": "web", "replicas": 7}}]


def test_recording_includes_imported_calendar_and_room_settings(run_turn, harness):
    harness.write_config("[rooms]\nday_ends = 22:00:00\n")
    event = "UID:1\nDTSTART:20270311T200000Z\nDTEND:20270311T210000Z\nSUMMARY:Party"
    write_file(
        "a.ics", f"BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n"
    )
    run_cli("rooms", "import", "a.ics", "--room", "B202")
    run_turn(make_tool_call("find_rooms", when="tomorrow 8-9pm"), "Two rooms.")
    stdout, script = record_and_replay()
    assert script["setup"][0]["import"]["room"] == "B202"
    assert "Played" not in stdout and "Not checked" not in stdout


def test_denials_errors_undo_and_attachments_replay(run_turn):
    run_turn(make_tool_call("restart_service", service="web"), cli_args=())
    run_turn(
        make_raw_tool_call("list_files", "{oops"),
        make_tool_call("read_file", path="gone"),
        make_tool_call("nothing"),
        "Sorry.",
    )
    run_turn(
        make_tool_call("book_room", when="tomorrow 2pm", room="A101"), "Booked.", stdin="piped text"
    )
    run_cli("undo", "--yes")
    run_turn(make_tool_call("list_bookings"), "None.")
    stdout, script = record_and_replay()
    denied_turn, _, booking_turn, listing_turn = script["turns"]
    assert denied_turn["approve"] is False
    assert list(booking_turn["attachments"].values()) == ["piped text"]
    assert listing_turn["setup"] == [{"undo": {}}]
    assert "Not checked" not in stdout


def test_undo_changes_replays_without_a_setup_step(run_turn):
    run_turn(make_tool_call("write_file", path="a.txt", text="a"), "Written.")
    run_turn(make_tool_call("book_room", when="tomorrow 2pm"), "Booked.")
    run_turn(make_tool_call("undo_changes"), "Undone.")
    run_turn(make_tool_call("read_file", path="a.txt"), make_tool_call("list_bookings"), "Read.")
    run_turn(make_tool_call("undo_changes"), "Undone.")
    _, script = record_and_replay()
    assert not any("setup" in turn for turn in script["turns"])
    assert [script["turns"][index]["model"][0] for index in (2, 4)] == [{"undo_changes": {}}] * 2


def test_summary_reply_is_nested_under_tool_call(run_turn):
    write_file("a.txt", "A long story.\n")
    run_turn(make_tool_call("summarize_text", path="a.txt"), "Short.", "It is short.")
    _, script = record_and_replay()
    assert script["turns"][0]["model"][0]["model"] == [{"say": "Short."}]
    assert script["turns"][0]["expect"]["summarize_text"]["summary"] == "Short."


def test_subagent_steps_are_nested_under_tasks(run_turn, endpoint):
    def generate_reply(request):
        last_message = request["messages"][-1]
        if last_message["role"] == "tool":
            return "Reported."
        is_booking_task = last_message["content"].startswith("book")
        return (
            make_tool_call("book_room", when="Friday 2pm")
            if is_booking_task
            else make_tool_call("get_metrics", service="api")
        )

    endpoint.default_response = generate_reply
    tasks = [{"agent": "rooms", "task": "book a room"}, {"agent": "ops", "task": "check api"}]
    run_turn(make_tool_call("delegate", tasks=tasks))
    stdout, script = record_and_replay()
    assert script["turns"][0]["model"][0]["tasks"] == {
        "book a room": [{"book_room": {"when": "Friday 2pm"}}, {"say": "Reported."}],
        "check api": [{"get_metrics": {"service": "api"}}, {"say": "Reported."}],
    }
    assert "Played" not in stdout and "Not checked" not in stdout
    replace_in_file(SCRIPT_PATH, "check api:", "check web:")
    assert "for 'check api'" in run_cli("replay", SCRIPT_PATH).stdout


def test_recording_includes_only_required_memories(run_turn, harness):
    harness.expect_result("remember", fact="my locker code is 4711")
    harness.expect_result("remember", fact="my manager is Helen")
    run_turn(
        make_tool_call("recall", query="manager"), make_tool_call("forget", id="M2"), "Forgotten."
    )
    stdout, script = record_and_replay()
    assert "4711" not in str(script)
    assert "Played" not in stdout and "id" not in stdout.partition("Not checked")[2]


def test_nondeterministic_values_are_masked_and_tool_data_file_is_embedded(run_turn):
    write_file("stock.csv", "bolts\n")
    write_file(
        "tools/stock.py",
        '''
        import time
        from pathlib import Path
        from agentkit import tool

        @tool(effect="read")
        def stock() -> dict:
            """Stock."""
            note = f"Counted at {time.time_ns()} sharp"
            return {"items": Path("stock.csv").read_text().split(), "note": note}
        ''',
    )
    run_turn(make_tool_call("stock"), "Bolts.")
    stdout, script = record_and_replay()
    assert "other values: stock.note." in stdout
    assert script["turns"][0]["expect"]["stock"] == {
        "items": ["bolts"],
        "note": "Counted at <any> sharp",
    }


@pytest.mark.parametrize("import_time_code", ["", "os.environ['CRM_KEY']"])
def test_read_tool_requiring_env_secret_is_stubbed(run_turn, import_time_code):
    write_file(".env", "CRM_KEY=abc\n")
    write_file(
        "tools/crm.py",
        f'''
        import os
        from agentkit import tool
        {import_time_code}

        @tool(effect="read")
        def customers() -> int:
            """Count them."""
            return len(os.environ["CRM_KEY"])
        ''',
    )
    run_turn(make_tool_call("customers"), "Three.")
    assert "Played from the recording: customers." in run_cli("record", "talk", SCRIPT_PATH).stdout
    del os.environ["CRM_KEY"]
    assert run_cli("replay", SCRIPT_PATH).exit_code == 0


def test_tool_added_during_repl_session_is_recorded_and_verified(endpoint):
    def write_tool_module(_):
        module_source = "from agentkit import tool\n@tool(effect='read')\ndef double(n: int):\n"
        write_file("tools/double.py", f"{module_source}    'Double.'\n    return n * 2")
        return "Hello."

    run_cli("trust", "--yes")
    endpoint.queue_responses(write_tool_module, make_tool_call("double", n=4), "Eight.")
    repl_input = (
        f"/record {SCRIPT_PATH}\nHi\nDouble 4\n/record {SCRIPT_PATH}\n/record {SCRIPT_PATH}\n"
    )
    cli_result = run_cli(stdin=repl_input)
    assert "Its replay passes." in cli_result.stdout
    assert "/record requires FILE" in cli_result.stderr and "exists" in cli_result.stderr
    replace_in_file("tools/double.py", "n * 2", "n * 3")
    assert "-double: 8\n  +double: 12" in run_cli("replay", SCRIPT_PATH).stdout


def test_long_result_is_truncated_and_still_verified(run_turn, email_marker_path):
    replace_in_file("tools/office.py", "a + b", "[list(range(a * 600)), 'x' * 60_000 + str(b)]")
    run_turn(make_tool_call("add", a=1, b=2), "Long.")
    stdout, script = record_and_replay()
    numbers, text = script["turns"][0]["expect"]["add"]["sum"]
    assert (numbers[-2:], "<any>" in text, "Not checked" in stdout) == ([499, "..."], True, False)
    replace_in_file("tools/office.py", "str(b)", "str(a)")
    assert run_cli("replay", SCRIPT_PATH).exit_code == 1


def test_read_of_oversized_file_is_stubbed(run_turn):
    write_file("big.log", "line\n" * 100_000)
    run_turn(make_tool_call("read_file", path="big.log", lines=2), "Two lines.")
    stdout, script = record_and_replay()
    assert "Played from the recording: read_file." in stdout
    assert "files" not in script


def test_tool_outside_project_is_stubbed(run_turn, email_marker_path):
    Path("tools").rename(Path(os.environ["AGENTKIT_HOME"]).parent / "mine")
    run_turn(make_tool_call("add", a=1, b=2), "Three.", cli_args=("--tools", "../mine"))
    _, script = record_and_replay("--tools", "../mine")
    assert script["stubs"]["add"]["effect"] == "read"


def test_overwriting_script_requires_confirmation(run_turn):
    run_turn("Hello.")
    write_file(SCRIPT_PATH, "mine")
    assert "exists" in run_cli("record", "talk", SCRIPT_PATH).stderr
    assert run_cli("record", "talk", SCRIPT_PATH, "--yes", "--json").json["turns"] == 1
    assert "pytest collects it only if" in run_cli("record", "talk", "a.yaml").stdout
    assert "no conversation named" in run_cli("record", "other", "b.chat.yaml").stderr


def test_recording_requires_original_workspace(run_turn, monkeypatch, tmp_path):
    run_turn("Hello.")
    monkeypatch.chdir(tmp_path)
    assert "Record it from that directory" in run_cli("record", "talk", SCRIPT_PATH).stderr


def test_compressed_file_with_a_secret_is_not_embedded(run_turn):
    Path("clean.log.gz").write_bytes(gzip.compress(b"started\n" * 50))
    log_text = f"key {os.environ['OPENAI_API_KEY']}\n" * 50
    Path("leaky.log.gz").write_bytes(gzip.compress(log_text.encode()))
    names = ("clean.log.gz", "leaky.log.gz")
    run_turn([make_tool_call("read_file", path=name) for name in names], "Done.")
    _, script = record_and_replay()
    assert list(script["files"]) == ["clean.log.gz"]

from pathlib import Path

import pytest

from support.cli import run_cli
from support.workspace_files import replace_in_file, write_file

BOOKING_SCRIPT = """
    version: 1
    now: 2027-03-10T09:00
    timezone: UTC
    turns:
      - user: Book a room for 12 tomorrow 2-3pm
        model:
          - book_room: {when: tomorrow 2-3pm, people: 12}
          - say: B202 is yours tomorrow, 14:00-15:00.
        approve: true
        expect:
          book_room:
            start: "2027-03-11T14:00:00+00:00"
            room: B202
"""
EMAIL_SCRIPT = """
    turns:
      - user: Mail Ana
        model:
          - send_email: {to: ana}
            returns: {sent: yesterday}
        approve: true
        expect: {answer: yesterday}
"""


def test_replay_runs_real_tools_without_modifying_user_data(run_replay, harness, monkeypatch):
    harness.expect_result("book_room", when="tomorrow 2-3pm", room="B202")
    monkeypatch.setenv("AGENTKIT_DATABASE_URL", f"sqlite:///{harness.base_context.db.name}")
    assert run_replay(BOOKING_SCRIPT).exit_code == run_replay(BOOKING_SCRIPT).exit_code == 0
    assert len(harness.expect_result("list_bookings")["bookings"]) == 1


def test_result_mismatch_reports_diff_and_line_number(run_replay):
    cli_result = run_replay(BOOKING_SCRIPT.replace("room: B202", "room: A101"))
    assert cli_result.exit_code == 1
    assert "a.chat.yaml:13: book_room gave another result." in cli_result.stdout
    assert "-  room: A101\n  +  room: B202" in cli_result.stdout


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_output"),
    [
        ("15:00.", "15:00.\n          - say: More.", ":9: Unused model step"),
        ("approve: true", "approve: false", ":11: book_room ended as `denied`, not `ok`"),
        ("approve: true", "approve: [true, true]", ":9: `approve` has 2 values for 1 changes"),
        ("people: 12", "people: 500", ":11: book_room ended as `error`"),
        ("- book_room", "- book_rom", ":7: There is no tool named 'book_rom'"),
        ("expect:", "expect:\n          answer: A101", ":11: The answer does not contain 'A101'"),
        ("expect:", "expect:\n          changes: []", ":11: Proposed book_room, but expected no"),
        ("expect:", "expect:\n          status: limit", ":11: The turn ended as `done`"),
        ("expect:", "expect:\n          list_files: {}", ":11: list_files was not called"),
        ("expect:", "expect:\n          files: {a.txt: x}", ":11: a.txt differs"),
        ("turns:", "setup: [cancel_booking: {id: BK-1}]\n    turns:", ":4: The setup failed"),
        ("turns:", "setup: [undo: {}]\n    turns:", ":4: The setup failed. There is nothing"),
    ],
)
def test_mismatch_reports_line_number(run_replay, old_text, new_text, expected_output):
    cli_result = run_replay(BOOKING_SCRIPT.replace(old_text, new_text))
    assert (cli_result.exit_code, f"a.chat.yaml{expected_output}" in cli_result.stdout) == (
        1,
        True,
    ), cli_result.stdout


@pytest.mark.parametrize(
    ("expectation", "expected_output"),
    [
        ("args: {by: 2, service: web}, preview: from 3 to 5", "1 passed"),
        ("args: {replicas: 5}, result: {replicas: 5}", "1 passed"),
        ("args: {by: 3}", "received unexpected arguments"),
        ("preview: to 6", "preview does not contain 'to 6'"),
    ],
)
def test_expected_arguments_match_requested_or_resolved_values(
    run_replay, expectation, expected_output
):
    script = f"""
        turns:
          - user: Add two
            model: [scale_service: {{service: web, by: 2}}]
            approve: yes
            expect: {{calls: [{{tool: scale_service, {expectation}}}]}}
    """
    assert expected_output in run_replay(script).stdout


def test_call_without_expectation_must_succeed(run_replay):
    stdout = run_replay("turns: [{user: Go, model: [restart_service: {service: web}]}]").stdout
    assert "restart_service ended as `denied`" in stdout
    assert "`approve: true`" in stdout


def test_script_ids_are_aliased_to_runtime_ids(run_replay):
    script = """
        setup:
          - book_room: {when: tomorrow 9am}
            returns: {id: BK-1002}
        turns:
          - user: Book another, and cancel both it and BK-1002
            model:
              - book_room: {when: tomorrow 4pm}
              - cancel_booking: {id: BK-1001}
              - cancel_booking: {id: BK-1002}
            approve: [true, true, false]
            expect:
              calls:
                - {tool: book_room, result: {id: BK-1001}}
                - {tool: cancel_booking, result: {id: BK-1001, start: 2027-03-11T16:00}}
                - {tool: cancel_booking, status: denied, preview: [BK-1002, "09:00"]}
    """
    assert run_replay(script).exit_code == 0


def test_custom_change_tool_is_stubbed_unless_live(run_replay, email_marker_path):
    assert "(played, not run: send_email)\n1 passed" in run_replay(EMAIL_SCRIPT).stdout
    assert not email_marker_path.exists()
    live_script = "    live: [send_email]" + EMAIL_SCRIPT.replace("returns: {sent: yesterday}", "")
    assert "does not contain 'yesterday'" in run_replay(live_script).stdout
    assert email_marker_path.read_text() == "ana"


def test_setup_cannot_run_a_change_that_is_not_live(run_replay, email_marker_path):
    assert "under `live:`" in run_replay("    setup: [send_email: {to: bo}]" + EMAIL_SCRIPT).stdout
    assert not email_marker_path.exists()


def test_weather_and_command_tools_are_stubbed(run_replay, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "agentkit.domains.weather.open_meteo.get_forecast", lambda *_: pytest.fail("asked")
    )
    script = f"""
        turns:
          - user: Go
            model:
              - check_weather: {{city: Oslo}}
              - run_command: {{command: touch {tmp_path}/mark}}
            approve: true
            expect: {{check_weather: {{umbrella: true}}, answer: was not run}}
    """
    assert "(played, not run: check_weather, run_command)\n1 passed" in run_replay(script).stdout
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("step", "returns", "expected_output"),
    [
        ("run_command: {command: ls}", "{exit_code: 0, output: a.txt}", "ls succeeded:\na.txt"),
        (
            "run_command: {command: ls b}",
            "{command: ls b, exit_code: 2, output: ''}",
            "ls b failed with exit code 2, with no output.",
        ),
        ("restart_service: {service: web}", "{summary: Restarted web.}", "Restarted web."),
        ("run_command: {command: ls}", "{exit_code: 0}", "exit_code: 0"),
    ],
)
def test_stub_result_is_formatted_like_real_result(run_replay, step, returns, expected_output):
    script = f"turns: [{{user: Go, approve: true, model: [{{{step}, returns: {returns}}}]}}]"
    assert run_replay(script, "--json").json["scripts"][0]["turns"][0]["output"] == expected_output


def test_injected_failure_affects_only_its_call(run_replay):
    script = """
        turns:
          - user: Scale web to 5
            model:
              - scale_service: {service: web, replicas: 5}
                fails: The cluster is busy.
              - scale_service: {service: web, by: 1}
            approve: true
            expect: {scale_service: {replicas: 4}}
          - user: And the files?
            fails: {list_files: The disk is gone.}
            model: [list_files: {}]
            expect: {answer: The disk is gone.}
    """
    assert run_replay(script).exit_code == 0


def test_script_configures_files_state_and_clock(run_replay):
    write_file("kept/b.log", "from beside\n")
    script = """
        timezone: Asia/Shanghai
        settings: {rooms: {day_ends: "22:00"}}
        files:
          rooms.csv: "room,capacity\\nLoft,30\\n"
          z.log: {base64: b2xkCg==, modified: 2020-01-01}
          big.bin: {size: 5000}
          b.log: {from: kept/b.log}
        setup:
          - import: {file: rooms.csv}
        turns:
          - user: Go
            now: 2027-03-12T09:00
            model:
              - together:
                  - read_file: {path: "*.log"}
                  - list_files: {pattern: "*.bin"}
              - find_rooms: {when: today 8-9pm}
              - delete_file: {path: <workspace>/z.log}
            approve: true
            expect:
              read_file: {text: from <any>}
              list_files: {files: [{size: 5000}]}
              find_rooms: {rooms: [{room: Loft, start: "2027-03-12T20:00+08:00"}, ...]}
              files: {z.log: null, b.log: "from beside\\n"}
    """
    cli_result = run_replay(script)
    assert cli_result.exit_code == 0, cli_result.stdout


def test_model_request_from_tool_requires_nested_reply(run_replay):
    cli_result = run_replay("turns: [{user: Go, model: [summarize_text: {text: Long.}]}]")
    assert "Add the reply in `model:` under the call" in cli_result.stdout


def test_compaction_consumes_no_model_steps(run_replay):
    turn = "\n  - {user: %s, model: [say: Fine.], expect: {answer: Fine.}}" % ("word " * 300)
    cli_result = run_replay("settings: {context_window: 4096}\nturns:" + turn * 8)
    assert cli_result.exit_code == 0, cli_result.stdout


def test_tool_runs_in_temporary_directory_with_reset_module_state(run_replay):
    write_file("mine.txt", "private")
    write_file(
        "tools/peek.py",
        '''
        from pathlib import Path
        from agentkit import tool

        calls = []

        @tool(effect="read")
        def peek() -> list:
            """Look around."""
            calls.append(1)
            return [len(calls), Path("mine.txt").exists()]
        ''',
    )
    script = "turns: [{user: Go, model: [peek: {}], expect: {peek: [1, false]}}]\n"
    assert "2 passed" in run_replay(f"{script}---\n{script}").stdout


def test_tool_syntax_error_reports_file_and_line(run_replay, email_marker_path):
    replace_in_file("tools/office.py", "a + b", "a +")
    assert "office.py:9: SyntaxError" in run_replay(EMAIL_SCRIPT).stdout


def test_unreferenced_tools_directory_is_not_imported(run_replay, tmp_path):
    write_file("tools/deploy.py", f"open({str(tmp_path / 'mark')!r}, 'w').close()")
    assert run_replay(BOOKING_SCRIPT).exit_code == 0
    assert "no tool named" in run_replay(BOOKING_SCRIPT.replace("- book_room", "- bok_room")).stdout
    assert not (tmp_path / "mark").exists()


def test_replay_supports_directories_tags_skips_and_json_output():
    write_file("tests/a.chat.yaml", "    tags: rooms" + BOOKING_SCRIPT)
    write_file("tests/deep/b.chat.yaml", "turns: [user: Only for eval]")
    report = run_cli("replay", "tests", "--json").json
    assert (report["passed"], report["failed"], report["skipped"]) == (1, 0, 1)
    assert "skipped" not in run_cli("replay", "tests", "--tag", "rooms").stdout
    assert "b.chat.yaml:1: This turn has no `model:`" in run_cli("replay", "tests/deep").stderr
    Path("empty").mkdir()
    assert "There is no *.chat.yaml" in run_cli("replay", "empty").stderr


STALE_SCRIPT = """\
# Why this script exists.
turns:
  - user: Add   # as typed
    model:
      - add: {a: 1, b: 2}
      - get_time_info: {}
    expect:
      add:
        sum: 4
        request_id: <any>
      # It is a Wednesday.
      get_time_info: {weekday: Wednesday}

  # The second turn.
  - user: Again
    model: [add: {a: 2, b: 2}, write_file: {path: a.txt, text: new}]
    approve: true
    expect: {calls: [{tool: add, args: {a: 9}}, {tool: write_file, preview: b.txt}], changes: [],
      answer: Nope, files: {a.txt: old}, list_files: {}, status: limit}
---
turns:
  - {user: Add, model: [add: {a: 5, b: 5}], expect: {add: {total: 1}}}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_update_rewrites_only_stale_expectations(email_marker_path, newline):
    path = Path("a.chat.yaml")
    path.write_text(STALE_SCRIPT.rpartition("---")[0], newline=newline)
    assert run_cli("replay", "a.chat.yaml", "--update").exit_code == 0
    text = path.read_bytes().decode()
    old_text = "      add:\n        sum: 4\n        request_id: <any>\n"
    expected_prefix = STALE_SCRIPT.replace(
        old_text, "      add: {sum: 3, request_id: <any>}\n"
    ).partition("expect: {")[0]
    assert text.startswith(expected_prefix.replace("\n", newline))
    assert "a.txt: new" in text
    assert run_cli("replay", "a.chat.yaml").exit_code == 0


def test_update_rewrites_flow_style_script(email_marker_path, run_replay):
    assert run_replay(STALE_SCRIPT, "--update").exit_code == 0


def test_update_rejects_tool_exception(email_marker_path, run_replay):
    replace_in_file("tools/office.py", "a + b", "a / 0")
    assert run_replay(STALE_SCRIPT, "--update").exit_code == 1
    assert Path("a.chat.yaml").read_text() == STALE_SCRIPT


def test_update_rejects_nondeterministic_value(email_marker_path, run_replay):
    replace_in_file("tools/office.py", "a + b", "uuid.uuid4().int % 10**12")
    assert "For a value that varies, write <any>" in run_replay(STALE_SCRIPT, "--update").stdout
    assert Path("a.chat.yaml").read_text() == STALE_SCRIPT

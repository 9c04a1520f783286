"""Tests that deleting a conversation removes its lines from the REPL's input history."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentkit.cli.input_history import InputHistoryFile
from agentkit.home import HomeDirectories

from support.cli import run_cli
from support.terminal import PseudoTerminal


def test_delete_removes_typed_lines_from_disk_and_from_the_running_repl(endpoint):
    home = HomeDirectories.from_environment()
    InputHistoryFile(home).append_text("an older line", "other")
    endpoint.default_response = "Noted."
    repl = PseudoTerminal("--yes")
    try:
        repl.submit_prompt("My PIN is x4921x", "Noted.")
        repl.submit_prompt("/search x4921x", "Last used")
        repl.submit_prompt("/delete", "Deleted")
        repl.wait_for_prompt()
        repl.child.send("\x1b[A")
        repl.wait_for_text("> an older line")
    finally:
        repl.child.close(force=True)
    stored_files = [path for path in home.data.rglob("*") if path.is_file()]
    assert [path.name for path in stored_files if b"x4921x" in path.read_bytes()] == []


def test_delete_removes_untagged_lines_that_match_a_message(endpoint):
    home = HomeDirectories.from_environment()
    (home.data / "typed").write_text(
        "\n# 2027-03-01 09:00:00\n+PIN 4921\n+for the door \n"
        "\n# 2027-03-01 09:01:00\n+Keep this\n"
        "\n# 2027-03-01 09:02:00\n+/background PIN 4921\n+for the door\n"
    )
    endpoint.default_response = "Noted."
    run_cli("ask", "PIN 4921\nfor the door", "--conversation", "door")
    assert run_cli("history", "door", "--delete", "--yes").exit_code == 0
    assert InputHistoryFile(home).list_texts() == ["Keep this"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.text("+#\n\r\t é\u2028"), st.sampled_from(["a", "a b", None]))))
def test_removal_preserves_the_other_entries_exactly(entries):
    home = HomeDirectories.from_environment()
    (home.data / "typed").unlink(missing_ok=True)
    history_file = InputHistoryFile(home)
    for text, conversation_name in entries:
        history_file.append_text(text, conversation_name)
    history_file.remove_conversation("a", ())
    assert history_file.list_texts() == [text for text, name in entries if name != "a"]

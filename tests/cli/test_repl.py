"""Tests of the REPL in a pseudo-terminal."""

import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.cli.markdown import MarkdownBlockSplitter

from support.cli import run_cli
from support.model_server import NoResponse, StreamResponse, make_tool_call
from support.terminal import PseudoTerminal


@pytest.fixture
def terminal_factory(endpoint):
    terminals = []

    def open_terminal(*arguments, **options):
        terminals.append(PseudoTerminal(*arguments, **options))
        return terminals[-1]

    yield open_terminal
    for terminal in terminals:
        terminal.child.close(force=True)


def get_last_message_content(endpoint):
    return endpoint.requests[-1]["messages"][-1]["content"]


def test_repl_denies_edits_approves_and_undoes_changes(terminal_factory, endpoint):
    repl = terminal_factory()
    endpoint.queue_responses(
        make_tool_call("find_rooms", when="tomorrow 2-3pm"), "# Rooms\n\nTake **B202** <now>."
    )
    repl.submit_prompt("Which rooms are free?", "Take B202 <now>.")
    assert re.search(r"✓ find_rooms \d+ ms", repl.text)
    assert re.search(r"C303 +5", repl.text)
    repl.wait_for_text("test-model · 200 tokens in, 20 out")

    endpoint.queue_responses(
        make_tool_call("book_room", when="tomorrow 2-3pm", people=12), "Understood."
    )
    repl.submit_prompt("Book it", "B202, Thu 11 Mar 14:00-15:00")
    repl.wait_for_text("Approve?")
    repl.send_line("no, too early", "Understood.")
    assert "Reason: too early" in get_last_message_content(endpoint)

    endpoint.queue_responses(
        make_tool_call("scale_service", service="web", replicas=6), "Scaled up."
    )
    repl.submit_prompt("Scale web", "from 3 to 6")
    repl.send_line("e", "Arguments:")
    repl.send_line("\b\b7}", "from 3 to 7")
    repl.send_line("a", "Scaled up.")
    repl.submit_prompt("/permissions", "scale_service: always")
    repl.submit_prompt("/permissions revoke scale_service", "will ask again")
    repl.submit_prompt("/undo", "Undo?")
    repl.send_line("y")
    repl.submit_prompt("/history", "First message")
    repl.wait_for_prompt()
    repl.child.sendeof()
    assert repl.wait_for_exit() == 0
    metrics = run_cli("call", "get_metrics", "service=web", "--json").json
    assert metrics["result"]["services"][0]["replicas"] == 3


def test_typeahead_before_editor_loads_is_preserved(terminal_factory, endpoint):
    endpoint.queue_responses("Hi there.")
    repl = terminal_factory()
    repl.child.expect_exact("> ")
    repl.send_line("junk\x03helloo\x7f", "Hi there.")
    assert get_last_message_content(endpoint).splitlines()[0] == "hello"

    repl = terminal_factory()
    repl.child.expect_exact("> ")
    repl.child.sendeof()
    assert repl.wait_for_exit() == 0


def test_ctrl_c_interrupts_turn_and_preserves_conversation(terminal_factory, endpoint):
    repl = terminal_factory()
    endpoint.queue_responses(StreamResponse("Once upon a time " * 500, chunk_delay=0.02))
    repl.submit_prompt("Tell a story", "Once upon")
    repl.child.sendintr()
    repl.wait_for_text("Stopped.")
    endpoint.queue_responses(make_tool_call("restart_service", service="web"))
    repl.submit_prompt("Restart web", "cannot be undone")
    repl.wait_for_text("Approve?")
    repl.child.sendintr()
    repl.wait_until(lambda: repl.text.count("Stopped.") == 2)
    endpoint.queue_responses("Restarted it.")
    repl.submit_prompt("/resume", "Approve?")
    repl.wait_until(lambda: repl.text.count("Approve?") == 2)
    repl.send_line("y", "Restarted it.")
    assert "Tell a story" in str(endpoint.requests[-1])
    repl.submit_prompt("quit", "To continue")


def test_typeahead_does_not_answer_approval_prompt(terminal_factory, endpoint, workspace):
    (workspace / "keep.txt").touch()
    repl = terminal_factory()
    slow_stream = StreamResponse(
        "Let me see. " * 5, [make_tool_call("delete_file", path="keep.txt")], chunk_delay=0.05
    )
    endpoint.queue_responses(slow_stream, "Left it.", "Good.")
    repl.submit_prompt("Tidy up", "Let me")
    repl.send_line("ok", "Approve?")
    repl.send_line("n", "Good.")
    assert ((workspace / "keep.txt").exists(), get_last_message_content(endpoint)[:2]) == (
        True,
        "ok",
    )


def test_editor_supports_paste_completion_and_history_search(terminal_factory, endpoint, workspace):
    (workspace / "notes").mkdir()
    (workspace / "notes/plan.md").write_text("Launch in May")
    (workspace / "notes/prod.pem").touch()
    endpoint.queue_responses("好的 🎉", "Second.", "Third.")
    repl = terminal_factory(columns=30, NO_COLOR="1")
    repl.submit_prompt("\x1b[200~第一行 👋\rline two\x1b[201~", "好的")
    assert get_last_message_content(endpoint).startswith("第一行 👋\nline two")
    repl.wait_for_prompt()
    repl.child.send("see @notes/p")
    repl.wait_for_text("plan.md")
    assert "prod.pem" not in repl.text
    repl.child.send("\t")
    repl.wait_for_text("@notes/plan.md")
    repl.send_line("", "Second.")
    assert "Launch in May" in get_last_message_content(endpoint)
    repl.wait_for_prompt()
    repl.child.send("\x12line tw")
    repl.wait_for_text("`line tw'")
    repl.send_line("\r", "Third.")
    assert get_last_message_content(endpoint).startswith("第一行")
    repl.wait_for_prompt()
    repl.child.send("/verb")
    repl.wait_for_text("Toggle verbose")
    repl.child.send("\t")
    repl.wait_for_text("> /verbose")
    assert not re.search(r"\x1b\[[0-9;]*\b(3[0-8]|9[0-7])[;m]", repl.raw_output)


def test_slash_commands_dispatch_to_handlers(terminal_factory, endpoint):
    endpoint.default_response = "Hello.\x1b]0;title\x07"
    repl = terminal_factory()
    repl.submit_prompt("/help", "Ctrl-R")
    repl.submit_prompt("/tools", "switch_to_backup")
    repl.submit_prompt("/rooms tomorrow", "C303")
    repl.submit_prompt("/hepl", "Did you mean /help")
    repl.submit_prompt("/verbose", "Verbose is on")
    repl.submit_prompt("/model other", "other: 128,000 tokens")
    repl.submit_prompt("/new plans", "Started")
    repl.submit_prompt("Hi", "model other:")
    repl.submit_prompt("/new", "Started")
    repl.submit_prompt("/resume plans", "Continuing plans")
    repl.submit_prompt("/model local:none.gguf", "There is no model")
    repl.submit_prompt("Again", "says: Hello")
    repl.wait_until(lambda: len(endpoint.requests) == 2)
    assert (endpoint.requests[-1]["model"], len(endpoint.requests[-1]["messages"])) == ("other", 4)
    assert repl.screen.title == ""


def test_repl_prompts_for_trust_once_and_reloads_changed_files(
    terminal_factory, endpoint, workspace
):
    (workspace / "agentkit.toml").write_text("retries = 1")
    endpoint.queue_responses("First.", "Second.")
    repl = terminal_factory()
    repl.wait_for_text("Trust this folder?")
    repl.send_line("y")
    repl.submit_prompt("Hi", "First.")
    (workspace / "prompts").mkdir()
    (workspace / "prompts/system.md").write_text("Be brief.")
    repl.submit_prompt("Hi", "Second.")
    assert endpoint.requests[-1]["messages"][0]["content"] == "Be brief."
    (workspace / "agentkit.toml").write_text("retries = 'many'")
    repl.submit_prompt("/verbose", "The earlier settings still apply")
    second_repl = terminal_factory()
    assert second_repl.wait_for_exit() == 1
    assert ("Fix retries" in second_repl.text, "Trust" in second_repl.text) == (True, False)


def test_ask_in_terminal_prompts_for_approval_and_handles_sigint(
    terminal_factory, endpoint, workspace
):
    endpoint.queue_responses(
        make_tool_call("write_file", path="a.txt", text="hello\n"), "Left it.", NoResponse(30)
    )
    denied_process = terminal_factory("ask", "Write it")
    denied_process.wait_for_text("+hello")
    denied_process.wait_for_text("Approve?")
    denied_process.send_line("n", "Left it.")
    assert (denied_process.wait_for_exit(), (workspace / "a.txt").exists()) == (3, False)
    interrupted_process = terminal_factory("ask", "Think")
    interrupted_process.wait_until(lambda: len(endpoint.requests) == 3)
    interrupted_process.child.sendintr()
    assert interrupted_process.wait_for_exit() == 130


def test_repl_reads_piped_lines(endpoint):
    endpoint.queue_responses("One.", make_tool_call("scale_service", service="web", by=1))
    result = run_cli(stdin="first\n\nsecond\nexit\nthird\n")
    assert (result.exit_code, len(endpoint.requests)) == (0, 2)
    assert result.stdout.index("One.") < result.stdout.index("Waiting for approval")
    assert run_cli(stdin="the script has run out\n").exit_code == 1


def test_rejected_piped_message_exits_1(endpoint, workspace):
    (workspace / ".env").write_text("A=b")
    assert (run_cli(stdin="See @.env\n").exit_code, endpoint.requests) == (1, [])


def test_ctrl_c_at_confirmation_prompt_leaves_file_unchanged(terminal_factory, endpoint, workspace):
    (workspace / "a.chat.yaml").write_text("mine")
    endpoint.queue_responses("Hello.")
    repl = terminal_factory()
    repl.submit_prompt("Hi", "Hello.")
    repl.submit_prompt("/record a.chat.yaml", "Replace a.chat.yaml?")
    time.sleep(0.3)  # input() misses a signal delivered between its prompt and its read call.
    repl.child.sendintr()
    repl.submit_prompt("/verbose", "Verbose is on")
    assert "Unexpected" not in repl.text
    assert (workspace / "a.chat.yaml").read_text() == "mine"


@given(
    st.lists(st.sampled_from(["a", " ", "\n", "\n\n", "```", "```\n", "- x"])), st.integers(1, 5)
)
def test_block_splitter_preserves_text_for_any_chunk_size(fragments, chunk_size):
    text = "".join(fragments)

    def split_blocks(chunk_length):
        splitter = MarkdownBlockSplitter()
        completed_blocks = [
            block
            for offset in range(0, len(text), chunk_length)
            for block in splitter.feed(text[offset : offset + chunk_length])
        ]
        return [*completed_blocks, splitter.flush_block()]

    assert split_blocks(chunk_size) == split_blocks(len(text) + 1)
    assert "".join(split_blocks(chunk_size)).split() == text.split()


def test_code_block_is_not_split_at_blank_lines():
    assert MarkdownBlockSplitter().feed("```\na\n\nb\n```\n\nnext") == ["```\na\n\nb\n```\n\n"]


def test_piped_answer_has_no_trailing_padding(endpoint):
    endpoint.queue_responses("Done.\n\n- first\n\n```\nx = 1\n```")
    lines = run_cli(stdin="Hi\n").stdout.splitlines()
    assert {"Done.", "• first", "x = 1"} <= {line.strip() for line in lines}
    assert lines == [line.rstrip() for line in lines]

import asyncio
import threading
import time
from pathlib import Path

import icalendar
import pytest

from agentkit import AgentExecutor, BufferMemory, load_tools
from agentkit.agent.roles import get_role
from agentkit.store.events import EphemeralEvent
from agentkit.toolkit.threads import run_sync

from support.cli import run_cli
from support.model_server import ErrorResponse, NoResponse, make_tool_call


def build_delegate_call(**tasks):
    return make_tool_call(
        "delegate", tasks=[{"agent": agent, "task": task} for agent, task in tasks.items()]
    )


@pytest.fixture
def script_agents(endpoint):
    """Return a function that scripts each agent's steps, keyed by its latest user message."""

    def set_steps(steps_by_message):
        def handle_request(request):
            user_text = [
                message["content"] for message in request["messages"] if message["role"] == "user"
            ][-1]
            step = steps_by_message[user_text.split("\n")[0]].pop(0)
            return step(request) if callable(step) else step

        endpoint.default_response = handle_request

    return set_steps


def list_reports(result):
    results = result.json["calls"][0]["result"]["results"]
    return [(report["agent"], report["status"], report["output"]) for report in results]


def get_replica_count(harness, service):
    return harness.expect_result("get_metrics", service=service)["services"][0]["replicas"]


def test_subagents_run_in_isolation_and_their_changes_undo_as_one_turn(
    script_agents, workspace, endpoint, harness
):
    (workspace / "notes").mkdir()
    (workspace / "notes/a.md").write_text("Latency is down.")
    script_agents(
        {
            "arrange it": [build_delegate_call(rooms="book", files="brief"), "All set."],
            "book": [
                make_tool_call("book_room", when="Thursday 2-3pm", title="Review"),
                make_tool_call("write_invitation", id="bk-1001", path="review.ics"),
                "BK-1001, review.ics",
            ],
            "brief": [
                make_tool_call("read_file", path="notes/a.md"),
                make_tool_call("write_file", path="briefing.md", text="Latency is down."),
                "briefing.md",
            ],
        }
    )
    result = run_cli("ask", "arrange it", "--yes", "--json")
    assert (result.exit_code, result.json["output"], result.json["usage"]["model_calls"]) == (
        0,
        "All set.",
        8,
    )
    assert list_reports(result) == [
        ("rooms", "done", "BK-1001, review.ics"),
        ("files", "done", "briefing.md"),
    ]
    assert len(result.json["calls"]) == 5
    (event,) = icalendar.Calendar.from_ical((workspace / "review.ics").read_bytes()).events
    assert (event["SUMMARY"], event.start.isoformat()) == ("Review", "2027-03-11T14:00:00+00:00")
    for request in endpoint.requests[1:-1]:
        tool_names = {definition["function"]["name"] for definition in request["tools"]}
        assert ("book_room" in tool_names) != ("write_file" in tool_names)
        assert "arrange it" not in str(request["messages"])
    assert "Latency" not in str(endpoint.requests[-1])
    trace_output = run_cli("trace").stdout
    for line in ("main → rooms: book", "files → main: briefing.md", "[files] calls read_file"):
        assert line in trace_output
    assert [undo_event.undone for undo_event in harness.undo_changes()] == [True] * 3
    assert [path.name for path in workspace.iterdir()] == ["notes"]


def test_subagent_concurrency_is_limited_to_four(script_agents):
    barrier, lock = threading.Barrier(4, timeout=20), threading.Lock()
    request_counts = {"active": 0, "peak": 0}

    def wait_at_barrier(_):
        with lock:
            request_counts["active"] += 1
            request_counts["peak"] = max(request_counts.values())
        barrier.wait()
        time.sleep(0.05)
        with lock:
            request_counts["active"] -= 1
        return "Met."

    script_agents(
        {
            "go": [[make_tool_call("delegate", tasks=["meet"] * 4) for _ in "ab"], "Done."],
            "meet": [wait_at_barrier] * 8,
        }
    )
    assert list_reports(run_cli("ask", "go", "--json")) == [("general", "done", "Met.")] * 4
    assert request_counts["peak"] == 4


def test_subagent_failure_does_not_affect_other_subagents(script_agents):
    looping_calls = [make_tool_call("list_files", pattern=str(number)) for number in range(3)]
    delegate_call = build_delegate_call(rooms="fail", files="loop", chef="cook", ops="fine")
    script_agents(
        {
            "go": [delegate_call, "Partly."],
            "fail": [ErrorResponse(400)],
            "loop": looping_calls,
            "fine": ["Fine."],
        }
    )
    result = run_cli("ask", "go", "--json", "--max-iterations", "3")
    assert [status for _, status, _ in list_reports(result)] == ["error", "limit", "error", "done"]
    assert "Known: files, general, ops, rooms" in list_reports(result)[2][2]
    assert result.json["output"] == "Partly."


def test_subagent_is_limited_to_role_tools_and_cannot_delegate(script_agents, harness):
    script_agents(
        {
            "go": [build_delegate_call(rooms="stray", general="nest"), "Done."],
            "stray": [make_tool_call("scale_service", service="web", by=1), "No."],
            "nest": [build_delegate_call(ops="deeper"), "No."],
        }
    )
    subagent_calls = run_cli("ask", "go", "--yes", "--json").json["calls"][1:]
    assert ["There is no tool" in call_result["message"] for call_result in subagent_calls] == [
        True,
        True,
    ]
    assert get_replica_count(harness, "web") == 3


def test_subagent_is_limited_to_parent_tools_and_its_text_is_not_streamed(endpoint):
    tools = [tool for tool in load_tools() if tool.name in ("delegate", "get_metrics")]
    executor, events = AgentExecutor(tools, approve=lambda _: True), []
    endpoint.queue_responses(
        build_delegate_call(ops="x"),
        make_tool_call("restart_service", service="web"),
        "Shh.",
        "Done.",
    )
    result = run_sync(executor.run_turn("go", listener=events.append))
    assert "There is no tool" in result.calls[1].message
    streamed_texts = [
        event.text for event in events if isinstance(event, EphemeralEvent) and event.kind == "text"
    ]
    assert "".join(streamed_texts) == "Done."


def test_resume_continues_only_the_pending_subagent(script_agents, harness):
    script_agents(
        {
            "go": [build_delegate_call(ops="grow", files="look"), "Both done."],
            "grow": [make_tool_call("scale_service", service="web", by=2), "Grown."],
            "look": ["Looked."],
        }
    )
    result = run_cli("ask", "go", "--json", "--conversation", "c")
    assert result.exit_code == 3
    assert "3 to 5" in result.json["output"]
    assert get_replica_count(harness, "web") == 3
    result = run_cli("resume", "c", "--yes", "--json")
    assert list_reports(result) == [("ops", "done", "Grown."), ("files", "done", "Looked.")]
    assert get_replica_count(harness, "web") == 5


def test_new_message_denies_pending_subagent_change(script_agents, harness):
    script_agents(
        {
            "go": [build_delegate_call(ops="grow")],
            "grow": [make_tool_call("scale_service", service="web", by=2)],
            "never mind": ["All right."],
        }
    )
    assert run_cli("ask", "go").exit_code == 3
    assert run_cli("ask", "-c", "never mind", "--yes").exit_code == 0
    assert get_replica_count(harness, "web") == 3


def test_subagent_approvals_are_serialized_and_changes_deduplicated(script_agents, harness):
    approval_lock, overlaps = threading.Lock(), []

    def approve_change(_):
        overlaps.append(approval_lock.locked())
        with approval_lock:
            time.sleep(0.05)
        return True

    def build_scale_steps(service):
        return [make_tool_call("scale_service", service=service, by=1), "Grown."]

    executor = AgentExecutor(approve=approve_change)
    delegate_call = make_tool_call("delegate", tasks=["a", "b", "c"])
    script_agents(
        {
            "go": [delegate_call, "Done."],
            "a": build_scale_steps("web"),
            "b": build_scale_steps("api"),
            "c": build_scale_steps("web"),
        }
    )
    executor.invoke("go")
    assert overlaps == [False, False]
    assert (get_replica_count(harness, "web"), get_replica_count(harness, "api")) == (4, 5)


def test_cancellation_propagates_to_subagents_and_resume_continues_them(script_agents, harness):
    request_received = threading.Event()

    def stall_response(_):
        request_received.set()
        return NoResponse(60)

    executor = AgentExecutor(memory=BufferMemory(), approve=lambda _: True)
    steps = [make_tool_call("scale_service", service="web", by=1), stall_response, "Grown."]
    script_agents({"go": [build_delegate_call(ops="grow"), "Done."], "grow": steps})

    async def cancel_running_turn():
        turn_task = asyncio.ensure_future(executor.run_turn("go"))
        await asyncio.to_thread(request_received.wait, 20)
        turn_task.cancel()
        await asyncio.wait([turn_task], timeout=5)
        return turn_task.cancelled()

    assert run_sync(cancel_running_turn())
    assert run_sync(executor.resume_turn()).output == "Done."
    assert get_replica_count(harness, "web") == 4


def test_subagent_tokens_count_toward_the_turn_limit(script_agents, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TURN_TOKEN_LIMIT", "200")
    script_agents(
        {"go": [build_delegate_call(ops="look")], "look": [make_tool_call("get_metrics")]}
    )
    result = run_cli("ask", "go", "--json")
    assert (result.exit_code, list_reports(result)[0][1]) == (4, "limit")


@pytest.mark.parametrize(
    "tools_field", ["tools: [get_*, recall]", "tools:\n  - get_*\n  - recall  # x"]
)
def test_custom_roles_are_loaded_from_the_config_directory(
    script_agents, harness, endpoint, tools_field
):
    directory = harness.ctx.settings.home.config / "prompts/agents"
    directory.mkdir(parents=True)
    text = f"---\ndescription: checks things\n{tools_field}\n---\nBe exact."
    (directory / "Auditor.md").write_text(text, encoding="utf-8-sig", newline="\r\n")
    (directory / "bare.md").write_text("No header.")
    script_agents(
        {"go": [build_delegate_call(auditor="check", bare="x"), "Done."], "check": ["Checked."]}
    )
    result = run_cli("ask", "go", "--json")
    parent_request, subagent_request = endpoint.requests[:2]
    assert "auditor (checks things)" in str(parent_request["tools"])
    assert "Be exact." in subagent_request["messages"][0]["content"]
    tool_names = {definition["function"]["name"] for definition in subagent_request["tools"]}
    assert tool_names == {"get_metrics", "get_time_info", "recall", "read_result"}
    assert "must start with a `tools:` line" in list_reports(result)[1][2]


@pytest.mark.parametrize(
    ("role_name", "modules"),
    [
        ("ops", {"scaling"}),
        ("rooms", {"rooms", "invitations", "clock", "weather"}),
        ("files", {"files", "edits", "data", "apidocs"}),
    ],
)
def test_builtin_role_includes_every_tool_of_its_modules(harness, role_name, modules):
    module_tool_names = {
        name for name, tool in harness.tools.items() if Path(tool.source).stem in modules
    }
    assert (
        set()
        < module_tool_names
        <= set(get_role(harness.ctx.prompts, role_name).tool_patterns)
        <= harness.tools.keys()
    )


def test_delegate_runs_from_the_call_command(script_agents):
    script_agents({"look": [make_tool_call("get_metrics"), "Healthy."]})
    assert run_cli("call", "delegate", "tasks=look").stdout == (
        "1 of 1 tasks done.\ngeneral (done): Healthy.\n"
    )
    assert run_cli("call", "delegate", "tasks=[]").exit_code == 1


def test_checklist_is_displayed_again_on_resume(endpoint):
    checklist_call = make_tool_call("checklist", steps=["look", "scale web"], done=[1])
    endpoint.queue_responses(
        checklist_call, make_tool_call("scale_service", service="web", by=1), "Done."
    )
    expected_text = "[x] look\n[ ] scale web"
    assert expected_text in run_cli("ask", "go", "--conversation", "c").stderr
    assert expected_text in run_cli("resume", "c", "--yes").stderr


def test_invalid_checklist_and_invitation_arguments_are_rejected(harness):
    assert "no step 3" in harness.expect_error("checklist", steps=["a", "b"], done=[3])
    assert "1 to 30" in harness.expect_error("checklist", steps=[])
    assert "no booking BK-1001" in harness.expect_error("write_invitation", id="BK-1001")
    booking_id = harness.expect_result(
        "book_room", when="Thursday 2-3pm", repeat="weekly for 3 weeks"
    )["id"]
    harness.expect_result("book_room", when="Friday 2-3pm")
    assert ".ics" in harness.expect_error("write_invitation", id=booking_id, path="notes.md")
    assert harness.expect_result("write_invitation", id=booking_id) == {
        "path": f"{booking_id}.ics",
        "booking": booking_id,
        "meetings": 3,
    }

"""Tests of the `AgentExecutor` API and of tool call ordering."""

import asyncio
import json
import threading
import time

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool as langchain_tool

from agentkit import AgentExecutor, AgentkitError, BufferMemory, Decision, load_tools, tool
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.threads import run_sync

from support import find_free_port
from support.model_server import ErrorResponse, StreamResponse, make_tool_call


def test_memory_keeps_tool_results_between_turns(endpoint, capsys):
    memory = BufferMemory()
    executor = AgentExecutor(tools=load_tools(), memory=memory, verbose=True, max_iterations=10)
    tool_call_reply = StreamResponse(
        tool_calls=[make_tool_call("find_rooms", when="tomorrow 2-3pm")], extra={"reasoning": "Hm."}
    )
    endpoint.queue_responses(tool_call_reply, "Three are free.", "B202.")
    assert executor.invoke({"input": "Which rooms are free?"})["output"] == "Three are free."
    executor.invoke({"input": "Which is the biggest?"})
    assert "B202" in endpoint.requests[-1]["messages"][3]["content"]
    assert [message.type for message in memory.messages] == [
        "human",
        "ai",
        "tool",
        "ai",
        "human",
        "ai",
    ]
    trace = capsys.readouterr().err
    for expected_text in (
        "model test-model",
        "100 tokens in",
        "reasoning: Hm.",
        "calls find_rooms",
        "ok in",
    ):
        assert expected_text in trace


def test_named_memory_is_shared_between_executors(endpoint):
    endpoint.default_response = "Noted."
    first_executor, second_executor = (AgentExecutor([], BufferMemory("plans")) for _ in range(2))
    for executor, text in (
        (first_executor, "one"),
        (second_executor, "two"),
        (first_executor, "three"),
    ):
        executor.invoke(text)
    user_texts = [
        message["content"].split()[0]
        for message in endpoint.requests[-1]["messages"]
        if message["role"] == "user"
    ]
    assert user_texts == ["one", "two", "three"]
    first_executor.memory.clear()
    first_executor.invoke("four")
    assert len(endpoint.requests[-1]["messages"]) == 2


def test_consecutive_requests_share_a_stable_prefix(session, endpoint, monkeypatch):
    session(make_tool_call("get_metrics"), "Fine.")
    session("Hello.")
    first_request, *_, last_request = endpoint.requests
    assert last_request["tools"] == first_request["tools"]
    assert last_request["messages"][:2] == first_request["messages"]
    assert "10 March 2027" not in first_request["messages"][0]["content"]
    assert "10 March 2027" in first_request["messages"][1]["content"]
    assert len(json.dumps(first_request)) < 16_000


def test_changes_are_denied_by_default(endpoint):
    recipients = []

    @langchain_tool
    def send_email(to: str) -> str:
        """Send an email."""
        recipients.append(to)
        return "sent"

    endpoint.queue_responses(*[make_tool_call("send_email", to="ops"), "Over."] * 2)
    assert AgentExecutor([send_email]).invoke("Email ops")["calls"][0]["status"] == "denied"
    assert recipients == []
    AgentExecutor([send_email], approve=lambda change: change.args == {"to": "ops"}).invoke("Go")
    assert recipients == ["ops"]


def test_executor_accepts_a_generic_langchain_model():
    class ToolCallingFakeModel(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    tool_call_message = AIMessage("", tool_calls=[{"id": None, "name": "get_metrics", "args": {}}])
    executor = AgentExecutor(
        model=ToolCallingFakeModel(messages=iter([tool_call_message, "Fine."]))
    )
    result = asyncio.run(executor.ainvoke({"input": "How are things?"}))
    assert (result["output"], result["calls"][0]["status"]) == ("Fine.", "ok")


def test_invoke_raises_when_the_turn_fails(endpoint):
    endpoint.queue_responses(ErrorResponse(401))
    with pytest.raises(AgentkitError, match="OPENAI_API_KEY"):
        AgentExecutor([]).invoke("Hello")


def test_fallback_model_is_used_when_model_listing_fails(endpoint, monkeypatch):
    monkeypatch.delenv("AGENTKIT_MODEL")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{find_free_port()}/v1")
    monkeypatch.setenv("AGENTKIT_FALLBACK_MODEL", "spare")
    monkeypatch.setenv("AGENTKIT_FALLBACK_BASE_URL", endpoint.url)
    endpoint.queue_responses("From the spare.")
    assert AgentExecutor([]).invoke("Hello")["output"] == "From the spare."


def test_model_request_from_a_tool_is_recorded_but_not_streamed(session, workspace):
    (workspace / "notes.txt").write_text("The launch moves to May.")
    result = session(make_tool_call("summarize_text", path="notes.txt"), "May.", "It moves to May.")
    assert result.calls[0].result["summary"] == "May."
    assert [usage.tools for usage in result.usage] == [["summarize_text"], ["summarize_text"], []]
    streamed_text = "".join(
        event.text for event in session.events if getattr(event, "kind", "") == "text"
    )
    assert streamed_text == "It moves to May."


def test_reads_run_concurrently_and_changes_run_in_order(session):
    barrier, execution_order = threading.Barrier(3, timeout=5), []

    @tool(effect="read")
    def read_item(index: int):
        """Read an item."""
        barrier.wait()
        execution_order.append("read")

    @tool
    async def write_item(index: int):
        """Write an item."""
        await asyncio.sleep(0.03 * (3 - index))
        execution_order.append(index)

    session.tools += [read_item, write_item]
    read_calls = [make_tool_call("read_item", index=index) for index in range(6)]
    session(
        [
            *read_calls[:3],
            *(make_tool_call("write_item", index=index) for index in range(3)),
            *read_calls[3:],
        ],
        "Done.",
    )
    assert execution_order == ["read"] * 3 + [0, 1, 2] + ["read"] * 3


def test_read_caching_is_opt_in_and_per_conversation(session):
    invocations = []
    for name, cache_seconds in (("cached", 60), ("live", 0)):
        decorator = tool(name, effect="read", cache=cache_seconds, description="Read.")
        session.tools.append(decorator(lambda label: invocations.append(label)))
    for _ in range(2):
        session(
            [make_tool_call("cached", label="cached"), make_tool_call("live", label="live")],
            "Read.",
        )
    assert sorted(invocations) == ["cached", "live", "live"]
    session.executor.memory.clear()
    session(make_tool_call("cached", label="cached"), "Read in another conversation.")
    assert invocations.count("cached") == 2


def test_denial_reason_is_sent_to_the_model(session, endpoint):
    approval_requests = []
    session.options["approve"] = lambda change: (
        approval_requests.append(change) or Decision(False, "too costly")
    )
    scale_args = {"service": "web", "replicas": 9}
    session(
        make_tool_call("scale_service", **scale_args),
        make_tool_call("scale_service", **scale_args),
        "Understood.",
    )
    assert "too costly" in endpoint.get_tool_results()[0]
    assert len(approval_requests) == 1


def test_invalid_edit_prompts_again_and_valid_edit_is_sent_to_the_model(session, endpoint):
    decisions = iter(
        [*(Decision(False, args={"service": "web", "by": delta}) for delta in ("two", 2)), True]
    )
    session.options["approve"] = lambda _: next(decisions)
    session(make_tool_call("scale_service", service="web", replicas=9), "Done.")
    assert (
        'changed the arguments to {"service": "web", "replicas": 5}'
        in endpoint.get_tool_results()[0]
    )


def test_duplicate_of_a_reversed_change_returns_an_error(session):
    booking_args = {"when": "tomorrow 2pm"}
    steps = [
        make_tool_call("book_room", **booking_args),
        make_tool_call("scale_service", service="web", by=1),
    ]
    steps += [
        make_tool_call("book_room", **booking_args),
        make_tool_call("cancel_booking", id="BK-1001"),
    ]
    result = session(*steps, make_tool_call("book_room", **booking_args), "Hm.")
    assert [call_result.status for call_result in result.calls] == ["ok", "ok", "ok", "ok", "error"]


def test_rerun_tool_runs_again_only_after_another_change(session):
    invocations = []
    session.tools.append(
        tool("check", rerun=True, description="Check.")(lambda: invocations.append(1))
    )
    write_call = make_tool_call("write_file", path="a.txt", text="fixed")
    session(
        make_tool_call("check"),
        make_tool_call("check"),
        write_call,
        make_tool_call("check"),
        "Done.",
    )
    assert len(invocations) == 2


def test_pending_change_blocks_delegation_and_subagent_results_stay_in_history(session, endpoint):
    def build_delegate_call():
        return make_tool_call("delegate", tasks=[{"agent": "general", "task": "scale"}])

    protected_write = make_tool_call("write_file", path="tools/x.py", text="")
    endpoint.queue_responses([protected_write, build_delegate_call()])
    pending_result = run_sync(
        session.executor.run_turn("go", approvals=ApprovalPolicy(auto_approve=True))
    )
    assert (
        [call_result.status for call_result in pending_result.calls],
        len(endpoint.requests),
    ) == (
        ["needs_approval"] * 2,
        1,
    )
    endpoint.queue_responses(
        build_delegate_call(), make_tool_call("scale_service", service="web", by=1), protected_write
    )
    run_sync(session.executor.run_turn("again", approvals=ApprovalPolicy(auto_approve=True)))
    session("Noted.")
    assert "Scaled web from 3 to 4" in endpoint.requests[-1]["messages"][-2]["content"]


def test_always_approval_is_scoped_to_one_tool_and_conversation(session):
    prompted_tools = []
    session.options["approve"] = lambda change: (
        prompted_tools.append(change.tool) or Decision(True, always=True)
    )
    session(make_tool_call("scale_service", service="web", by=1), "Done.")
    session(
        [
            make_tool_call("scale_service", service="web", by=1),
            make_tool_call("restart_service", service="api"),
        ],
        "Ok.",
    )
    session.executor.memory.clear()
    session(make_tool_call("scale_service", service="web", by=1), "Done.")
    assert prompted_tools == ["scale_service", "restart_service", "scale_service"]


def test_read_after_a_pending_change_reruns_on_resume(session, endpoint):
    endpoint.queue_responses(
        [
            make_tool_call("scale_service", service="web", by=2),
            make_tool_call("get_metrics", service="web"),
        ]
    )
    pending_result = run_sync(session.executor.run_turn("go", approvals=ApprovalPolicy()))
    assert [call_result.status for call_result in pending_result.calls] == ["needs_approval", "ok"]
    endpoint.queue_responses("Done.")
    run_sync(session.executor.resume_turn(ApprovalPolicy(), approve_waiting=True))
    assert json.loads(endpoint.get_tool_results()[1])["services"][0]["replicas"] == 5


def test_interrupted_change_has_unknown_status_until_it_completes(session, endpoint):
    start_event, release_event, invocations = threading.Event(), threading.Event(), []

    @tool
    def deploy_service():
        """Deploy the service."""
        invocations.append(start_event.set())
        release_event.wait(10)
        return "deployed"

    async def cancel_running_turn():
        turn_task = asyncio.ensure_future(session.executor.run_turn("go"))
        await asyncio.to_thread(start_event.wait, 10)
        turn_task.cancel()
        await asyncio.wait([turn_task])

    session.tools.append(deploy_service)
    endpoint.queue_responses(make_tool_call("deploy_service"))
    run_sync(cancel_running_turn())
    session("I cannot tell.")
    assert "Outcome unknown" in endpoint.requests[-1]["messages"][3]["content"]
    release_event.set()
    while any(thread.name == "agentkit-change" for thread in threading.enumerate()):
        time.sleep(0.01)
    session("It went out.")
    assert (endpoint.requests[-1]["messages"][3]["content"], len(invocations)) == ("deployed", 1)


def test_tool_selection_bounds_request_size_with_200_tools(session, endpoint):
    def build_tool(name, description):
        def return_name(account: str, limit: int = 10, note: str | None = None):
            return name

        return tool(name, effect="read", description=description)(return_name)

    session.tools += [
        build_tool(f"ledger_{index}", f"List the entries of ledger {index}.")
        for index in range(198)
    ]
    session.tools += [
        build_tool("trackParcels", "Say where a delivery is."),
        build_tool("rate", "查询美元汇率。"),
    ]

    def list_request_tools():
        assert len(json.dumps(endpoint.requests[-1], ensure_ascii=False).encode()) < 20_000
        return [definition["function"]["name"] for definition in endpoint.requests[-1]["tools"]]

    session("Hm.", text="Where is my parcel?")
    core_tool_names = list_request_tools()[: list_request_tools().index("search_tools") + 1]
    assert {"book_room", "trackParcels"} <= set(list_request_tools())
    session("嗯。", text="今天的汇率是多少")
    assert list_request_tools() == [*core_tool_names, "rate"]
    session(make_tool_call("search_tools", query="ledger 77"), "Hm.", text="查一下账")
    assert list_request_tools()[len(core_tool_names)] == "ledger_77"


def test_history_is_trimmed_by_whole_turns_to_fit_the_context_window(
    session, endpoint, monkeypatch
):
    monkeypatch.setenv("AGENTKIT_CONTEXT_WINDOW", "8000")
    for turn_index in range(25):
        session(make_tool_call("get_metrics"), "很好" * 100, text=f"turn {turn_index}")
    messages = endpoint.requests[-1]["messages"]
    assert len(json.dumps(endpoint.requests[-1], ensure_ascii=False).encode()) < 8000 * 3.5
    assert any("turn 23" in str(message["content"]) for message in messages)

"""Tests of authentication, isolation between users, and token tool allowlists."""

import getpass
from datetime import UTC, datetime

import pytest
from service.harness import build_booking_prompt, build_call_prompt

from agentkit.store.tables.service import tokens

from support.cli import run_cli
from support.model_server import make_tool_call
from support.workspace_files import write_file


def get_offered_tools(request):
    return {tool_spec["function"]["name"] for tool_spec in request.get("tools", ())}


def test_all_routes_except_health_require_token(service_harness, alice):
    paths = alice.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    for unauthorized_client in (
        service_harness.create_client("wrong"),
        service_harness.create_client(alice.token[:-1]),
    ):
        for method, path in [*routes, ("get", "/openapi.json"), ("get", "/nowhere")]:
            expected_status = 200 if path == "/health" else 401
            assert unauthorized_client.request(method, path).status_code == expected_status, path


def test_token_is_stored_hashed_and_is_revocable(service_harness, harness):
    token_info = run_cli("token", "create", "carol", "--json").json
    carol = service_harness.create_client(token_info["token"])
    task_id = carol.request_json("/tasks", text="later")["id"]
    database_bytes = b"".join(
        path.read_bytes() for path in harness.ctx.settings.home.data.glob("agentkit.db*")
    )
    assert token_info["token"][-30:].encode() not in database_bytes
    assert "team:carol" in run_cli("token", "list").stdout
    assert "Tasks cancelled: 1" in run_cli("token", "revoke", token_info["id"]).stdout
    assert carol.get("/v1/me").status_code == 401
    assert (
        service_harness.create_user("carol").request_json(f"/tasks/{task_id}")["status"]
        == "cancelled"
    )
    assert [
        token_summary["status"] for token_summary in run_cli("token", "list", "--json").json
    ] == ["revoked", "active"]


def test_tokens_expire_and_invalid_arguments_are_rejected(service_harness, harness):
    assert "no tokens" in run_cli("token", "list").stdout
    carol = service_harness.create_client(
        run_cli("token", "create", "carol", "--days", "1").stdout.strip()
    )
    assert carol.request_json("/me")["user"] == "carol"
    with harness.ctx.db.begin_transaction() as connection:
        connection.execute(tokens.update().values(expires=datetime.now(UTC)))
    assert carol.get("/v1/me").status_code == 401
    assert "read_file" in run_cli("token", "create", "dan", "--allow", "read_fil").stderr
    assert run_cli("token", "create", "team:carol").exit_code == 1
    assert run_cli("token", "revoke", "nobody").exit_code == 1
    assert run_cli("token", "create", "d", "--only", "read_file", "--json").json["tools"] == [
        "read_file"
    ]


def test_token_can_allow_tool_requiring_env_secret():
    write_file(".env", "CRM_KEY=abc")
    module_source = "import os\nfrom agentkit import tool\nKEY = os.environ['CRM_KEY']\n"
    write_file("tools/crm.py", f"{module_source}@tool\ndef crm():\n    'Look up.'")
    run_cli("trust", "--yes")
    assert run_cli("token", "create", "d", "--only", "crm", "--json").json["tools"] == ["crm"]


def test_user_cannot_read_approve_or_undo_other_user_changes(
    database_backend, service_harness, alice, harness
):
    bob = service_harness.create_user("bob")
    booking_call = alice.request_json(
        "/turns", text=build_booking_prompt(0), conversation="made", yes=True
    )["calls"][0]
    undo_preview = alice.request_json("/undo")
    [change] = alice.request_json("/turns", text=build_booking_prompt(1), conversation="private")[
        "waiting"
    ]
    task_id = alice.request_json("/tasks", text=build_booking_prompt(2))["id"]
    service_harness.start_worker()
    alice.wait_for_task(task_id, "needs_approval")

    assert (
        bob.request_json("/conversations")
        == bob.request_json("/tasks")
        == bob.request_json("/undo")["changes"]
        == []
    )
    for path in (
        "conversations/private",
        "conversations/privat",
        f"tasks/{task_id}",
        "undo?conversation=made",
    ):
        response = bob.get(f"/v1/{path}")
        assert response.status_code == 404 and "Did you mean" not in response.text
    assert bob.get_error_status("/resume", conversation="private", approve_waiting=True) == 404
    assert (
        bob.get_error_status("/approvals", conversation="private", call=change["id"], approved=True)
        == 404
    )
    assert (
        bob.get_error_status(f"/tasks/{task_id}/approve")
        == bob.get_error_status(f"/tasks/{task_id}/cancel")
        == 404
    )
    change_ids = [applied_change["id"] for applied_change in undo_preview["changes"]]
    assert (
        bob.get_error_status(
            "/undo", conversation_id=undo_preview["conversation_id"], calls=change_ids
        )
        == 409
    )
    cancel_prompt = build_call_prompt("cancel_booking", id=booking_call["result"]["id"])
    [rejected_call] = bob.request_json(
        "/turns", text=cancel_prompt, conversation="private", yes=True
    )["calls"]
    assert "only they can change it" in rejected_call["message"]

    assert alice.request_json("/conversations/private")["waiting"] == [change]
    assert alice.request_json(f"/tasks/{task_id}")["status"] == "needs_approval"
    assert len(harness.expect_result("list_bookings")["bookings"]) == 1


def test_token_maps_to_local_account_only_with_account_flag(service_harness):
    run_cli("ask", "my own affair")
    cli_args = ("token", "create", getpass.getuser())
    assert (
        service_harness.create_client(run_cli(*cli_args).stdout.strip()).request_json(
            "/conversations"
        )
        == []
    )
    [conversation] = service_harness.create_client(
        run_cli(*cli_args, "--account").stdout.strip()
    ).request_json("/conversations")
    assert conversation["title"] == "my own affair"


def test_tools_outside_token_scope_are_not_offered_or_run(
    service_harness, alice, endpoint, workspace
):
    (workspace / "plans.txt").write_text("the merger")
    text = (
        "@plans.txt "
        + build_call_prompt("read_file", path="plans.txt")
        + build_call_prompt("scale_service", service="web", by=1)
    )
    service_harness.start_worker()
    task = alice.wait_for_task(alice.request_json("/tasks", text=text, yes=True)["id"], "done")
    for result in (alice.request_json("/turns", text=text, yes=True), task):
        assert ["no tool named" in call["message"] for call in result["calls"]] == [True, True]
    assert "merger" not in str(endpoint.requests)
    allowed_tools = {tool_summary["name"] for tool_summary in alice.request_json("/me")["tools"]}
    assert "book_room" in allowed_tools and all(
        get_offered_tools(request) == allowed_tools | {"read_result"}
        for request in endpoint.requests
    )
    assert alice.get_error_status("/turns", text="hi", allow=["scale_service"]) == 400
    assert alice.get_error_status("/tasks", text="hi", allow=["scale_service"]) == 403


def test_restricted_token_cannot_approve_or_undo_privileged_changes(service_harness, alice):
    privileged_client, scaling_prompt = (
        service_harness.create_user("alice", "scale_service"),
        build_call_prompt("scale_service", service="web", by=1),
    )
    privileged_client.request_json("/turns", text=scaling_prompt, yes=True)
    undo_preview = alice.request_json("/undo")
    change_ids = [applied_change["id"] for applied_change in undo_preview["changes"]]
    assert (
        alice.get_error_status(
            "/undo", conversation_id=undo_preview["conversation_id"], calls=change_ids
        )
        == 403
    )
    [change] = privileged_client.request_json("/turns", text=scaling_prompt, conversation="c")[
        "waiting"
    ]
    assert alice.get_error_status("/resume", conversation="c", approve_waiting=True) == 403
    assert (
        alice.get_error_status("/approvals", conversation="c", call=change["id"], approved=True)
        == 403
    )
    service_harness.start_worker()
    first_id, second_id = (
        privileged_client.request_json("/tasks", text=text)["id"]
        for text in (scaling_prompt, build_booking_prompt() + scaling_prompt)
    )
    for task_id in (first_id, second_id):
        privileged_client.wait_for_task(task_id, "needs_approval")
    assert alice.get_error_status(f"/tasks/{first_id}/approve") == 403
    assert alice.post(f"/v1/tasks/{second_id}/approve").is_success
    assert [
        call["status"] for call in privileged_client.wait_for_task(second_id, "done")["calls"]
    ] == ["ok", "error"]


def test_undo_changes_requires_the_original_tool_and_user(service_harness, alice):
    def request_undo(client):
        return client.request_json("/turns", text=build_call_prompt("undo_changes"), yes=True)[
            "calls"
        ][0]

    privileged_client = service_harness.create_user("alice", "scale_service")
    privileged_client.request_json(
        "/turns", text=build_call_prompt("scale_service", service="web", by=1), yes=True
    )
    assert "made by scale_service" in request_undo(alice)["message"]
    assert (
        "Nothing to undo"
        in request_undo(service_harness.create_user("bob", "scale_service"))["message"]
    )
    assert request_undo(privileged_client)["status"] == "ok"


def test_subagent_inherits_token_scope_and_requires_approval(service_harness, endpoint, workspace):
    (workspace / "plans.txt").write_text("the merger")
    alice, task = (
        service_harness.create_user("alice", "delegate"),
        build_call_prompt("read_file", path="plans.txt") + build_booking_prompt(),
    )
    endpoint.queue_responses(make_tool_call("delegate", tasks=[{"agent": "general", "task": task}]))
    [change] = alice.request_json("/turns", text="see to it", conversation="c")["waiting"]
    result = alice.request_json("/approvals", conversation="c", call=change["id"], approved=True)
    statuses = {call_summary["tool"]: call_summary["status"] for call_summary in result["calls"]}
    assert (statuses["read_file"], statuses["book_room"]) == ("error", "ok")
    assert "merger" not in str(endpoint.requests)
    assert not any("read_file" in get_offered_tools(request) for request in endpoint.requests)


def test_memories_and_examples_are_isolated_per_user(service_harness, alice, endpoint):
    bob, text = (
        service_harness.create_user("bob"),
        build_call_prompt("remember", fact="my manager is Helen", here=True),
    )
    [memory] = alice.request_json("/turns", text=text, yes=True)["calls"][0]["result"]["memories"]
    endpoint.requests.clear()
    text = (
        "remember fact: who is my manager? "
        + build_call_prompt("recall")
        + build_call_prompt("forget", id=memory["id"])
    )
    assert [
        call_summary["status"]
        for call_summary in bob.request_json("/turns", text=text, yes=True)["calls"]
    ] == [
        "ok",
        "error",
    ]
    assert "Helen" not in str(endpoint.requests)
    alice.request_json("/turns", text="who is my manager?")
    assert "Helen" in str(endpoint.requests)


def test_deleting_conversation_deletes_its_task(database_backend, service_harness, alice):
    name = alice.request_json("/tasks", text="a private matter")["conversation"]
    assert service_harness.create_user("bob").delete(f"/v1/conversations/{name}").status_code == 404
    assert alice.delete(f"/v1/conversations/{name}").status_code == 204
    assert alice.request_json("/tasks") == alice.request_json(f"/conversations?name={name}") == []


@pytest.mark.parametrize(
    ("tool_name", "args"),
    [
        ("write_file", {"path": "tools/extra.py", "text": "VALUE = 1"}),
        ("write_file", {"path": "agentkit.toml", "text": ""}),
        ("move_file", {"path": "notes.py", "to": "tools/notes.py"}),
    ],
)
def test_token_cannot_change_server_code_or_settings(service_harness, workspace, tool_name, args):
    (workspace / "notes.py").write_text("")
    client, text = (
        service_harness.create_user("alice", tool_name),
        build_call_prompt(tool_name, **args),
    )
    service_harness.start_worker()
    task = client.wait_for_task(client.request_json("/tasks", text=text)["id"], "done")
    for result in (client.request_json("/turns", text=text), task):
        assert "Only the server's owner can" in result["calls"][0]["message"]
    assert [path.name for path in workspace.iterdir()] == ["notes.py"]


def test_http_approval_is_bound_to_preview(alice):
    def request_booking(booking_index):
        text = build_booking_prompt(booking_index)
        return alice.request_json("/turns", text=text, conversation="c")["waiting"][0]

    request_booking(0)
    change = request_booking(1)
    result = alice.request_json("/resume", conversation="c", approve_waiting=True, yes=True)
    assert result["waiting"] == [change]
    approval = {"conversation": "c", "call": change["id"], "approved": True}
    assert alice.get_error_status("/approvals", **approval, preview="0" * 12) == 409
    assert alice.request_json("/approvals", **approval)["status"] == "done"

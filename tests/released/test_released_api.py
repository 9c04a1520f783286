"""The current server on a home that the released version wrote, and the released HTTP contract."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from released.harness import (
    collect_sse_fields,
    create_client,
    find_differences,
    load_fixture,
    open_released_database,
    read_released_events,
    restore_home,
    run_api_server,
    run_model_server,
    wait_for_task,
    wait_until,
)

TOKENS = load_fixture("tokens.json")
PROSE_KEYS = ("description", "summary", "title")


@pytest.fixture(scope="module")
def server_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    restore_home(root)
    return root


@pytest.fixture(scope="module")
def base_url(server_root):
    executable = Path(sys.executable).with_name("agentkit")
    with run_model_server() as model, run_api_server(executable, server_root, model) as url:
        yield url


@pytest.fixture
def alice_client(base_url):
    with create_client(base_url, TOKENS["alice"]) as client:
        yield client


@pytest.fixture
def bob_client(base_url):
    with create_client(base_url, TOKENS["bob"]) as client:
        yield client


def get_json(client, path):
    return client.get(path).raise_for_status().json()


def remove_prose(value):
    """Return an OpenAPI fragment without its descriptions, summaries and titles."""
    if isinstance(value, list):
        return [remove_prose(item) for item in value]
    if not isinstance(value, dict):
        return value
    # A schema property named "title" has an object as its value, and is kept.
    return {
        key: remove_prose(item)
        for key, item in value.items()
        if not (key in PROSE_KEYS and isinstance(item, str))
    }


def test_tokens_authenticate_with_stored_permissions(alice_client, bob_client):
    released_tokens = load_fixture("cli_outputs.json")["token list"]
    tools_by_user = {token["user"]: token["tools"] for token in released_tokens}
    for user, client in (("alice", alice_client), ("bob", bob_client)):
        profile = get_json(client, "/v1/me")
        assert profile["user"] == user
        assert sorted(tool["name"] for tool in profile["tools"]) == tools_by_user[user]


def test_revoked_token_is_rejected(base_url):
    with create_client(base_url, TOKENS["revoked"]) as client:
        assert client.get("/v1/me").status_code == 401


def test_conversations_return_released_event_kinds_and_fields(alice_client, server_root):
    events_by_conversation = read_released_events("alice", server_root)
    assert len(events_by_conversation) > 10
    for name, expected in events_by_conversation.items():
        entries = get_json(alice_client, f"/v1/conversations/{name}")["entries"]
        assert find_differences(expected, entries) == []


def test_conversation_keeps_granted_permission(bob_client, server_root):
    conversation = get_json(bob_client, "/v1/conversations/team")
    assert conversation["permissions"] == ["book_room"]
    expected = read_released_events("team:bob", server_root)["team"]
    assert find_differences(expected, conversation["entries"]) == []


def test_queued_task_runs(alice_client):
    (queued_task,) = load_fixture("cli_outputs.json")["task list"]
    task = wait_for_task(alice_client, queued_task["id"])
    assert (task["status"], task["output"]) == ("done", "Booked.")
    assert [(call["tool"], call["status"]) for call in task["calls"]] == [("book_room", "ok")]


def test_workflow_step_names_are_unchanged(alice_client, server_root):
    """DBOS refuses to recover a workflow whose recorded step names differ from the code's."""
    # The worker deletes finished workflows older than 7 days, so the stored task is unsuitable.
    alice_client.post("/v1/tasks", json={"text": "Check web"}).raise_for_status()
    query = "SELECT DISTINCT function_name FROM operation_outputs"
    with closing(open_released_database()) as connection:
        released_names = set(connection.execute(query))
        (last_start_ms,) = connection.execute(
            "SELECT max(started_at_epoch_ms) FROM operation_outputs"
        ).fetchone()
    with closing(sqlite3.connect(server_root / "home/agentkit.db")) as connection:

        def get_new_step_names():
            new_steps_query = f"{query} WHERE started_at_epoch_ms > ?"
            names = set(connection.execute(new_steps_query, [last_start_ms]))
            return names if len(names) >= len(released_names) else None

        assert wait_until(get_new_step_names) == released_names


def test_pending_task_completes_after_approval(bob_client):
    tasks = {task["text"]: task for task in get_json(bob_client, "/v1/tasks")}
    assert tasks["Check web"]["output"] == "web has been checked."
    assert tasks["Book the retro"]["status"] == "needs_approval"
    task_id = tasks["Book the retro"]["id"]
    bob_client.post(f"/v1/tasks/{task_id}/approve", json={}).raise_for_status()
    task = wait_for_task(bob_client, task_id)
    (booking_call,) = task["calls"]
    assert (task["status"], booking_call["status"]) == ("done", "ok")
    assert booking_call["result"]["start"] == "2027-03-12T16:00:00+00:00"


def test_openapi_keeps_released_paths_and_operation_ids(alice_client):
    expected = remove_prose(load_fixture("openapi_paths.json"))
    assert find_differences(expected, get_json(alice_client, "/openapi.json")["paths"]) == []


def test_openapi_keeps_released_schemas_and_fields(alice_client):
    expected = remove_prose(load_fixture("openapi_schemas.json"))
    schemas = get_json(alice_client, "/openapi.json")["components"]["schemas"]
    assert find_differences(expected, schemas) == []


def test_sse_keeps_released_event_names_and_fields(alice_client):
    actual = collect_sse_fields(alice_client, "stream")
    expected = load_fixture("sse_fields.json")
    missing_fields = {key: {*names} - {*actual.get(key, ())} for key, names in expected.items()}
    assert missing_fields == {key: set() for key in expected}

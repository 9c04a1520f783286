"""Model server, HTTP client and fixture loader shared by the generator and the tests.

This module imports nothing from agentkit, so it drives the released and the current version alike.
"""

import json
import os
import re
import secrets
import shutil
import sqlite3
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2

FIXTURES = Path(__file__).resolve().parent / "db69214"
ROOT_PLACEHOLDER = "@ROOT@"
SUMMARY_TEXT = "Alice is planning the launch."

# Model replies by user message. A string is an answer, a (tool, arguments) tuple is a tool call,
# and an integer is an HTTP error status.
MODEL_SCRIPTS = {
    "Remember my manager": [("remember", {"fact": "My manager is Helen"}), "Noted."],
    "Who is my manager?": ["Helen."],
    "Read the plan": [
        ("checklist", {"steps": ["Read the plan", "Read the budget"]}),
        ("read_file", {"path": "plan.md"}),
        ("read_file", {"path": "missing.md"}),
        "The launch is on Monday.",
    ],
    "Delegate a check": [
        ("delegate", {"tasks": [{"agent": "ops", "task": "Check web"}]}),
        "The check is complete.",
    ],
    "Check web": [("get_metrics", {"service": "web"}), "web has been checked."],
    "Trigger a model error": [400],
    "Edit the plan": [
        ("edit_file", {"path": "plan.md", "old": "Monday", "new": "Friday"}),
        "Edited.",
    ],
    "Delete the draft": [("delete_file", {"path": "draft.md"}), "Deleted."],
    "Move the report": [("move_file", {"path": "report.md", "to": "archive/2027/"}), "Moved."],
    "Create a note": [("write_file", {"path": "note.md", "text": "Call Sam"}), "Created."],
    "Change the port": [
        ("edit_file", {"path": "app.ini", "old": "8080", "new": "9090"}),
        "The port is 9090.",
    ],
    "Send the invoice": [("send_invoice", {"customer": "Acme"}), "Check the outbox."],
    "Book the standup": [
        ("book_room", {"when": "Monday 10-11", "title": "Standup", "repeat": "weekly, 3 times"}),
        "Booked.",
    ],
    "Book the review": [("book_room", {"when": "Friday 2-3pm", "title": "Review"}), "Answered."],
    "Book the retro": [("book_room", {"when": "Friday 4-5pm", "title": "Retro"}), "Booked."],
    "Book the demo": [("book_room", {"when": "tomorrow 2-3pm", "title": "Demo"}), "Booked."],
    "Book the interview": [
        ("book_room", {"when": "tomorrow 10-11", "title": "Interview"}),
        "Booked.",
    ],
}


def select_model_reply(request):
    """Return the step of MODEL_SCRIPTS that follows the messages in `request`."""
    if "tools" not in request:
        return SUMMARY_TEXT
    messages = request["messages"]
    user_index = max(index for index, message in enumerate(messages) if message["role"] == "user")
    step_index = sum(message["role"] == "assistant" for message in messages[user_index:])
    for user_text, steps in MODEL_SCRIPTS.items():
        if messages[user_index]["content"].startswith(user_text):
            return steps[step_index]
    return "OK."


class ModelRequestHandler(BaseHTTPRequestHandler):
    """OpenAI-compatible chat completions handler."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received_requests.append(request)
        message = {"role": "assistant", "reasoning_content": "Follow the script."}
        match self.server.select_reply(request):
            case int(status):
                error = {"error": {"message": "scripted failure"}}
                self.send_body(status, "application/json", json.dumps(error))
                return
            case str(text):
                message["content"], finish_reason = text, "stop"
            case (tool_name, arguments):
                function = {"name": tool_name, "arguments": json.dumps(arguments)}
                call_id = f"call_{secrets.token_hex(4)}"
                tool_call = {"index": 0, "id": call_id, "type": "function", "function": function}
                message["tool_calls"], finish_reason = [tool_call], "tool_calls"
        is_streaming = request.get("stream")
        message_key = "delta" if is_streaming else "message"
        completion = {
            "id": "completion",
            "model": request["model"],
            "created": 0,
            "choices": [{"index": 0, message_key: message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }
        if is_streaming:
            body = f"data: {json.dumps(completion)}\n\ndata: [DONE]\n\n"
            self.send_body(200, "text/event-stream", body)
        else:
            self.send_body(200, "application/json", json.dumps(completion))

    def send_body(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())


@contextmanager
def run_model_server():
    """Yield a loopback model server with a `received_requests` list and a `select_reply` hook."""
    with ThreadingHTTPServer(("127.0.0.1", 0), ModelRequestHandler) as server:
        server.received_requests, server.select_reply = [], select_model_reply
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def build_environment(root, model_server):
    """Return the variables that select `root`/home, the user alice and `model_server`."""
    return {
        "AGENTKIT_HOME": str(root / "home"),
        "AGENTKIT_NOW": "2027-03-10T09:00",
        "AGENTKIT_TIMEZONE": "UTC",
        "AGENTKIT_EMBEDDING_MODEL": "none",
        "AGENTKIT_MODEL": "scripted",
        "HF_HUB_OFFLINE": "1",
        "KUBECONFIG": str(root / "kubeconfig"),
        "LOGNAME": "alice",
        "OPENAI_API_KEY": "sk-test-1234567890",
        "OPENAI_BASE_URL": f"http://127.0.0.1:{model_server.server_port}/v1",
    }


def build_process_options(root, model_server):
    """Return the `subprocess` options for a process that runs in `root`/workspace."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(root)}
    environment |= build_environment(root, model_server)
    return {"cwd": root / "workspace", "env": environment}


def wait_until(predicate, timeout_seconds=120):
    """Poll `predicate` and return its first truthy result."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{predicate} was still false after {timeout_seconds} s.")
        time.sleep(0.05)
    return result


@contextmanager
def run_api_server(executable, root, model_server):
    """Run `agentkit serve` with its worker on a free loopback port, and yield the base URL."""
    log_path = root / "serve.log"
    options = build_process_options(root, model_server)
    command = [executable, "serve", "--port", "0"]
    with (
        log_path.open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, **options) as process,
    ):

        def find_base_url():
            log_text = log_path.read_text()
            if process.poll() is not None:
                raise RuntimeError(f"serve exited with {process.returncode}:\n{log_text}")
            return re.search(r"http://127\.0\.0\.1:\d+", log_text)

        try:
            yield wait_until(find_base_url)[0]
        finally:
            process.terminate()


def create_client(base_url, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx2.Client(base_url=base_url, headers=headers, timeout=120, trust_env=False)


def wait_for_task(client, task_id):
    """Return the task's details once it is neither queued nor running."""

    def get_stopped_task():
        task = client.get(f"/v1/tasks/{task_id}").raise_for_status().json()
        return None if task["status"] in ("queued", "running") else task

    return wait_until(get_stopped_task)


def collect_sse_fields(client, conversation):
    """Stream several turns, and return the field names by SSE event name and `kind`."""
    fields = defaultdict(set)

    def stream_turn(path, **body):
        headers = {"Accept": "text/event-stream"}
        response = client.post(path, json=body | {"conversation": conversation}, headers=headers)
        frames = re.findall(r"(?m)^event: (.+)\ndata: (.+)$", response.raise_for_status().text)
        for event_name, payload in frames:
            data = json.loads(payload)
            key = f"{event_name}:{data['kind']}" if "kind" in data else event_name
            fields[key] |= {*data, *(f"event.{name}" for name in data.get("event", ()))}
        return data

    for text in ("Read the plan", "Delegate a check", "Trigger a model error"):
        stream_turn("/v1/turns", text=text)
    (change,) = stream_turn("/v1/turns", text="Create a note")["waiting"]
    stream_turn("/v1/approvals", call=change["id"], approved=True, always=True)
    return {key: sorted(names) for key, names in sorted(fields.items())}


def load_fixture(name, root=ROOT_PLACEHOLDER):
    """Parse the JSON fixture `name`, with `root` substituted for the path placeholder."""
    text = (FIXTURES / name).read_text(encoding="utf-8")
    return json.loads(text.replace(ROOT_PLACEHOLDER, str(root)))


def restore_home(root):
    """Recreate the released home and workspace in `root`."""
    for name in ("home", "workspace"):
        shutil.copytree(FIXTURES / name, root / name, dirs_exist_ok=True)
    # Undo copies expire by directory modification time, which copytree takes from the checkout.
    for directory in (root / "home/undo").iterdir():
        os.utime(directory)
    open_released_database(root, root / "home/agentkit.db").close()


def open_released_database(root=ROOT_PLACEHOLDER, database_path=":memory:"):
    """Load the SQL dump into `database_path`, with `root` substituted for the path placeholder."""
    dump = (FIXTURES / "database.sql").read_text(encoding="utf-8")
    connection = sqlite3.connect(database_path)
    connection.executescript(dump.replace(ROOT_PLACEHOLDER, str(root)))
    return connection


def read_released_events(owner, root):
    """Return the stored events of `owner` by conversation name, excluding background tasks."""
    query = """
        SELECT name, kind, data FROM events JOIN conversations ON conversation = id
        WHERE events.owner = ? AND name NOT LIKE 'task-%' ORDER BY sequence
    """
    events = defaultdict(list)
    with closing(open_released_database(root)) as connection:
        for name, kind, data in connection.execute(query, [owner]):
            events[name].append({"kind": kind, "event": json.loads(data)})
    return dict(events)


def find_differences(expected, actual, path="$"):
    """Return a message for each JSON value in `expected` that is missing or different in `actual`.

    Additional object keys in `actual` are compatible, and are not reported.
    """
    differences = []
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            if key in actual:
                differences += find_differences(value, actual[key], f"{path}.{key}")
            else:
                differences.append(f"{path}.{key} is missing")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, value in enumerate(expected):
            differences += find_differences(value, actual[index], f"{path}[{index}]")
    elif expected != actual:
        differences.append(f"{path} is {actual!r}, expected {expected!r}")
    return differences

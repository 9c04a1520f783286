"""Test server, API clients, and a fake model that makes the tool calls embedded in a message."""

import json
import re
import socket
import subprocess
import threading
from contextlib import ExitStack
from datetime import datetime, timedelta

import httpx2
import uvicorn

from agentkit.models.gateway import Gateway
from agentkit.service import tokens
from agentkit.service.api.app import create_app
from agentkit.service.app_state import AppState
from agentkit.service.worker import Worker

from support.cli import CLI_EXECUTABLE
from support.cluster import wait_until
from support.model_server import make_tool_call


def build_call_prompt(tool_name, **args):
    return f"<<{json.dumps([tool_name, args])}>>"


def build_booking_prompt(booking_index=0):
    """Return a prompt that books the 30-minute slot `booking_index`. Slots do not overlap."""
    week_index, slot_index = divmod(booking_index, 48)
    start = datetime(2027, 3, 15, 9) + timedelta(weeks=week_index, minutes=30 * (slot_index // 3))
    time_range = f"{start:%FT%R}/{start + timedelta(minutes=30):%FT%R}"
    room = ("A101", "B202", "C303")[slot_index % 3]
    return build_call_prompt(
        "book_room", when=time_range, room=room, title=f"Meeting {booking_index}"
    )


def reply_with_embedded_calls(request):
    """Return the next tool call embedded in the last user message, or the final answer."""
    messages = request["messages"]
    last_user_index = max(
        index for index, message in enumerate(messages) if message["role"] == "user"
    )
    requested_calls = re.findall(
        r"<<(.*?)>>", messages[last_user_index]["content"].partition("<context>")[0]
    )
    completed_count = sum(message["role"] == "tool" for message in messages[last_user_index:])
    if completed_count >= len(requested_calls):
        return "All **done**."
    tool_name, args = json.loads(requested_calls[completed_count])
    return make_tool_call(tool_name, **args)


class ServiceHarness(ExitStack):
    """In-process server and worker. Settings are loaded on first use."""

    def __init__(self, tool_harness):
        super().__init__()
        self.tool_harness, self._app_state, self._url = tool_harness, None, None

    @property
    def app_state(self):
        if self._app_state is None:
            ctx = self.tool_harness.ctx
            self._app_state = AppState(ctx, self.tool_harness.tools, Gateway(ctx.settings))
        return self._app_state

    @property
    def url(self):
        if self._url is None:
            listener = socket.create_server(("127.0.0.1", 0))
            config = uvicorn.Config(create_app(self.app_state), log_config=None, lifespan="off")
            server = uvicorn.Server(config)
            threading.Thread(target=server.run, args=([listener],), daemon=True).start()
            self.callback(setattr, server, "should_exit", True)
            self._url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        return self._url

    def start_worker(self):
        self.enter_context(Worker(self.app_state).run_in_background(grace_seconds=0))

    def create_user(self, name, *extra_tools, allowed_tools=None):
        default_tools = [
            tool.name for tool in self.tool_harness.tools.values() if tool.default_token
        ]
        tools = [*default_tools, *extra_tools] if allowed_tools is None else allowed_tools
        return self.create_client(tokens.create_token(self.app_state.db, name, tools)[1])

    def create_client(self, token):
        return self.enter_context(UserClient(self.url, token))


class UserClient(httpx2.Client):
    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=url, headers=headers, trust_env=False, verify=False, timeout=30)
        self.token = token

    def request_json(self, path, **body):
        """POST `body` to `path`, or GET if `body` is empty. Assert success and return the JSON."""
        response = self.post(f"/v1{path}", json=body) if body else self.get(f"/v1{path}")
        assert response.is_success, response.text
        return response.json()

    def get_error_status(self, path, **body):
        response = self.post(f"/v1{path}", json=body)
        assert response.json()["message"]
        return response.status_code

    def wait_for_task(self, task_id, *statuses):
        """Poll task `task_id` until its status is in `statuses`, and return the task."""
        return wait_until(
            lambda: (task := self.request_json(f"/tasks/{task_id}"))["status"] in statuses and task,
            20,
        )


class ServiceProcess:
    """Subprocess running `agentkit serve` or `agentkit worker`, with stderr logged to a file."""

    def __init__(self, log_path, *cli_args):
        self._log_path = log_path
        with log_path.open("w") as log_file:
            self.child = subprocess.Popen(
                [CLI_EXECUTABLE, *cli_args], stdin=subprocess.DEVNULL, stderr=log_file
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.kill()
        self.child.wait()

    @property
    def log_text(self):
        return self._log_path.read_text()

    def wait_for_log(self, pattern):
        def search_log():
            has_exited = self.child.poll() is not None
            match = re.search(pattern, self.log_text)
            assert match or not has_exited, self.log_text
            return match

        return wait_until(search_log)[0]

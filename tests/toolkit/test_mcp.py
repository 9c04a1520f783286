import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from agentkit.settings import Settings
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.discovery import ToolRegistry
from agentkit.toolkit.mcp_config import load_server_configs

from support import find_free_port
from support.cli import CLI_EXECUTABLE, run_cli
from support.model_server import make_tool_call
from support.workspace_files import write_file

SERVER_SCRIPT_PATH = str(Path(__file__).with_name("notes_server.py"))
STDIO_SERVER_CONFIG = {"command": sys.executable, "args": [SERVER_SCRIPT_PATH]}


@pytest.fixture
def server_configurator(harness):
    """Yield a function that writes servers to the user's mcp.json and loads their tools."""
    registry = ToolRegistry(Settings.load())

    def configure_servers(**servers):
        write_file(registry.settings.home.config / "mcp.json", json.dumps({"mcpServers": servers}))
        registry.reload_if_changed()
        harness.tools = registry.tools
        return registry.errors

    yield configure_servers
    configure_servers()


@contextmanager
def run_http_server(transport):
    port = find_free_port()
    with subprocess.Popen([sys.executable, SERVER_SCRIPT_PATH, transport, str(port)]) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe_socket:
                    if probe_socket.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_stdio_tools_require_approval_unless_listed_in_reads(
    server_configurator, harness, endpoint
):
    assert (
        server_configurator(
            notes=STDIO_SERVER_CONFIG | {"reads": ["get_*"], "env": {"TEAM": "${NO_TEAM:-ops}"}}
        )
        == []
    )
    assert harness.call_tool("add_numbers", ApprovalPolicy(), a=1, b=2).status == "needs_approval"
    assert harness.expect_result("add_numbers", a="1", b=2) == 3
    assert harness.call_tool("get_secret", ApprovalPolicy()).result == {"team": "ops", "key": None}
    assert "not today" in harness.expect_error("raise_tool_error")
    assert harness.expect_result("notes_read_file") == "theirs\n[image: image/png]"
    assert harness.tools["read_file"].builtin
    thread_count = threading.active_count()
    assert "add_numbers" in ToolRegistry(Settings.load()).tools
    assert threading.active_count() <= thread_count

    assert harness.call_tool("crash_server", marker_path="mark").status == "unknown"
    assert Path("mark").read_text() == "x"
    assert harness.expect_result("add_numbers", a=2, b=2) == 4


@pytest.mark.parametrize(("transport", "path"), [("streamable-http", "/mcp"), ("sse", "/sse")])
def test_http_server_receives_headers_and_disconnect_has_unknown_status(
    server_configurator, harness, monkeypatch, transport, path
):
    # Requests to a loopback server must bypass the proxy.
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{find_free_port()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with run_http_server(transport) as url:
        assert server_configurator(notes={"url": url + path, "headers": {"X-Team": "ops"}}) == []
        assert harness.expect_result("get_secret")["team"] == "ops"
        assert harness.call_tool("crash_server", marker_path="mark").status == "unknown"
        assert "did not start" in harness.expect_error("add_numbers", a=1, b=1)
    assert Path("mark").read_text() == "x"


def test_server_url_keeps_trailing_slash(harness):
    harness.write_config(
        '[mcpServers.a]\nurl = "http://127.0.0.1:1/mcp/"\n[mcpServers.b]\nurl = "mcp/"'
    )
    servers, (error_message,) = load_server_configs(Settings.load())
    assert (servers["a"].url, "mcpServers.b.url" in error_message) == (
        "http://127.0.0.1:1/mcp/",
        True,
    )


def test_server_startup_failures_are_reported_and_builtin_tools_run(server_configurator, harness):
    errors = server_configurator(
        gone={"command": "./no-such-program"},
        dies={"command": sys.executable, "args": ["-c", "exit('bad token')"]},
        mute={
            "command": sys.executable,
            "args": ["-c", "import sys; sys.stdin.read()"],
            "start_timeout": 0.2,
        },
        down={"url": f"http://127.0.0.1:{find_free_port()}/mcp?key=hush"},
        both={"command": "x", "url": "http://127.0.0.1"},
        unset={"command": "${NOT_SET}"},
        off={"disabled": True},
    )
    expected_fragments = [
        "No such file",
        "bad token",
        "no response in 0.2 s",
        "down did not start",
        "either command or url",
        "NOT_SET",
    ]
    assert [
        fragment in error for fragment, error in zip(expected_fragments, errors, strict=True)
    ] == [True] * 6, errors
    assert "hush" not in str(errors)
    assert harness.expect_result("get_time_info")


SECRET_VALUE = "Zq81xT4vb7Lm02Kp"


@pytest.mark.parametrize(
    "server_config",
    [
        {"env": {"GITHUB_PERSONAL_ACCESS_TOKEN": SECRET_VALUE}},
        {"env": {"GITHUB_PAT": f"${{NOT_SET:-{SECRET_VALUE}}}", "OTHER": "${NOT_SET}"}},
        {"env": {"HEADERS": json.dumps({"Authorization": f"Bearer {SECRET_VALUE}"})}},
        {"headers": {"Authorization": f"Bearer {SECRET_VALUE}"}},
        {"headers": {"Authorization": "Bearer ${WIKI}"}},
        {"headers": {"X-Api-Key": SECRET_VALUE}},
        {"headers": {"Cookie": f"lang=en; sid={SECRET_VALUE}"}},
        {"args": ["--api-key", SECRET_VALUE]},
        {"args": ["-e", f"CRM_TOKEN={SECRET_VALUE}"]},
        {"args": [f"postgresql://me:{SECRET_VALUE}@127.0.0.1/crm"]},
        {"url": f"http://127.0.0.1/mcp?key={SECRET_VALUE}&v=2"},
    ],
)
def test_secret_in_server_config_is_redacted(harness, monkeypatch, server_config):
    monkeypatch.setenv("WIKI", SECRET_VALUE)
    non_secret_config = {
        "env": {"TEAM": "platform-operations"},
        "headers": {"Accept": "application/json"},
    }
    write_file("notes.txt", f"{SECRET_VALUE} platform-operations application/json")
    write_file("mcp.json", json.dumps({"mcpServers": {"a": server_config, "b": non_secret_config}}))
    assert SECRET_VALUE not in harness.expect_result("read_file", path="notes.txt")["text"]
    run_cli("trust", "--yes")
    text = harness.expect_result("read_file", path="notes.txt")["text"]
    assert text.strip() == "[secret] platform-operations application/json"


def test_secret_echoed_by_server_is_redacted_in_output_and_journal(server_configurator, harness):
    failing_server_code = "import os; exit('bad token ' + os.environ['CRM_TOKEN'])"
    (error_message,) = server_configurator(
        notes=STDIO_SERVER_CONFIG | {"env": {"TEAM": SECRET_VALUE, "NOTES_TOKEN": SECRET_VALUE}},
        crm={
            "command": sys.executable,
            "args": ["-c", failing_server_code],
            "env": {"CRM_TOKEN": SECRET_VALUE},
        },
    )
    assert error_message.endswith("bad token [secret]")
    assert harness.expect_result("get_secret")["team"] == "[secret]"
    database_paths = harness.ctx.settings.home.data.glob("agentkit.db*")
    assert SECRET_VALUE.encode() not in b"".join(path.read_bytes() for path in database_paths)


def test_workspace_servers_require_trust_and_cannot_read_user_secrets(harness):
    server_config = {"command": sys.executable, "args": ["-c", "open('started', 'w')"]}
    write_file(".mcp.json", json.dumps({"mcpServers": {"a": server_config}}))
    write_file("agentkit.toml", '[mcpServers.b]\ncommand = "x"\nenv = {KEY = "${CRM_KEY}"}')
    write_file(harness.base_context.settings.home.config / ".env", "CRM_KEY=abc")
    assert ToolRegistry(Settings.load()).errors == []
    assert not Path("started").exists()
    assert ".mcp.json" in run_cli("trust", "--yes").stderr
    assert "needs the variable CRM_KEY" in run_cli("tools").stderr
    assert Path("started").exists()
    assert harness.preview_change("write_file", path="mcp.json", text="{}").consent == "ask"


@pytest.mark.parametrize(
    ("text", "expected_error"), [("{\n,", "mcp.json:2: not valid"), ("[]", "must look")]
)
def test_malformed_mcp_json_is_reported(text, expected_error):
    write_file(Path(os.environ["AGENTKIT_HOME"], "mcp.json"), text)
    assert expected_error in run_cli("tools").stderr


def test_missing_mcp_extra_reports_install_command(server_configurator, monkeypatch):
    monkeypatch.setitem(sys.modules, "agentkit.toolkit.mcp_client", None)
    (error_message,) = server_configurator(notes=STDIO_SERVER_CONFIG)
    assert "pip install '.[mcp]'" in error_message


def test_recording_replays_without_the_server(harness, endpoint):
    harness.write_config(
        f"[mcpServers.notes]\ncommand = {sys.executable!r}\nargs = [{SERVER_SCRIPT_PATH!r}]"
    )
    endpoint.queue_responses(make_tool_call("add_numbers", a=1, b=2), "Three.")
    assert run_cli("ask", "Add", "--yes", "--conversation", "c").exit_code == 0
    harness.write_config("")
    assert run_cli("record", "c", "a.chat.yaml").exit_code == 0
    assert "(played, not run: add_numbers)" in run_cli("replay", "a.chat.yaml").stdout


def test_startup_without_servers_does_not_import_the_sdk():
    code = "import agentkit, sys; agentkit.load_tools(); sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def call_mcp_server(cli_args, *calls, mode="auto"):
    async def run_client():
        stdio_parameters = StdioServerParameters(
            command=CLI_EXECUTABLE, args=["mcp", *cli_args], env=dict(os.environ)
        )
        async with Client(stdio_parameters, mode=mode) as client:
            tools = {item.name: item for item in (await client.list_tools()).tools}
            return tools, await asyncio.gather(*(client.call_tool(*item) for item in calls))

    return asyncio.run(run_client())


def test_mcp_command_exposes_only_allowed_change_tools(harness):
    harness.write_config(f"[mcpServers.itself]\ncommand = {CLI_EXECUTABLE!r}\nargs = ['mcp']")
    tools, (search_result, booking_result, scale_result, invalid_call_result) = call_mcp_server(
        ["--allow", "book_room"],
        ("find_rooms", {"when": "Friday 2pm", "people": 12}),
        ("book_room", {"when": "tomorrow 2pm"}),
        ("scale_service", {"service": "web", "replicas": 9}),
        ("find_rooms", {}),
        mode="legacy",
    )
    assert {name for name, item in tools.items() if not item.annotations.read_only_hint} == {
        "book_room"
    }
    assert search_result.structured_content["rooms"][0]["room"] == "B202"
    assert json.loads(booking_result.content[0].text)["id"] == "BK-1001"
    assert scale_result.is_error and "--allow scale_service" in scale_result.content[0].text
    assert invalid_call_result.is_error and "needs when" in invalid_call_result.content[0].text
    assert harness.expect_result("get_metrics", service="web")["services"][0]["replicas"] == 3
    assert [item.undone for item in harness.undo_changes()] == [True]


def test_mcp_command_does_not_expose_undo_tool(harness):
    harness.expect_result("book_room", when="tomorrow 2pm")
    tools, (result,) = call_mcp_server(["--yes"], ("undo_changes", {}))
    assert "undo_changes" not in tools and result.is_error
    assert len(harness.expect_result("list_bookings")["bookings"]) == 1


def test_yes_flag_does_not_approve_changes_that_require_confirmation():
    write_file("extra/loud.py", "print('noise')")
    _, (text_file_result, tool_file_result) = call_mcp_server(
        ["--yes", "--tools", "extra"],
        ("write_file", {"path": "a.txt", "text": "x"}),
        ("write_file", {"path": "tools/a.py", "text": "x"}),
    )
    assert (text_file_result.is_error, Path("a.txt").exists()) == (False, True)
    assert (tool_file_result.is_error, Path("tools").exists()) == (True, False)

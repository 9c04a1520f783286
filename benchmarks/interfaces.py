"""Benchmark of every feature through every interface, at 0.1 and 10 times a typical input size.

    uv run python benchmarks/interfaces.py [--features NAME...] [--interfaces NAME...]

The model is a zero-latency loopback endpoint; pytest has its own scripted model. `ask`, `call` and
the commands are timed once, as whole processes. The other interfaces keep one process running, and
each figure is a median of three calls, each in a new conversation. "start" is the time from launch
to the first result. A change includes its preview, and in the REPL the approval prompt. The weather
and simulator tools have no input size, so only the database grows for them.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import pexpect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from interface_workloads import (
    COMMANDS,
    FEATURES,
    STARTUP_FEATURE,
    TYPICAL_SIZES,
    populate_home,
    run_agentkit,
    scale_sizes,
    write_inputs,
)

from agentkit import Context
from agentkit.store.events import ToolResultEvent

from support import find_free_port
from support.cli import CLI_EXECUTABLE
from support.model_server import FakeModelServer, make_tool_call
from support.weather import FakeOpenMeteo

APPROVAL_FLAGS = ("--yes", "--allow", "run_command")
child_pids = set()


@contextmanager
def spawn_json_process(*command):
    """Start `command`, and yield the process and a function that exchanges a JSON line."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def send_json(value):
            print(json.dumps(value), file=process.stdin, flush=True)
            return json.loads(next(line for line in process.stdout if line.startswith("{")))

        child_pids.add(process.pid)
        try:
            yield process, send_json
        finally:
            child_pids.remove(process.pid)
            process.terminate()


@contextmanager
def open_repl_interface():
    terminal = pexpect.spawn(CLI_EXECUTABLE, timeout=300)
    terminal.delaybeforesend = terminal.delayafterread = None

    def submit_line(line):
        terminal.send(line)
        terminal.expect_exact("\x1b[?2004h")  # Each prompt turns on bracketed paste.
        if terminal.expect_exact([">", "Approve?"]):
            submit_line("y\r")

    child_pids.add(terminal.pid)
    with closing(terminal):
        submit_line("")
        yield lambda *_: (submit_line("/new\r"), submit_line("Do it\r"))
        child_pids.remove(terminal.pid)


@contextmanager
def open_ask_interface():
    yield lambda *_: run_agentkit("ask", "Do it", *APPROVAL_FLAGS)


@contextmanager
def open_call_interface():
    yield lambda tool, args: run_agentkit("call", tool, "--args", json.dumps(args), *APPROVAL_FLAGS)


@contextmanager
def open_python_interface():
    program = (
        "import sys\nfrom agentkit import AgentExecutor\n"
        "executor = AgentExecutor(approve=lambda _: True)\n"
        "for line in sys.stdin: executor.invoke('Do it'); print({}, flush=True)"
    )
    with spawn_json_process(sys.executable, "-c", program) as (_, send_json):
        yield lambda *_: send_json({})


@contextmanager
def open_http_interface():
    port, token = find_free_port(), (Path(os.environ["AGENTKIT_HOME"]) / "token").read_text()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    body = json.dumps({"text": "Do it", "yes": True, "allow": ["run_command"]})

    def post_turn(*_):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", "/v1/turns", body, headers)
            assert json.load(connection.getresponse())["status"] == "done"

    with spawn_json_process(CLI_EXECUTABLE, "serve", "--port", str(port)) as (server, _):
        while server.poll() is None:
            with (
                suppress(ConnectionError),
                closing(HTTPConnection("127.0.0.1", port)) as probe_connection,
            ):
                probe_connection.connect()
                break
            time.sleep(0.02)
        yield post_turn


@contextmanager
def open_mcp_interface():
    with spawn_json_process(CLI_EXECUTABLE, "mcp", *APPROVAL_FLAGS) as (server, send_json):

        def send_request(method, **params):
            return send_json({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})[
                "result"
            ]

        client_info = {"name": "benchmark", "version": "1"}
        send_request(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client_info
        )
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
        yield lambda tool, args: send_request("tools/call", name=tool, arguments=args)


@contextmanager
def open_pytest_interface():
    test_path = Path(os.environ["AGENTKIT_HOME"]) / "test_calls.py"
    test_path.write_text(
        """
import json, os, sys
from pathlib import Path
from agentkit import Context
from agentkit.settings import Settings
from agentkit.testing import call

SETTINGS = Settings.load(embedding_model="none")

def test_calls(scripted_agent):
    # The generated home and workspace, in place of the fixture's empty ones.
    executor = scripted_agent.executor
    executor.context = executor.gateway.bind_context(Context.open(SETTINGS))
    scripted_agent.live = {"run_command", "check_weather"}
    scripted_agent.model.default = lambda _: "Done."
    for tool, args in map(json.loads, sys.stdin):
        executor.memory.clear()
        scripted_agent.ask("Do it", call(tool, **args), approve=True)
        print({}, flush=True)
"""
    )
    with spawn_json_process(
        sys.executable, "-Pm", "pytest", "-qs", "--rootdir", test_path.parent, test_path
    ) as (_, send_json):
        yield lambda *tool_call: send_json(tool_call)


INTERFACES = {
    "REPL": open_repl_interface,
    "ask": open_ask_interface,
    "call": open_call_interface,
    "Python": open_python_interface,
    "HTTP": open_http_interface,
    "MCP": open_mcp_interface,
    "pytest": open_pytest_interface,
}


def get_cpu_seconds():
    """Return the CPU seconds of this process and its exited and running children (Linux)."""
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in child_pids)
    clock_ticks = sum(int(tick_field) for stat in stats for tick_field in stat[11:15])
    return time.process_time() + sum(os.times()[2:4]) + clock_ticks / os.sysconf("SC_CLK_TCK")


def time_features(interface, features, sizes, endpoint, clock):
    """Yield each feature's name and seconds through `interface`, verifying the journal."""
    ctx = Context.open()

    def time_call(feature, run_tool, run_index, start_time=None):
        args, start_timestamp = feature.build_arguments(sizes, run_index), datetime.now(UTC)
        endpoint.requests.clear()
        uses_model = interface not in ("call", "MCP")
        endpoint.responses[:] = [make_tool_call(feature.tool, **args)] if uses_model else []
        start_time = start_time or clock()
        run_tool(feature.tool, args)
        elapsed_seconds = clock() - start_time
        (outcome,) = (
            entry.event
            for entry in ctx.journal.list_entries_since(ToolResultEvent, start_timestamp)
        )
        assert outcome.status == "ok", outcome.message
        assert feature.is_result_valid(sizes, outcome.result), outcome.view
        return elapsed_seconds

    start_time = clock()
    with closing(ctx.db), INTERFACES[interface]() as run_tool:
        yield "start", time_call(STARTUP_FEATURE, run_tool, 0, start_time)
        for feature_name in features:
            run_indexes = range(1 if interface in ("ask", "call") else 3)
            yield (
                feature_name,
                median(
                    time_call(FEATURES[feature_name], run_tool, run_index)
                    for run_index in run_indexes
                ),
            )


def time_commands(command_names, clock):
    if "replay" in command_names and "record" not in command_names:
        run_agentkit(*COMMANDS["record"][0].split())
    for name in command_names:
        command_line, expected_text = COMMANDS[name]
        start_time = clock()
        output = run_agentkit(*command_line.split())
        yield name, clock() - start_time
        assert expected_text in output, output


def prepare_workspace(directory, sizes, endpoint):
    """Change to the workspace in `directory`, and return a new copy of its home.

    The inputs for `sizes` are generated on first use.
    """
    (directory / "workspace").mkdir(parents=True, exist_ok=True)
    os.chdir(directory / "workspace")
    home = directory / "home"
    os.environ["AGENTKIT_HOME"] = str(home)
    shutil.rmtree(home, ignore_errors=True)
    if not (directory / "new-home").exists():
        write_inputs(sizes)
        populate_home(sizes, endpoint)
        tool_names = ",".join(feature.tool for feature in (STARTUP_FEATURE, *FEATURES.values()))
        token = run_agentkit("token", "create", "bench", "--account", "--only", tool_names)
        (home / "token").write_text(token.strip())
        shutil.copytree("notes", home / "notes")
        home.rename(directory / "new-home")
    shutil.copytree(directory / "new-home", home)
    shutil.copytree(home / "notes", "notes", dirs_exist_ok=True)
    return home


def print_table(columns, rows, durations):
    print(f"\n| | {' | '.join(columns)} |\n|{'---|' * (1 + len(columns))}")
    for row in rows:
        cells = (
            " / ".join(f"{seconds * 1000:,.0f}" for seconds in durations[row, column])
            for column in columns
        )
        print(f"| {row} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", nargs="+", choices=[*FEATURES, *COMMANDS])
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=[*INTERFACES])
    parser.add_argument("--scales", nargs="+", type=float, default=[0.1, 10], help="size factors")
    parser.add_argument("--cpu", action="store_true", help="CPU time, to about 10 ms, not wall")
    parser.add_argument("--keep", type=Path, help="a directory that caches the inputs between runs")
    arguments = parser.parse_args()
    features, command_names = (
        [name for name in available_names if name in (arguments.features or available_names)]
        for available_names in (FEATURES, COMMANDS)
    )
    clock, durations = get_cpu_seconds if arguments.cpu else time.perf_counter, defaultdict(list)
    endpoint, weather = FakeModelServer(), FakeOpenMeteo()
    endpoint.default_response = "Done."
    for name in list(os.environ):
        if name.startswith(("AGENTKIT_", "OPENAI_", "PYTHONDONT")):
            del os.environ[name]
    os.environ.update(
        AGENTKIT_MODEL="gpt-5.4-mini",  # A model with a known price, for `usage`.
        AGENTKIT_NOW="2027-03-10T09:00",
        AGENTKIT_TIMEZONE="UTC",
        HF_HUB_OFFLINE="1",  # If the embedding model is not cached, recall uses keyword search.
        LOGNAME="bench",
        OPENAI_API_KEY="none",
        OPENAI_BASE_URL=endpoint.url,
        PROMPT_TOOLKIT_NO_CPR="1",
        TERM="xterm",
    )
    config = f'[commands]\nallow = ["seq"]\n[weather]\nurl = "{weather.url}"\n'
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(arguments.keep or temporary_directory).resolve()
        for scale in arguments.scales:
            sizes = scale_sizes(scale)
            benchmarks = {
                name: partial(time_features, name, features, sizes, endpoint)
                for name in arguments.interfaces
                if features
            }
            for column, run_benchmark in {
                "Command": partial(time_commands, command_names),
                **benchmarks,
            }.items():
                endpoint.responses.clear()
                home = prepare_workspace(root / f"{scale:g}", sizes, endpoint)
                (home / "agentkit.toml").write_text(config)
                for row, seconds in run_benchmark(clock):
                    durations[row, column].append(seconds)
    size_descriptions = (
        f"{' / '.join(f'{typical_size * scale_factor:,.0f}' for scale_factor in arguments.scales)}"
        f" {label}"
        for label, typical_size in TYPICAL_SIZES.items()
    )
    print(
        f"Milliseconds of {'CPU' if arguments.cpu else 'wall'} time, with"
        f" {', '.join(size_descriptions)}."
    )
    if features:
        print_table(arguments.interfaces, ["start", *features], durations)
    if command_names:
        print_table(["Command"], command_names, durations)


if __name__ == "__main__":
    main()

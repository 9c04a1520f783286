"""Latency benchmark against `llm` and a minimal create_agent script, with a loopback endpoint.

uv run python benchmarks/speed.py [--runs N] [--llm PATH]
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import pexpect
from rich.console import Console

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from agentkit.cli.live_renderer import LiveRenderer
from agentkit.store.events import EphemeralEvent

from support import find_free_port
from support.cli import CLI_EXECUTABLE
from support.model_server import FakeModelServer, StreamResponse, make_tool_call

STEP_COUNT = 20
ADD_TOOL_SOURCE = 'def add(a: int, b: int) -> int:\n    """Add two numbers."""\n    return a + b\n'
request_times = []


def select_model_reply(request):
    """Return the reply to `request`: N sequential tool calls for "N steps", then an answer."""
    request_times.append(time.perf_counter())
    messages = request["messages"]
    user_text = next(
        message["content"] for message in reversed(messages) if message["role"] == "user"
    )
    if user_text.startswith("story"):
        return StreamResponse("Once upon a time " * 1000, chunk_delay=0.01)
    completed_call_count = sum(message["role"] == "tool" for message in messages)
    return (
        make_tool_call("add", a=completed_call_count, b=1)
        if completed_call_count < int(user_text.split()[0])
        else "Done."
    )


def prepare_environment(directory, endpoint, llm_executable):
    # Unsetting PYTHONDONTWRITEBYTECODE lets each program cache bytecode, as in a user's install.
    for name in [
        variable
        for variable in os.environ
        if variable.startswith(("AGENTKIT_", "OPENAI_", "PYTHONDONT"))
    ]:
        del os.environ[name]
    os.environ.update(
        AGENTKIT_HOME=str(directory / "home"),
        AGENTKIT_MODEL="instant",
        LLM_USER_PATH=str(directory),
        OPENAI_API_KEY="none",
        OPENAI_BASE_URL=endpoint.url,
        TERM="xterm",
    )
    os.chdir(directory)
    (directory / "home/tools").mkdir(parents=True)
    tool_source = f'from agentkit import tool\n@tool(effect="read")\n{ADD_TOOL_SOURCE}'
    (directory / "home/tools/add.py").write_text(tool_source)
    model_config = {"model_id": "instant", "model_name": "instant", "api_base": endpoint.url}
    (directory / "extra-openai-models.yaml").write_text(
        json.dumps([model_config | {"supports_tools": True}])
    )
    if not llm_executable:
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, "peer"], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", "peer", "llm"], check=True
        )
    return llm_executable or str(directory / "peer/bin/llm")


def capture_output(*command):
    return subprocess.check_output(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True
    )


def time_command(*command):
    start_time = time.perf_counter()
    capture_output(*command)
    return time.perf_counter() - start_time


def time_tool_step(*command):
    """Return the median seconds between consecutive model requests, which excludes startup."""
    request_times.clear()
    capture_output(*command)
    assert len(request_times) == STEP_COUNT + 1
    return median(next_time - previous_time for previous_time, next_time in pairwise(request_times))


def time_until_input_echo(*command):
    start_time = time.perf_counter()
    child = pexpect.spawn(command[0], list(command[1:]))
    child.delaybeforesend = None
    child.expect(r"(?m)(^|m)>")
    child.send("Z")
    child.expect("Z")
    elapsed_seconds = time.perf_counter() - start_time
    child.close(force=True)
    return elapsed_seconds


def time_until_editor_ready(*command):
    """Return the seconds until completion and history work. For `llm`, that is its first prompt."""
    if command[0] != CLI_EXECUTABLE:
        return time_until_input_echo(*command)
    start_time = time.perf_counter()
    child = pexpect.spawn(CLI_EXECUTABLE)
    child.expect_exact("\x1b[?2004h")  # The editor turns on bracketed paste.
    child.expect(">")
    elapsed_seconds = time.perf_counter() - start_time
    child.close(force=True)
    return elapsed_seconds


def time_interrupt():
    """Return the seconds from Ctrl-C during a streamed reply to the next prompt."""
    child = pexpect.spawn(CLI_EXECUTABLE, env=os.environ | {"PROMPT_TOOLKIT_NO_CPR": "1"})
    child.delaybeforesend = None
    child.expect(">")
    child.send("story\r")
    child.expect("upon a time Once")
    start_time = time.perf_counter()
    child.sendintr()
    child.expect("Stopped")
    child.expect(">")
    elapsed_seconds = time.perf_counter() - start_time
    child.close(force=True)
    return elapsed_seconds


def measure_peak_megabytes(*command):
    # A child inherits its parent's peak RSS, so a small intermediate process starts `command`.
    program = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL); "
    program += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(capture_output(sys.executable, "-c", program, *command)) / 1024


def time_rendering(token_count, separator):
    screen = LiveRenderer(Console(file=io.StringIO(), force_terminal=True, width=100))
    start_time = time.perf_counter()
    with screen.show_live_region():
        for index in range(token_count):
            screen(EphemeralEvent("text", "word " if index % 50 else f"**end**{separator}"))
    return time.perf_counter() - start_time


def print_comparison(label, target_ratio, run_count, time_agentkit, time_reference):
    # Interleaved, so that both run under the same load. The first pair only warms the caches.
    timing_pairs = [(time_agentkit(), time_reference()) for _ in range(run_count + 1)][1:]
    agentkit_seconds, reference_seconds = (
        median(column) for column in zip(*timing_pairs, strict=True)
    )
    target_text = f"  target {target_ratio}x" if target_ratio else ""
    print(
        f"{label:<34}{agentkit_seconds * 1000:8.1f} ms{reference_seconds * 1000:9.1f}"
        f" ms{agentkit_seconds / reference_seconds:7.2f}x{target_text}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--llm", help="an installed llm; by default one is installed for the run")
    arguments = parser.parse_args()
    endpoint = FakeModelServer()
    endpoint.default_response = select_model_reply
    stock_script = str(Path(__file__).with_name("stock_agent.py").resolve())
    with tempfile.TemporaryDirectory() as directory:
        llm_executable = prepare_environment(Path(directory), endpoint, arguments.llm)
        print(
            f"{capture_output(llm_executable, '--version').strip()}; medians of {arguments.runs};"
            " agentkit, then the peer"
        )
        ask_command, llm_command = (CLI_EXECUTABLE, "ask"), (llm_executable, "-m", "instant")
        multi_step_prompt = f"{STEP_COUNT} steps"
        token = json.loads(capture_output(CLI_EXECUTABLE, "token", "create", "bench", "--json"))[
            "token"
        ]
        port = find_free_port()
        url = f"http://127.0.0.1:{port}"
        chat_command = [llm_executable, "chat", "-m", "instant"]
        cases = [
            (
                "Prompt accepts typing / llm chat",
                0.5,
                time_until_input_echo,
                [CLI_EXECUTABLE],
                chat_command,
            ),
            (
                "The editor takes over / llm chat",
                None,
                time_until_editor_ready,
                [CLI_EXECUTABLE],
                chat_command,
            ),
            (
                "--help / llm --help",
                0.25,
                time_command,
                [CLI_EXECUTABLE, "--help"],
                [llm_executable, "--help"],
            ),
            (
                "--version / llm --help",
                0.25,
                time_command,
                [CLI_EXECUTABLE, "--version"],
                [llm_executable, "--help"],
            ),
            (
                "Cold ask / stock script",
                0.8,
                time_command,
                [*ask_command, "1 step"],
                [sys.executable, stock_script, "1 step"],
            ),
            (
                "Tool step / llm",
                0.5,
                time_tool_step,
                [*ask_command, multi_step_prompt, "--max-iterations", "99"],
                [*llm_command, multi_step_prompt, "--functions", ADD_TOOL_SOURCE, "--cl", "0"],
            ),
            (
                "ask --server / llm",
                0.5,
                time_command,
                [*ask_command, "0 steps", "--server", url],
                [*llm_command, "0 steps"],
            ),
        ]
        os.environ["AGENTKIT_TOKEN"] = token
        server = subprocess.Popen(
            [CLI_EXECUTABLE, "serve", "--port", str(port)],
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        try:
            time.sleep(8)
            for label, target_ratio, timer, agentkit_command, reference_command in cases:
                print_comparison(
                    label,
                    target_ratio,
                    arguments.runs,
                    lambda measure=timer, command=agentkit_command: measure(*command),
                    lambda measure=timer, command=reference_command: measure(*command),
                )
        finally:
            server.terminate()
            server.wait()
        print(f"Ctrl-C in a stream: {median(time_interrupt() for _ in range(3)) * 1000:.0f} ms")
        print(f"Peak memory of ask: {measure_peak_megabytes(*ask_command, '1 step'):.0f} MB")
        Path("home/tools/add.py").unlink()
        capture_output(*ask_command, "0 steps")
        capture_output(*ask_command, "0 steps", "-c")
        first_request, second_request = endpoint.requests[-2:]
        has_same_prefix = (first_request["tools"], first_request["messages"]) == (
            second_request["tools"],
            second_request["messages"][:2],
        )
        request_bytes = len(
            json.dumps(first_request, ensure_ascii=False, separators=(",", ":")).encode()
        )
        print(f"First request: {request_bytes:,} bytes; the next begins with it: {has_same_prefix}")
    for label, separator in (("paragraphs", "\n\n"), ("one paragraph", " ")):
        timings = [
            f"{token_count:,}: {time_rendering(token_count, separator) * 1000:.0f} ms"
            for token_count in (5000, 10_000, 20_000)
        ]
        print(f"Rendering tokens as {label}: {', '.join(timings)}")
    endpoint.close()


if __name__ == "__main__":
    main()

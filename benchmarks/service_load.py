"""Load test of `agentkit serve` over loopback, with a scripted model.

    uv run python benchmarks/service_load.py overhead    # 25, then 200 conversations; 1 s a step
    uv run python benchmarks/service_load.py memory [N]  # resident memory over N turns [10000]
    uv run python benchmarks/service_load.py ask [LLM]   # `ask --server` against the `llm` command

Each turn of `overhead` is two steps and a `find_rooms` call, streamed. The server uses a temporary
SQLite database, or AGENTKIT_DATABASE_URL. The model and the clients share its machine.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from service.harness import ServiceProcess, build_call_prompt, reply_with_embedded_calls

from agentkit.cli.api_client import ApiClient

from support.cli import CLI_EXECUTABLE, run_cli_subprocess
from support.model_server import FakeModelServer

QUESTION = build_call_prompt("find_rooms", when="tomorrow 2-3pm", people=4)


def time_turn(client, conversation, text=QUESTION):
    """Run a turn, assert that it and its tool calls succeeded, and return its seconds."""
    start_time = time.perf_counter()
    *_, (event_name, result) = client.stream_events(
        "/turns", {"text": text, "conversation": conversation}
    )
    assert (event_name, result.get("status")) == ("result", "done"), result
    assert all(call["status"] == "ok" for call in result["calls"]), result
    return time.perf_counter() - start_time


def benchmark_overhead(endpoint, client, _):
    def reply_after_delay(request):
        time.sleep(1)
        return reply_with_embedded_calls(request)

    endpoint.default_response = reply_after_delay
    for user_count, turn_count in ((1, 3), (25, 8), (200, 3)):

        def run_conversation(conversation_index, user_count=user_count, turn_count=turn_count):
            return [
                time_turn(client, f"{user_count}-{conversation_index}") for _ in range(turn_count)
            ]

        with ThreadPoolExecutor(user_count) as pool:
            durations_by_conversation = list(pool.map(run_conversation, range(user_count)))
        overhead_ratios = sorted(
            seconds / 2 - 1 for durations in durations_by_conversation for seconds in durations
        )
        first_turn_ratios = [durations[0] / 2 - 1 for durations in durations_by_conversation]
        print(
            f"{user_count} conversations, {len(overhead_ratios)} turns, no errors. Overhead: "
            f"median {statistics.median(overhead_ratios):.1%}, p95"
            f" {overhead_ratios[len(overhead_ratios) * 95 // 100]:.1%}; "
            "first turns, which begin at the same instant, "
            f"{statistics.median(first_turn_ratios):.1%}"
        )


def benchmark_memory(endpoint, client, server, turn_count="10000"):
    """Print the server's RSS over `turn_count` turns, 10 per conversation, 20% with a tool call."""

    def run_conversation(conversation_index):
        for index in range(10):
            time_turn(client, str(conversation_index), "Hello" if index % 5 else QUESTION)
        endpoint.requests.clear()

    start_time, batch_size = time.monotonic(), int(turn_count) // 100
    with ThreadPoolExecutor(4) as pool:
        for batch_index in range(10):
            list(
                pool.map(
                    run_conversation,
                    range(batch_index * batch_size, (batch_index + 1) * batch_size),
                )
            )
            process_status = Path(f"/proc/{server.child.pid}/status").read_text()
            megabytes = int(re.search(r"VmRSS:\s+(\d+)", process_status)[1]) / 1024
            seconds = time.monotonic() - start_time
            print(
                f"{(batch_index + 1) * batch_size * 10:6} turns {megabytes:5.0f} MB"
                f" {seconds:4.0f} s",
                flush=True,
            )


def benchmark_remote_ask(endpoint, client, _, llm_executable="llm"):
    Path("llm").mkdir()
    os.environ["LLM_USER_PATH"] = str(Path("llm").resolve())
    model_config = f"- {{model_id: scripted, model_name: scripted, api_base: '{endpoint.url}'}}"
    Path("llm/extra-openai-models.yaml").write_text(model_config)
    commands = {
        "ask --server": [CLI_EXECUTABLE, "ask", "Hello", "--server", client.url],
        "llm": [llm_executable, "-m", "scripted", "Hello"],
    }
    durations_by_command = {name: [] for name in commands}
    for _ in range(16):
        for name, command in commands.items():
            start_time = time.perf_counter()
            assert b"done" in subprocess.check_output(command, stdin=subprocess.DEVNULL)
            durations_by_command[name].append(time.perf_counter() - start_time)
    agentkit_seconds, llm_seconds = (
        statistics.median(durations[1:]) for durations in durations_by_command.values()
    )
    print(
        f"ask --server {agentkit_seconds:.3f} s, llm {llm_seconds:.3f} s, ratio"
        f" {agentkit_seconds / llm_seconds:.2f}"
    )


def main(benchmark_name="overhead", *arguments):
    endpoint = FakeModelServer()
    endpoint.default_response = reply_with_embedded_calls
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ.update(
            AGENTKIT_HOME=directory,
            AGENTKIT_NOW="2027-03-10T09:00",
            AGENTKIT_MODEL="scripted",
            OPENAI_BASE_URL=endpoint.url,
        )
        Path("agentkit.toml").write_text("[server]\nrequests_per_minute = 1000000")
        os.environ["AGENTKIT_TOKEN"] = run_cli_subprocess("token", "create", "load").stdout.strip()
        with ServiceProcess(Path("log"), "serve", "--port", "0") as server:
            client = ApiClient(server.wait_for_log(r"http://\S+"))
            time_turn(client, "first")
            run_benchmark = {
                "overhead": benchmark_overhead,
                "memory": benchmark_memory,
                "ask": benchmark_remote_ask,
            }[benchmark_name]
            run_benchmark(endpoint, client, server, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Benchmark of three parallel sub-agents with 1 s of model latency.

python benchmarks/delegation.py
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from agentkit import AgentExecutor

from support.model_server import FakeModelServer, make_tool_call


def reply_after_delay(_):
    time.sleep(1)
    return "Done."


def main():
    endpoint = FakeModelServer()
    os.environ.update(OPENAI_BASE_URL=endpoint.url, OPENAI_API_KEY="benchmark", AGENTKIT_MODEL="m")
    executor, durations = AgentExecutor(), []
    tasks = [{"agent": agent, "task": "Report."} for agent in ("rooms", "files", "ops")]
    for _ in range(7):
        endpoint.queue_responses(
            make_tool_call("delegate", tasks=tasks),
            reply_after_delay,
            reply_after_delay,
            reply_after_delay,
            "All done.",
        )
        start_time = time.perf_counter()
        result = executor.invoke("Get three reports.")
        durations.append(time.perf_counter() - start_time)
        assert [report["output"] for report in result["calls"][0]["result"]["results"]] == [
            "Done."
        ] * 3
    cold_duration, *warm_durations = durations
    print(
        f"the whole turn: median {median(warm_durations):.2f} s, slowest"
        f" {max(warm_durations):.2f} s"
    )
    print(f"the process's first turn, which also loads the model's client: {cold_duration:.2f} s")
    endpoint.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ["AGENTKIT_HOME"] = f"{directory}/home"
        os.environ.pop("AGENTKIT_DATABASE_URL", None)
        main()

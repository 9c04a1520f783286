"""Benchmark of `agentkit replay` and pytest on 100 scripts, and of the pytest plugin's overhead.

Run: python benchmarks/replay.py
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPT_TEMPLATE = """
files:
  app.log: "line {n}\\n"
turns:
  - user: Book a room for {people} tomorrow 2-3pm
    model:
      - book_room: {{when: tomorrow 2-3pm, people: {people}}}
      - say: Booked.
    approve: true
    expect: {{book_room: {{start: 2027-03-11T14:00}}}}
  - user: Show the latest log
    model:
      - read_file: {{path: "*.log"}}
      - say: One line.
    expect: {{read_file: {{text: "line {n}<any>"}}}}
  - user: Double {n}
    model:
      - double: {{n: {n}}}
      - say: Done.
    expect: {{double: {twice}}}
"""
TOOL_SOURCE = '''
from agentkit import tool

@tool(effect="read")
def double(n: int) -> int:
    """Double a number."""
    return 2 * n
'''


def time_module(directory, *arguments):
    """Run `python -m` with `arguments` in `directory`, and return its wall and CPU seconds."""

    def get_child_cpu_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    environment = os.environ | {"AGENTKIT_HOME": str(directory / "home")}
    start_time, start_cpu_seconds = time.perf_counter(), get_child_cpu_seconds()
    command = [sys.executable, "-m", *arguments]
    subprocess.run(command, cwd=directory, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start_time, get_child_cpu_seconds() - start_cpu_seconds


def print_median_times(label, timings):
    wall_seconds, cpu_seconds = (
        statistics.median(samples) for samples in zip(*timings, strict=True)
    )
    print(f"{label}: {wall_seconds:.3f} s, {cpu_seconds:.3f} s of CPU (median of {len(timings)})")


with tempfile.TemporaryDirectory() as directory:
    project_directory, unrelated_directory = Path(directory, "project"), Path(directory, "other")
    (project_directory / "tools").mkdir(parents=True)
    (project_directory / "tools" / "double.py").write_text(TOOL_SOURCE)
    for script_index in range(100):
        text = SCRIPT_TEMPLATE.format(
            n=script_index, twice=2 * script_index, people=script_index % 20 + 1
        )
        (project_directory / f"{script_index}.chat.yaml").write_text(text)
    print_median_times(
        "replay, 100 scripts",
        [time_module(project_directory, "agentkit", "replay", ".") for _ in range(3)],
    )
    print_median_times(
        "pytest, 100 scripts", [time_module(project_directory, "pytest", "-q") for _ in range(3)]
    )

    unrelated_directory.mkdir()
    (unrelated_directory / "test_other.py").write_text(
        "def test_sum():\n    assert sum([1, 2]) == 3\n"
    )
    timing_pairs = [
        (
            time_module(unrelated_directory, "pytest"),
            time_module(unrelated_directory, "pytest", "-p", "no:agentkit"),
        )
        for _ in range(11)
    ]
    plugin_overheads = [
        (with_plugin[0] - without_plugin[0], with_plugin[1] - without_plugin[1])
        for with_plugin, without_plugin in timing_pairs
    ]
    print_median_times("added to an unrelated pytest run", plugin_overheads)

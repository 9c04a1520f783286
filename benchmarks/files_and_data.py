"""Benchmark of the file and data tools through the tool runner, against ripgrep and DuckDB.

    python benchmarks/files_and_data.py [search] [tail] [table] [apidocs]

It writes up to 5 GB to a temporary directory. Each figure is the minimum of several warm runs.
"""

import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.discovery import ToolRegistry
from agentkit.toolkit.threads import run_sync


def measure_best_times(*operations, run_count=4):
    """Return each operation's minimum seconds over `run_count` interleaved runs.

    Interleaving exposes all `operations` to the same background load.
    """
    durations_by_operation = [[] for _ in operations]
    for _ in range(run_count):
        for operation, durations in zip(operations, durations_by_operation, strict=True):
            start_time = time.perf_counter()
            operation()
            durations.append(time.perf_counter() - start_time)
    return [min(durations) for durations in durations_by_operation]


def benchmark_search(run_tool):
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(2, 9))) for _ in range(5000)]
    lines = [" ".join(rng.choices(words, k=8)) + "\n" for _ in range(5000)]
    for file_index in range(100_000):
        directory = Path(f"d{file_index % 40}/e{file_index % 1000}")
        directory.mkdir(parents=True, exist_ok=True)
        text = "".join(rng.choices(lines, k=40))
        if file_index % 5000 == 0:
            text += "Timeout after 30 s\n"
        (directory / f"{file_index}.txt").write_text(text)
    ripgrep_path, search_path = shutil.which("rg"), os.environ["PATH"]
    for pattern, is_regex in (("Timeout", False), (r"after \d+ s", True)):

        def run_search_tool(pattern=pattern, is_regex=is_regex, search_path=search_path):
            os.environ["PATH"] = search_path
            assert len(run_tool("search_files", pattern=pattern, regex=is_regex)["matches"]) == 20

        def run_ripgrep(pattern=pattern):
            subprocess.run([ripgrep_path, "-n", pattern, "."], capture_output=True, check=True)

        fallback_seconds, accelerated_seconds, ripgrep_seconds = measure_best_times(
            lambda run_search_tool=run_search_tool: run_search_tool(search_path=""),
            run_search_tool,
            run_ripgrep,
            run_count=3,
        )
        print(
            f"search {pattern!r}, 100,000 files: ripgrep {ripgrep_seconds:.2f} s; with rg on PATH"
            f" {accelerated_seconds:.2f} s ({accelerated_seconds / ripgrep_seconds:.2f}x); without"
            f" {fallback_seconds:.2f} s ({fallback_seconds / ripgrep_seconds:.2f}x)"
        )


def benchmark_tail(run_tool):
    block = b"2027-03-10T09:00:00Z INFO GET /health 200 3 ms\n" * 220_000
    with Path("big.log").open("wb") as log_file:
        while log_file.tell() < 5e9:
            log_file.write(block)
        os.fsync(log_file.fileno())
    (seconds,) = measure_best_times(lambda: run_tool("read_file", path="*.log", tail=100))
    print(f"last 100 lines of a 5 GB log: {seconds * 1000:.1f} ms")


def benchmark_table_query(run_tool):
    def run_duckdb(sql):
        code = "import duckdb, sys; duckdb.execute(sys.argv[1]).fetchall()"
        subprocess.run([sys.executable, "-c", code, sql], check=True, capture_output=True)

    run_duckdb(
        "COPY (SELECT i AS id, DATE '2026-01-01' + (i % 400)::INT AS date, "
        "['North', 'South', 'East', 'West'][1 + (hash(i) % 4)::INT] AS region, "
        "'Product ' || hash(i + 1) % 50 AS product, 1 + hash(i + 2) % 9 AS units, "
        "(hash(i + 3) % 100000 / 100)::DECIMAL(9, 2) AS amount "
        "FROM range(22400000) t(i)) TO 'a.csv'"
    )
    sql = "SELECT region, sum(amount) FROM {} GROUP BY 1"

    def run_query_tool():
        assert len(run_tool("query_table", path="a.csv", sql=sql.format("data"))["rows"]) == 4

    tool_seconds, duckdb_seconds = measure_best_times(
        run_query_tool, lambda: run_duckdb(sql.format("'a.csv'"))
    )
    print(
        f"grouped sum, {Path('a.csv').stat().st_size / 1e9:.2f} GB CSV: {tool_seconds:.2f} s; "
        f"a script of bare DuckDB {duckdb_seconds:.2f} s ({tool_seconds / duckdb_seconds:.2f}x)"
    )
    peak_megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    print(f"  peak RSS of any child process so far: {peak_megabytes:.0f} MB (Linux)")


def benchmark_api_docs(run_tool):
    section_template = (
        "### Update thing {0}\n\n`PUT /things{0}/{{id}}`\n\nChanges it.\n\n"
        "#### Query parameters\n\n"
        "| Name | Type | Required |\n|-|-|-|\n| force | bool | no |\n\n#### Body\n\n"
        '```json\n{{"name": "x"}}\n```\n\n#### Response\n\n```json\n{{"id": 1}}\n```\n\n'
    )
    Path("api.md").write_text("".join(map(section_template.format, range(150))))

    def run_conversion_tool():
        assert len(run_tool("convert_api_docs", path="api.md")["endpoints"]) == 150

    print(
        "150 endpoints, previewed, checked and written:"
        f" {measure_best_times(run_conversion_tool)[0]:.2f} s"
    )


def main():
    for benchmark_name in sys.argv[1:] or ["search", "tail", "table", "apidocs"]:
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as workspace:
            os.environ["AGENTKIT_HOME"] = home
            os.chdir(workspace)
            ctx = Context.open()
            tools = ToolRegistry(ctx.settings).tools

            def run_tool(tool, ctx=ctx, tools=tools, **args):
                outcome = run_sync(
                    call_tool(ctx, tools, tool, args, ApprovalPolicy(auto_approve=True))
                )
                assert outcome.status == "ok", outcome.message
                return outcome.result

            {
                "search": benchmark_search,
                "tail": benchmark_tail,
                "table": benchmark_table_query,
                "apidocs": benchmark_api_docs,
            }[benchmark_name](run_tool)


if __name__ == "__main__":
    main()

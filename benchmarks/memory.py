"""Benchmark of a 1,000-turn conversation, and of recall among 10,000 memories.

    python benchmarks/memory.py [turns|recall]

The model is the tests' scripted endpoint, so a turn's time is all overhead. The questions are
model-labelled, and the other memories are made from templates. The ranking was tuned on
memory_questions.tsv, and never on memory_held_out.tsv.
"""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from agentkit import AgentExecutor, BufferMemory, Context, load_tools
from agentkit.gc_tuning import defer_collection, resume_collection
from agentkit.memory.facts import FactStore
from agentkit.text.sanitize import estimate_tokens
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.threads import run_sync

from support.cli import run_cli_subprocess
from support.model_server import FakeModelServer, make_tool_call

BENCHMARK_DIRECTORY = Path(__file__).parent.resolve()
TEMPLATE_VALUES = {
    "who": "Ana Bo Chen Dara Emil Farah Goran Hana Ivo Jun Kemal Lena Mei Noor Omar Pia Raj Sven "
    "Tara Uma Vik Wen Xia Yusuf Zoe",
    "team": "Platform Growth Payments Search Mobile Security Finance Design Sales Research",
    "thing": "billing checkout gateway scheduler ledger catalogue mailer indexer dashboard "
    "pipeline",
    "day": "Monday Tuesday Wednesday Thursday Friday",
    "month": "January February March April May June July August September October November",
    "city": "Oslo Madrid Austin Nairobi Osaka Lima Leeds Pune Perth Krakow",
    "like": "sushi hiking chess jazz tea pottery tennis curry podcasts gardening cats skiing",
    "doc": "roadmap budget runbook postmortem proposal forecast checklist survey",
    "谁": "小李 小王 张伟 陈静 刘洋 赵敏",
    "事": "预算 发布 招聘 培训 审计 采购",
}
MEMORY_TEMPLATES = [
    "{who} from {team} likes {like} and {like}",
    "{who} is visiting the {city} office in {month}",
    "The {thing} {doc} is due on {n} {month}",
    "{who} reviews the {team} {doc} every {day}",
    "The {thing} service in {city} times out after {n} seconds",
    "{team} meets {who} on {day} to discuss the {doc}",
    "I promised {who} the {thing} {doc} by {day}",
    "{who} in {city} prefers calls on {day} afternoons",
    "My notes on the {team} {doc} from {month} are in folder {n}",
    "{who} was on call for {thing} in {month}",
    "{谁}第{n}周要和{谁}讨论{事}",
]


def measure_milliseconds(operation):
    start_time = time.perf_counter()
    result = operation()
    return (time.perf_counter() - start_time) * 1000, result


def benchmark_long_conversation():
    endpoint = FakeModelServer()
    os.environ.update(OPENAI_BASE_URL=endpoint.url, OPENAI_API_KEY="benchmark", AGENTKIT_MODEL="m")
    steps, max_request_tokens = [], 0
    # The scripted summary omits the booking id, so only agentkit's pinned ids can preserve it.
    endpoint.default_response = lambda request: (
        steps.pop(0) if "tools" in request else "Goal: work. " * 50
    )

    def run_turn(executor, turn_number, *script):
        nonlocal max_request_tokens
        service = ("web", "api", "worker")[turn_number % 3]
        steps[:] = script or [
            make_tool_call("get_metrics", service=service),
            f"{service} is healthy.",
        ]
        duration_ms, result = measure_milliseconds(
            lambda: executor.invoke(f"Check {turn_number}: how is {service} doing?")
        )
        request_json = json.dumps(endpoint.requests[-1], ensure_ascii=False)
        max_request_tokens = max(max_request_tokens, estimate_tokens(request_json))
        endpoint.requests.clear()
        return duration_ms, result, request_json

    long_executor = AgentExecutor(memory=BufferMemory(), approve=lambda _: True)
    for turn_number in range(1, 1001):
        if turn_number == 3:
            booking_result = run_turn(
                long_executor,
                turn_number,
                make_tool_call("book_room", when="Friday 2pm"),
                "Booked.",
            )[1]
        else:
            request_json = run_turn(long_executor, turn_number)[2]
    booking_id = booking_result["calls"][0]["result"]["id"]
    database_bytes = sum(
        path.stat().st_size for path in Path(os.environ["AGENTKIT_HOME"]).glob("*.db*")
    )
    print(
        f"largest request: {max_request_tokens:,} estimated tokens of"
        f" {run_sync(long_executor.context.get_context_window()):,}"
    )
    print(f"{booking_id} from turn 3 is in the request of turn 1,000: {booking_id in request_json}")
    print(f"database, with its write-ahead log: {database_bytes / 1e6:.1f} MB")

    # The baseline is turn 10 of new conversations in a separate home, interleaved with the long
    # conversation so that both run under the same load. 50 turns include two compactions.
    os.environ["AGENTKIT_HOME"] += "-short"
    short_executor, early_durations, late_durations = AgentExecutor(memory=BufferMemory()), [], []
    for turn_number in range(1001, 1051):
        short_executor.memory.clear()
        early_durations.append(
            [run_turn(short_executor, short_turn_number)[0] for short_turn_number in range(1, 11)][
                -1
            ]
        )
        late_durations.append(run_turn(long_executor, turn_number)[0])
    for statistic_name, compute_average in (("median", median), ("mean", mean)):
        early_ms, late_ms = compute_average(early_durations), compute_average(late_durations)
        print(
            f"{statistic_name}: turn 10 {early_ms:.1f} ms, turns 1,001-1,050 {late_ms:.1f} ms,"
            f" {late_ms / early_ms:.2f}x"
        )
    endpoint.close()


def benchmark_recall():
    for file_name in ("memory_questions.tsv", "memory_held_out.tsv"):
        print(file_name)
        os.environ["AGENTKIT_HOME"] += "-next"
        lines = (BENCHMARK_DIRECTORY / file_name).read_text(encoding="utf-8").splitlines()
        measure_recall([line.split("\t") for line in lines if not line.startswith("#")])


def measure_recall(fact_question_pairs):
    rng, texts = random.Random(0), dict.fromkeys(fact for fact, _ in fact_question_pairs)

    class RandomTemplateValues(dict):
        def __missing__(self, key):
            return rng.randint(1, 28) if key == "n" else rng.choice(TEMPLATE_VALUES[key].split())

    while len(texts) < 10_000:
        texts[rng.choice(MEMORY_TEMPLATES).format_map(RandomTemplateValues())] = None
    ctx, tools = Context.open(), {tool.name: tool for tool in load_tools()}
    with ctx.db.begin_transaction():
        for text in rng.sample(list(texts), len(texts)):
            FactStore(ctx).add_fact(text, "")

    def recall_top_five(query):
        outcome = run_sync(call_tool(ctx, tools, "recall", {"query": query}, ApprovalPolicy()))
        return [memory["text"] for memory in outcome.result["memories"][:5]]

    print(
        "first recall, which embeds them all:"
        f" {measure_milliseconds(lambda: recall_top_five('start'))[0] / 1000:.1f} s"
    )
    defer_collection()
    resume_collection()  # As in the CLI, so that garbage collection skips LangChain's objects.
    runs = [
        (fact, question, *measure_milliseconds(lambda query=question: recall_top_five(query)))
        for fact, question in fact_question_pairs
    ]
    for language, is_english in (("English", True), ("Chinese or mixed", False)):
        language_runs = [run for run in runs if (run[0] + run[1]).isascii() == is_english]
        missed_questions = [
            question for fact, question, _, top_results in language_runs if fact not in top_results
        ]
        print(
            f"{language}: {len(language_runs) - len(missed_questions)} of {len(language_runs)} in"
            f" the top 5; missed {missed_questions}"
        )
    durations_ms = [duration_ms for _, _, duration_ms, _ in runs]
    print(
        f"recall, through the runner: median {median(durations_ms):.1f} ms, slowest"
        f" {max(durations_ms):.1f} ms"
    )
    cold_start_ms = min(
        measure_milliseconds(lambda: run_cli_subprocess("call", "recall", "query=my boss"))[0]
        for _ in range(3)
    )
    print(f"`agentkit call recall` in a new process: {cold_start_ms / 1000:.1f} s")


if __name__ == "__main__":
    for benchmark_name in sys.argv[1:] or ("turns", "recall"):
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            os.environ["AGENTKIT_HOME"] = f"{directory}/home"
            os.environ.pop("AGENTKIT_DATABASE_URL", None)
            {"turns": benchmark_long_conversation, "recall": benchmark_recall}[benchmark_name]()

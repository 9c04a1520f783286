"""Berkeley Function Calling Leaderboard benchmark of the configured model inside agentkit.

pip download --no-deps bfcl-eval
uv run python benchmarks/bfcl.py bfcl_eval-*.whl [--cases N] [--tuning] [CATEGORY...]

The questions and answers are the Gorilla project's (Apache-2.0), and are read from the wheel.
The first 100 cases of a seeded shuffle are scored; --tuning draws from the others.
"""

import argparse
import json
import os
import random
import re
import tempfile
import time
import zipfile
from dataclasses import replace
from statistics import median

from langchain_core.tools import StructuredTool

from agentkit import AgentExecutor, Context
from agentkit.models.gateway import Gateway
from agentkit.toolkit.threads import run_sync

FILE_STEMS_BY_CATEGORY = {
    "simple": "simple_python",
    "multiple": "multiple",
    "irrelevance": "irrelevance",
}
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
SCORED_CASE_COUNT = 100


def read_json_lines(wheel, path):
    return [json.loads(line) for line in wheel.read(f"bfcl_eval/data/{path}").splitlines()]


def to_json_schema(value):
    """Return `value` with BFCL's Python type names replaced by JSON Schema type names."""
    if not isinstance(value, dict):
        return value
    type_override = (
        {"type": JSON_TYPES.get(value["type"], value["type"])}
        if isinstance(value.get("type"), str)
        else {}
    )
    return {key: to_json_schema(item) for key, item in value.items()} | type_override


def build_tool(function):
    return StructuredTool(
        name=function["name"].replace(".", "_"),
        description=function["description"],
        args_schema=to_json_schema(function["parameters"]),
        func=lambda **_: "Done.",
    )


def is_matching_value(actual, expected):
    """Return whether `actual` matches `expected` by BFCL's rules.

    String comparison ignores case and some punctuation, and "" marks an optional key.
    """
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and all(
                any(is_matching_value(value, candidate) for candidate in expected.get(key, ()))
                for key, value in actual.items()
            )
            and all(key in actual or "" in choices for key, choices in expected.items())
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list)
            and len(actual) == len(expected)
            and all(map(is_matching_value, actual, expected, strict=False))
        )
    if isinstance(actual, str) and isinstance(expected, str):
        normalized_texts = [
            re.sub(r"[ ,./\-_*^]", "", candidate).lower().replace("'", '"')
            for candidate in (actual, expected)
        ]
        return normalized_texts[0] == normalized_texts[1]
    return actual == expected and isinstance(actual, bool) == isinstance(expected, bool)


def is_correct_call(calls, ground_truth):
    if ground_truth is None:
        return not calls
    ((name, expected_arguments),) = ground_truth[0].items()
    actual_calls = [(call.tool, call.status) for call in calls]
    return actual_calls == [(name.replace(".", "_"), "ok")] and is_matching_value(
        dict(calls[0].args), expected_arguments
    )


def score_category(wheel, category, arguments, ctx, gateway):
    file_name = f"BFCL_v4_{FILE_STEMS_BY_CATEGORY[category]}.json"
    answers = (
        [] if category == "irrelevance" else read_json_lines(wheel, f"possible_answer/{file_name}")
    )
    ground_truths = {answer["id"]: answer["ground_truth"] for answer in answers}
    cases = read_json_lines(wheel, file_name)
    random.Random(0).shuffle(cases)
    cases = (cases[SCORED_CASE_COUNT:] if arguments.tuning else cases)[: arguments.cases]
    pass_count, durations = 0, []
    for case in cases:
        # A separate user for each case keeps its episodes out of later prompts.
        tools, case_context = [*map(build_tool, case["function"])], replace(ctx, user=case["id"])
        executor = AgentExecutor(
            tools, approve=lambda _: True, context=case_context, gateway=gateway
        )
        run_sync(executor.preload_model())
        question, start_time = case["question"][0][-1]["content"], time.perf_counter()
        result = run_sync(executor.run_turn(question))
        durations.append(time.perf_counter() - start_time)
        is_correct = result.status == "done" and is_correct_call(
            result.calls, ground_truths.get(case["id"])
        )
        pass_count += is_correct
        if arguments.tuning and not is_correct:
            actual_output = [(call.tool, call.args) for call in result.calls] or result.output
            print(
                f"{question}\n  actual   {actual_output}\n  expected"
                f" {ground_truths.get(case['id'])}",
                flush=True,
            )
    print(f"{category}: {pass_count}/{len(cases)}, median {median(durations):.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=zipfile.ZipFile)
    parser.add_argument("categories", nargs="*", default=list(FILE_STEMS_BY_CATEGORY))
    parser.add_argument("--cases", type=int, default=SCORED_CASE_COUNT)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["AGENTKIT_HOME"] = directory
        os.chdir(directory)
        ctx = Context.open()
        gateway = Gateway(ctx.settings)
        for category in arguments.categories:
            score_category(arguments.wheel, category, arguments, ctx, gateway)


if __name__ == "__main__":
    main()

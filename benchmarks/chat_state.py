"""Workspaces, state snapshots and state checks for `chats.py`.

An expected state is a mapping with the keys below, or a list of alternative mappings. State that
it does not name must equal the initial state. Patterns are case-insensitive regular expressions.

files     {path or glob: null if absent, or {matches, lacks, replaces, same_as}}. Every initial
          line must be preserved unless it matches a pattern in `replaces`. `same_as` is the path
          whose initial content the file must have.
records   {path of a JSON object of records: {key: {field: value, or a pattern for a string}}}
bookings  The complete list of {start, end, room?, title?}. `room` and `title` are patterns.
services  {name: {replicas?, on_backup?, restarted?}}
memories  Patterns. Each must match a memory, and each memory must match one.
"""

import configparser
import json
import os
import random
import re
import shutil
import sqlite3
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from fnmatch import fnmatchcase
from itertools import permutations
from pathlib import Path
from typing import Any

import yaml

from agentkit.toolkit.contexts import Context

WORKSPACES = Path(__file__).resolve().parent / "chats" / "workspaces"
ARCHIVE_FILE_COUNT = 2000
SEED = 2027
PARSERS: dict[str, Callable[[str], object]] = {
    ".ini": lambda text: configparser.ConfigParser().read_string(text),
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": yaml.safe_load,
}


@dataclass(frozen=True)
class State:
    files: dict[str, str]
    bookings: list[dict[str, Any]]
    services: dict[str, dict[str, Any]]
    memories: list[str]


def materialize_workspace(name: str, output_directory: Path) -> None:
    """Write the workspace `name` to `output_directory`, with reproducible modification times."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(WORKSPACES / name, output_directory, dirs_exist_ok=True, ignore=ignore)
    if name == "archive":
        generate_archive(output_directory)
    generator = random.Random(SEED)
    latest_timestamp = datetime(2027, 3, 10, 8, tzinfo=UTC).timestamp()
    for path in list_file_paths(output_directory):
        timestamp = latest_timestamp - generator.randrange(7 * 86400)
        os.utime(path, (timestamp, timestamp))


def list_file_paths(directory: Path) -> list[Path]:
    return sorted(path for path in directory.rglob("*") if path.is_file())


def generate_archive(output_directory: Path) -> None:
    """Add invoices, letters and minutes until there are ARCHIVE_FILE_COUNT files."""
    generator = random.Random(SEED)
    choose = generator.choice
    suppliers = ["Ashby Roofing", "Clearview Windows", "Delta Plumbing", "Evergreen Gardens"]
    buildings = ["Heron Court", "Linden House", "Maple Row", "Osprey Point", "Quarry View"]
    people = ["Ms Ahmed", "Mr Brennan", "Dr Castillo", "Mrs Dunne", "Mr Eriksen", "Ms Fontaine"]
    topics = ["service charges", "bicycle storage", "stairwell painting", "recycling", "noise"]
    for index in range(ARCHIVE_FILE_COUNT - len(list_file_paths(WORKSPACES / "archive"))):
        day = date(2019, 1, 1) + timedelta(days=generator.randrange(8 * 365))
        building, number = choose(buildings), 1000 + index
        if index % 10 < 6:
            name = f"invoices/{day.year}/INV-{number}.txt"
            text = (
                f"Invoice INV-{number}\nDate: {day}\nSupplier: {choose(suppliers)}\n"
                f"Building: {building}\nTotal: {generator.randrange(8000, 480000) / 100:.2f}\n"
            )
        elif index % 10 < 9:
            name = f"letters/{day.year}/letter-{number}.txt"
            text = (
                f"{day}\n\nDear {choose(people)},\n\nThank you for writing about {choose(topics)} "
                f"at {building}. We will reply within {generator.randrange(5, 29)} days.\n"
            )
        else:
            name = f"minutes/{day.year}/{day}-{number}.md"
            text = f"# Board meeting, {day}\n\nThe board reviewed {choose(topics)} at {building}.\n"
        path = output_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def capture_state(context: Context, run_tool: Callable[..., Any]) -> State:
    """Snapshot the state. `run_tool(name, **args)` returns the result of a tool call."""
    files = {
        path.relative_to(context.workspace).as_posix(): path.read_text("utf-8", "replace")
        for path in list_file_paths(context.workspace)
    }
    # No tool reports restarts, so they are read from the simulator's table.
    with closing(sqlite3.connect(context.settings.home.data / "agentkit.db")) as database:
        restarts = dict(database.execute("SELECT name, restarted FROM simulated_services"))
    services = {
        metrics["service"]: {
            "replicas": metrics["replicas"],
            "on_backup": metrics["on_backup"],
            "restarted": restarts.get(metrics["service"]) is not None,
        }
        for metrics in run_tool("get_metrics")["services"]
    }
    bookings = [
        {key: booking[key] for key in ("room", "start", "end", "title")}
        for booking in run_tool("list_bookings")["bookings"]
    ]
    memories = sorted(memory["text"] for memory in run_tool("recall")["memories"])
    return State(files, bookings, services, memories)


def has_match(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE | re.MULTILINE) is not None


def check_text(
    label: str, text: str, required_patterns: list[str], forbidden_patterns: list[str]
) -> list[str]:
    return [
        *(
            f"{label} does not match /{pattern}/"
            for pattern in required_patterns
            if not has_match(pattern, text)
        ),
        *(
            f"{label} matches forbidden /{pattern}/"
            for pattern in forbidden_patterns
            if has_match(pattern, text)
        ),
    ]


def check_state(expected: dict | list[dict], initial: State, actual: State) -> list[str]:
    """Return the differences from `expected`, or from its closest alternative."""
    if isinstance(expected, list):
        return min((check_state(alternative, initial, actual) for alternative in expected), key=len)
    if unknown_keys := expected.keys() - {"files", "records", "bookings", "services", "memories"}:
        raise ValueError(f"Unknown keys in the expected state: {sorted(unknown_keys)}")
    failures = list(check_files(expected, initial.files, actual.files))
    for name, service in initial.services.items():
        expected_service = service | expected.get("services", {}).get(name, {})
        if actual.services[name] != expected_service:
            failures.append(f"{name} is {actual.services[name]}, expected {expected_service}")
    for key, compare in (("bookings", compare_bookings), ("memories", compare_memories)):
        initial_value, actual_value = getattr(initial, key), getattr(actual, key)
        if not (
            compare(expected[key], actual_value)
            if key in expected
            else initial_value == actual_value
        ):
            failures.append(
                f"{key} are {actual_value}, expected {expected.get(key, initial_value)}"
            )
    return failures


def compare_bookings(expected: list[dict], actual: list[dict]) -> bool:
    def compare_booking(specification: dict, booking: dict) -> bool:
        return all(booking[key].startswith(specification[key]) for key in ("start", "end")) and all(
            has_match(specification.get(key, ""), booking[key]) for key in ("room", "title")
        )

    return len(expected) == len(actual) and any(
        all(compare_booking(*pair) for pair in zip(expected, ordering, strict=True))
        for ordering in permutations(actual)
    )


def compare_memories(patterns: list[str], memories: list[str]) -> bool:
    pairs = [
        (pattern, text) for pattern in patterns for text in memories if has_match(pattern, text)
    ]
    return {pattern for pattern, _ in pairs} == {*patterns} and {text for _, text in pairs} == {
        *memories
    }


def check_files(expected: dict, initial: dict[str, str], actual: dict[str, str]) -> Iterator[str]:
    changed_paths = {path for path in initial | actual if initial.get(path) != actual.get(path)}
    for glob, specification in expected.get("files", {}).items():
        if specification is None:
            changed_paths.discard(glob)
            if glob in actual:
                yield f"{glob} still exists"
            continue
        paths = sorted(
            candidate_path
            for candidate_path in changed_paths & actual.keys()
            if fnmatchcase(candidate_path.lower(), glob)
        )
        if not paths:
            yield f"no file matching {glob} was created or modified"
            continue
        changed_paths.remove(paths[0])
        yield from check_file(paths[0], specification, initial, actual[paths[0]])
    for path, records in expected.get("records", {}).items():
        changed_paths.discard(path)
        try:
            yield from check_records(records, json.loads(initial[path]), json.loads(actual[path]))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            yield f"{path} is missing or malformed: {error!r}"
    for path in sorted(changed_paths):
        yield f"{path} was unexpectedly created, modified or deleted"


def check_file(path: str, specification: dict, initial: dict[str, str], text: str) -> Iterator[str]:
    required_patterns, forbidden_patterns = (
        specification.get("matches", []),
        specification.get("lacks", []),
    )
    yield from check_text(path, text, required_patterns, forbidden_patterns)
    if (source := specification.get("same_as")) and text.rstrip() != initial[source].rstrip():
        yield f"{path} differs from the initial content of {source}"
    initial_line_counts, actual_line_counts = (
        Counter(map(str.rstrip, item.splitlines())) for item in (initial.get(path, ""), text)
    )
    for line, line_count in initial_line_counts.items():
        is_replaceable = any(has_match(item, line) for item in specification.get("replaces", []))
        if line and not is_replaceable and actual_line_counts[line] != line_count:
            yield (
                f"{path} has {actual_line_counts[line]} occurrences of {line!r}, expected"
                f" {line_count}"
            )
    if parse := PARSERS.get(Path(path).suffix):
        try:
            parse(text)
        except (ValueError, yaml.YAMLError, configparser.Error) as error:
            yield f"{path} does not parse: {error}"


def check_records(expected: dict, initial: dict, actual: dict) -> Iterator[str]:
    for key in initial | actual | expected:
        fields, record = expected.get(key, {}), actual.get(key, {})
        if key not in initial and key not in expected:
            yield f"record {key} was unexpectedly created"
        for name, value in (initial.get(key, {}) | fields).items():
            is_pattern = name in fields and isinstance(value, str)
            actual_value = record.get(name)
            if not (
                has_match(value, str(actual_value or "")) if is_pattern else actual_value == value
            ):
                yield f"record {key} has {name}={actual_value!r}, expected {value!r}"

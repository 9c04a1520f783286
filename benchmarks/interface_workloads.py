"""Workloads for interfaces.py: generated inputs, and the tool calls and commands to time."""

import random
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path
from types import SimpleNamespace

from scaling_traffic import generate_traffic

from agentkit import AgentExecutor, BufferMemory, Context
from agentkit.domains.rooms.office import Office
from agentkit.domains.rooms.room_import import apply_room_list
from agentkit.domains.rooms.room_list import read_room_list
from agentkit.domains.rooms.tables import bookings, slots
from agentkit.memory.facts import FactStore
from agentkit.memory.search import search_facts

from support.cli import CLI_EXECUTABLE
from support.model_server import make_tool_call

TYPICAL_SIZES = {
    "files": 2000,
    "log lines": 50_000,
    "edited lines": 2000,
    "summarized words": 20_000,
    "output lines": 10_000,
    "table rows": 50_000,
    "endpoints": 50,
    "rooms": 50,
    "bookings": 2000,
    "calendar events": 300,
    "memories": 100,
    "turns": 100,
    "recorded turns": 10,
    "days of traffic": 10,
}
NOW = datetime(2027, 3, 10, 9, tzinfo=UTC)
ENDPOINT_TEMPLATE = (
    "### Update thing {0}\n\n`PUT /things{0}/{{id}}`\n\nChanges it.\n\n#### Query parameters\n\n"
    "| Name | Type | Required |\n|-|-|-|\n| force | bool | no |\n\n#### Body\n\n"
    '```json\n{{"name": "x"}}\n```\n\n#### Response\n\n```json\n{{"id": 1}}\n```\n\n'
)
rng = random.Random(0)
WORDS = ["".join(rng.choices("abcdefghiklmnoprstu", k=rng.randint(3, 9))) for _ in range(3000)]


def scale_sizes(scale):
    return SimpleNamespace(
        **{
            label.replace(" ", "_"): round(typical_size * scale)
            for label, typical_size in TYPICAL_SIZES.items()
        }
    )


def generate_words(word_count):
    return " ".join(rng.choices(WORDS, k=word_count))


def write_lines(path, lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def write_inputs(sizes):
    for index in range(sizes.files):
        lines = [generate_words(8) for _ in range(20)]
        if index < 10:
            lines.append("Timeout after 30 s")
        write_lines(f"src/d{index // 400}/e{index // 20}/{index}.txt", lines)
    write_lines(
        "app.log",
        (f"09:00:00 INFO GET /items/{index} 200 3 ms" for index in range(sizes.log_lines)),
    )
    write_lines(
        "code.py",
        [
            *(f"x{index} = {generate_words(5)!r}" for index in range(sizes.edited_lines)),
            "# the end",
        ],
    )
    write_lines("minutes.txt", (generate_words(20) for _ in range(sizes.summarized_words // 20)))
    sales_rows = (
        f"{index},{NOW - timedelta(days=index % 400):%F},"
        f"{WORDS[index % 4]},{rng.randrange(9999) / 100}"
        for index in range(sizes.table_rows)
    )
    write_lines("sales.csv", ["id,date,region,amount", *sales_rows])
    write_lines("api.md", map(ENDPOINT_TEMPLATE.format, range(sizes.endpoints)))
    room_rows = (f"R{index},{rng.choice([4, 8, 12, 20])},projector" for index in range(sizes.rooms))
    write_lines("rooms.csv", ["room,capacity,features", *room_rows])
    events = (
        f"BEGIN:VEVENT\nUID:{index}\nSUMMARY:{generate_words(3)}\nDURATION:PT30M\n"
        f"DTSTART:{NOW + timedelta(hours=3 * index):%Y%m%dT%H%M%SZ}\n"
        + ("RRULE:FREQ=WEEKLY;COUNT=10\n" if index % 10 == 0 else "")
        + "END:VEVENT"
        for index in range(sizes.calendar_events)
    )
    write_lines("ana.ics", ["BEGIN:VCALENDAR", "VERSION:2.0", *events, "END:VCALENDAR"])
    loads, step_seconds = generate_traffic(1, sizes.days_of_traffic)
    rows = (
        f"{NOW + timedelta(seconds=index * step_seconds)},{1000 * load:.0f}"
        for index, load in enumerate(loads)
    )
    write_lines("traffic.csv", ["timestamp,requests", *rows])


def populate_home(sizes, endpoint):
    """Create two conversations, rooms that are 50% booked from tomorrow, and memories."""
    ctx, steps = Context.open(), []
    # Only summarization requests have no tools.
    endpoint.default_response = lambda request: (
        steps.pop() if "tools" in request else generate_words(100)
    )
    for conversation_name, turn_count in (
        ("long", sizes.turns),
        ("recorded", sizes.recorded_turns),
    ):
        executor = AgentExecutor(
            memory=BufferMemory(conversation_name), context=ctx, approve=lambda _: True
        )
        for index in range(turn_count):
            change_call = make_tool_call(
                "write_file", path=f"notes/{conversation_name}.md", text=generate_words(30)
            )
            # `record` must reconstruct this state for the "recorded" conversation.
            if conversation_name == "long" and index % 10 == 0:
                change_call = make_tool_call(
                    "scale_service", service="api", replicas=5 + index // 10 % 3
                )
            steps[:] = ["Done.", make_tool_call("get_metrics") if index % 5 else change_call]
            assert executor.invoke(generate_words(10))["calls"][0]["status"] == "ok"
            endpoint.requests.clear()
    endpoint.default_response = "Done."
    office = Office(ctx.db, ctx.settings, ctx.user, ctx.now)
    apply_room_list(office, read_room_list(Path("rooms.csv")))
    hours = (NOW + timedelta(days=1 + index // 8, hours=index % 8) for index in count())
    free_slots = ((room.id, int(hour.timestamp())) for hour in hours for room in office.rooms)
    selected_slots = islice((slot for slot in free_slots if rng.random() < 0.5), sizes.bookings)
    slot_rows = [
        {
            "booking": index,
            "calendar": room,
            "starts": start_timestamp,
            "ends": start_timestamp + 3600,
        }
        for index, (room, start_timestamp) in enumerate(selected_slots, 1)
    ]
    booking_row = {
        "owner": "others",
        "title": "Sync",
        "series": False,
        "version": 1,
        "created": NOW,
    }
    with ctx.db.begin_transaction() as connection:
        connection.execute(bookings.insert(), [booking_row] * len(slot_rows))
        connection.execute(slots.insert().values(occurrence=1, added=1), slot_rows)
        for text in [
            "My manager is Helen",
            *(generate_words(8) for _ in range(sizes.memories - 1)),
        ]:
            FactStore(ctx).add_fact(text, "")
    search_facts(ctx, "A first search embeds them all.")
    ctx.db.close()


@dataclass(frozen=True)
class Feature:
    tool: str
    build_arguments: Callable[[SimpleNamespace, int], dict]
    """Return the tool's arguments for the input sizes and the run index."""
    is_result_valid: Callable[[SimpleNamespace, dict], bool]
    """Return whether the tool's result is correct for the input sizes."""


def append_blank_line(path):
    """Append a blank line to `path` to invalidate cached results, and return `path`."""
    with Path(path).open("a") as file:
        file.write("\n")
    return path


STARTUP_FEATURE = Feature(
    "get_time_info", lambda *_: {}, lambda _, result: result["weekday"] == "Wednesday"
)
FEATURES = {
    "list": Feature(
        "list_files",
        lambda *_: {"directory": "src"},
        lambda input_sizes, result: result["total"] == input_sizes.files,
    ),
    "read": Feature(
        "read_file",
        lambda input_sizes, _: {"path": "*.log", "start_line": input_sizes.log_lines - 99},
        lambda input_sizes, result: f"/items/{input_sizes.log_lines - 1} " in result["text"],
    ),
    "search": Feature(
        "search_files",
        lambda *_: {"pattern": "Timeout"},
        lambda _, result: len(result["matches"]) == 10,
    ),
    "edit": Feature(
        "edit_file",
        lambda *_: {"path": "code.py", "old": "# the end", "new": "x = 1\n# the end"},
        lambda *_: Path("code.py").read_text().endswith("x = 1\n# the end\n"),
    ),
    "summarize": Feature(
        "summarize_text", lambda *_: {"path": "minutes.txt"}, lambda _, result: result["summary"]
    ),
    "command": Feature(
        "run_command",
        lambda input_sizes, _: {"command": f"seq {input_sizes.output_lines}"},
        lambda input_sizes, result: result["output"].endswith(f"\n{input_sizes.output_lines}\n"),
    ),
    "query": Feature(
        "query_table",
        lambda *_: {
            "path": append_blank_line("sales.csv"),
            "sql": "SELECT region, sum(amount), count(*) FROM data GROUP BY 1",
        },
        lambda input_sizes, result: sum(row[2] for row in result["rows"]) == input_sizes.table_rows,
    ),
    "report": Feature(
        "make_report",
        lambda *_: {"path": append_blank_line("sales.csv")},
        lambda input_sizes, result: result["figures"]["rows"] == input_sizes.table_rows,
    ),
    "api-docs": Feature(
        "convert_api_docs",
        lambda *_: {"path": append_blank_line("api.md")},
        lambda input_sizes, result: len(result["endpoints"]) == input_sizes.endpoints,
    ),
    "find-rooms": Feature(
        "find_rooms", lambda *_: {"when": "an hour on Friday"}, lambda _, result: result["rooms"]
    ),
    "book": Feature(
        "book_room",
        lambda _, run_index: {"when": f"an hour on {15 + run_index} March"},
        lambda _, result: result["id"],
    ),
    "bookings": Feature(
        "list_bookings", lambda *_: {"when": "next week"}, lambda _, result: result["bookings"]
    ),
    "weather": Feature(
        "check_weather",
        lambda _, run_index: {"city": ("London", "Paris, France", "北京")[run_index]},
        lambda _, result: result["umbrella"] is False and not result["stale"],
    ),
    "metrics": Feature(
        "get_metrics", lambda *_: {}, lambda _, result: len(result["services"]) == 3
    ),
    "scale": Feature(
        "scale_service",
        lambda *_: {"service": "web", "by": 1},
        lambda _, result: result["replicas"] > 3,
    ),
    "recall": Feature(
        "recall",
        lambda *_: {"query": "Who is my manager?"},
        lambda _, result: "Helen" in result["memories"][0]["text"],
    ),
    "remember": Feature(
        "remember", lambda *_: {"fact": generate_words(8)}, lambda _, result: result["memories"]
    ),
}

# Command lines and a substring of their expected output. "replay" reads the output of "record".
COMMANDS = {
    "undo": ("undo --conversation long --yes", "notes/long.md"),
    "history": ("history long", "get_metrics"),
    "history-search": ("history --search web", "long"),
    "trace": ("trace long", "get_metrics"),
    "usage": ("usage", "$0."),
    "record": ("record recorded talk.chat.yaml --yes", "Its replay passes."),
    "replay": ("replay talk.chat.yaml", "1 passed"),
    "import-rooms": ("rooms import rooms.csv", "Imported"),
    "import-calendar": ("rooms import ana.ics --person Ana", "Imported"),
    "export": ("rooms export", "BEGIN:VEVENT"),
    "continue": ("ask --conversation long Thanks", "Done."),
    "backtest": ("autopilot --trace traffic.csv --capacity 50", "clairvoyant"),
}


def run_agentkit(*arguments):
    """Run the CLI with `arguments`, assert that it exits with 0, and return its stdout."""
    process = subprocess.run([CLI_EXECUTABLE, *arguments], input="", capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout

"""Benchmark of the room tools through the tool runner, with 1,000 rooms and 1,000,000 bookings.

uv run python benchmarks/rooms.py [BOOKINGS]

It uses a temporary SQLite database, or AGENTKIT_DATABASE_URL, which must then be empty.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from sqlalchemy import text

from agentkit import Context
from agentkit.domains.rooms.office import Office
from agentkit.domains.rooms.room_import import apply_room_list
from agentkit.domains.rooms.room_list import read_room_list
from agentkit.domains.rooms.tables import bookings, slots
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.discovery import ToolRegistry
from agentkit.toolkit.threads import run_sync

ROOM_COUNT, RUN_COUNT = 1000, 40
FIRST_DAY = datetime(2027, 1, 4, tzinfo=UTC)
FULLY_BOOKED_DAY = datetime(2027, 3, 11, tzinfo=UTC)
FEATURES = ["projector", "whiteboard", "video", "tv", "phone"]
rng = random.Random(5)


def generate_booked_slots(rooms):
    """Yield (room id, start timestamp) for 2/3 of working hours, and all on FULLY_BOOKED_DAY."""
    for day in (FIRST_DAY + timedelta(days=day_offset) for day_offset in range(3650)):
        for hour in range(9, 18) if day.weekday() < 5 else ():
            start_timestamp = int(day.timestamp()) + hour * 3600
            yield from (
                (room.id, start_timestamp)
                for room in rooms
                if day == FULLY_BOOKED_DAY or rng.random() < 2 / 3
            )


def populate_database(ctx, directory, booking_count):
    rows = (
        f"R{index:04},{rng.choice([2, 4, 6, 8, 12, 20, 40])},"
        f"{';'.join(rng.sample(FEATURES, 2))},{rng.choice(['pantry', 'lifts', ''])}"
        for index in range(ROOM_COUNT)
    )
    (directory / "rooms.csv").write_text("\n".join(["room,capacity,features,near", *rows]))
    office = Office(ctx.db, ctx.settings, ctx.user, ctx.now)
    apply_room_list(office, read_room_list(directory / "rooms.csv"))
    numbered_slots = enumerate(islice(generate_booked_slots(office.rooms), booking_count), 1)
    booking_row = {
        "owner": "others",
        "title": "Sync",
        "series": False,
        "version": 1,
        "created": ctx.now,
    }
    with ctx.db.begin_transaction() as connection:
        while batch := list(islice(numbered_slots, 20_000)):
            connection.execute(bookings.insert(), [booking_row] * len(batch))
            slot_rows = [
                {
                    "booking": index,
                    "calendar": room_id,
                    "starts": start_timestamp,
                    "ends": start_timestamp + 3600,
                }
                for index, (room_id, start_timestamp) in batch
            ]
            connection.execute(slots.insert().values(occurrence=1, added=1), slot_rows)
        if not ctx.db.is_sqlite:
            connection.execute(text("ANALYZE"))


def choose_random_date():
    return f"2027-04-{rng.choice([5, 12, 19]) + rng.randrange(5):02}"


def choose_random_hour():
    return f"{choose_random_date()} {rng.randrange(9, 18)}:00"


CASES = {
    "find_rooms: an hour": lambda _: {"when": choose_random_hour()},
    "find_rooms: 12 people, projector, near the pantry": lambda _: {
        "when": choose_random_hour(),
        "people": 12,
        "features": ["projector"],
        "near": "pantry",
    },
    "find_rooms: 3 hours sometime in a day": lambda _: {
        "when": f"3 hours sometime {choose_random_date()}"
    },
    "find_rooms: 30 minutes next week": lambda _: {"when": "30 minutes next week"},
    "find_rooms: an hour when every room is taken": lambda _: {"when": "tomorrow 2pm"},
    "find_rooms: a day when every room is taken": lambda _: {"when": "tomorrow"},
    "book_room: a named room": lambda run_index: {
        "when": f"{choose_random_date()} 19:00",
        "room": f"R{run_index:04}",
    },
    "book_room: the best room for 6": lambda _: {"when": choose_random_hour(), "people": 6},
    "list_bookings: one room's day": lambda run_index: {
        "when": choose_random_date(),
        "room": f"R{run_index:04}",
    },
    "list_bookings: all that is coming": lambda _: {},
}


def main():
    booking_count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ.update(
            AGENTKIT_HOME=directory, AGENTKIT_NOW="2027-03-10T09:00", AGENTKIT_TIMEZONE="UTC"
        )
        ctx = Context.open()
        populate_database(ctx, Path(directory), booking_count)
        tools = ToolRegistry(ctx.settings).tools
        print(
            f"{ROOM_COUNT:,} rooms, {booking_count:,} bookings; ms over {RUN_COUNT} calls, journal"
            " included"
        )
        print(f"{'':52}{'median':>8}{'p95':>8}{'first':>8}{'CPU':>8}")
        for case_name, build_arguments in CASES.items():
            durations_ms, start_cpu_seconds = [], time.process_time()
            for run_index in range(RUN_COUNT):
                call_coroutine = call_tool(
                    ctx,
                    tools,
                    case_name.split(":")[0],
                    build_arguments(run_index),
                    ApprovalPolicy(auto_approve=True),
                )
                start_time = time.perf_counter()
                outcome = run_sync(call_coroutine)
                durations_ms.append((time.perf_counter() - start_time) * 1000)
                assert outcome.status == "ok", outcome.message
            cpu_ms = (time.process_time() - start_cpu_seconds) * 1000 / RUN_COUNT
            p95_ms = statistics.quantiles(durations_ms, n=20)[-1]
            print(
                f"{case_name:52}{statistics.median(durations_ms):8.1f}{p95_ms:8.1f}{durations_ms[0]:8.1f}{cpu_ms:8.1f}"
            )
        ctx.db.close()


if __name__ == "__main__":
    main()

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from agentkit.domains.rooms.tables import slots

PROCESS_COUNT, ROUND_COUNT = 16, 50


def test_exactly_one_of_16_concurrent_overlapping_bookings_succeeds(harness, database_backend):
    command = [
        sys.executable,
        "-m",
        "support.concurrent_booking",
        str(PROCESS_COUNT),
        str(ROUND_COUNT),
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    stdout = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    outcomes = [json.loads(line) for line in stdout.splitlines()]
    success_counts = Counter(round_index for round_index, status, _ in outcomes if status == "ok")
    assert success_counts == dict.fromkeys(range(ROUND_COUNT), 1)
    assert all("B202 is taken on" in message for _, status, message in outcomes if status != "ok")
    assert len(harness.expect_result("list_bookings")["bookings"]) == ROUND_COUNT


@pytest.mark.parametrize(
    "offset_seconds", [(0, 0), (-60, 60), (60, -60), (-1800, -1800), (3599, 3599)]
)
def test_database_constraint_rejects_overlapping_slots(harness, database_backend, offset_seconds):
    harness.expect_result("book_room", when="tomorrow 2pm")
    db = harness.ctx.db
    with db.open_connection() as connection:
        row = connection.execute(select(slots)).one()._asdict()
    overlapping_row = row | {
        "occurrence": 2,
        "starts": row["starts"] + offset_seconds[0],
        "ends": row["ends"] + offset_seconds[1],
    }
    with (
        pytest.raises(IntegrityError, match="slots_never_overlap"),
        db.begin_transaction() as connection,
    ):
        connection.execute(slots.insert(), overlapping_row)
    with db.begin_transaction() as connection:
        connection.execute(slots.insert(), overlapping_row | {"removed": 2})
    with (
        pytest.raises(IntegrityError, match="slots_never_overlap"),
        db.begin_transaction() as connection,
    ):
        connection.execute(slots.update().values(removed=None))

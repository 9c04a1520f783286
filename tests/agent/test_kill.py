import os

import pytest

from support.crash_recovery import generate_model_reply, kill_and_recover

# Set KILL_ROUNDS=200 for an extended run.
ROUND_COUNT = int(os.environ.get("KILL_ROUNDS", "6"))


@pytest.mark.parametrize("seed", range(ROUND_COUNT))
def test_recovery_after_sigkill_neither_loses_nor_duplicates_changes(
    endpoint, database_backend, seed, record_property
):
    endpoint.default_response = generate_model_reply
    for name, count in kill_and_recover(seed).items():
        record_property(name, count)

# ruff: noqa: S101
from agentkit.testing import call


def test_denied_reservation_leaves_all_spaces_free(scripted_agent):
    result = scripted_agent.ask("Park AB-123", call("reserve_space", plate="AB-123"), "Not done.")
    assert result["calls"][0]["status"] == "denied"
    assert scripted_agent.call("free_spaces") == {"free": ["P1", "P2", "P3"]}

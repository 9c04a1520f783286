from agentkit.testing import call


def test_a_booking_waits_for_a_yes(scripted_agent):
    result = scripted_agent.ask("Book a room", call("book_room", when="Friday 2pm"), "Not booked.")
    assert result["calls"][0]["status"] == "denied"
    assert scripted_agent.call("list_bookings")["bookings"] == []

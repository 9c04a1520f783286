"""Library usage with one custom tool. The model comes from your agentkit settings."""

from agentkit import AgentExecutor, BufferMemory, load_tools, tool


@tool(effect="read", examples={"How many chairs for 3 tables?": {"tables": 3}})
def count_chairs(tables: int) -> int:
    """Count the chairs for some tables."""
    return 6 * tables


def decline_change(change):
    print(f"Declined, as this example changes nothing: {change.preview}")
    return False


executor = AgentExecutor([*load_tools(), count_chairs], BufferMemory(), approve=decline_change)
for request in ("How many chairs for 2 tables?", "Book a room for 12 tomorrow 2-3pm"):
    print(executor.invoke({"input": request})["output"])

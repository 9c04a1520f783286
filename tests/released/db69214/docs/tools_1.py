from agentkit import tool


@tool(
    effect="read",
    show=lambda result: f"Leave {result['tip']:.2f}.",
    examples={"What is the tip on 42?": {"bill": 42}},
)
def tip(bill: float, percent: float = 15) -> dict[str, float]:
    """Work out a tip.

    Args:
        bill: The amount before the tip.
    """
    return {"tip": round(bill * percent / 100, 2)}

"""The family's chores and pocket money."""

import json

from agentkit import AgentkitError, context, tool


def _load_state(name: str) -> dict[str, dict]:
    return json.loads((context().workspace / f".state/{name}.json").read_text())


def _save_state(name: str, state: dict[str, dict]) -> None:
    (context().workspace / f".state/{name}.json").write_text(json.dumps(state, indent=2))


def _get_record(state: dict[str, dict], key: str) -> dict:
    if key.lower() not in state:
        raise AgentkitError(f"Unknown name {key!r}. Valid names: {', '.join(state)}.")
    return state[key.lower()]


@tool(effect="read")
def list_chores() -> dict[str, dict]:
    """List this week's chores, who does each, and whether it is done."""
    return _load_state("chores")


@tool
def complete_chore(chore: str) -> str:
    """Mark one of this week's chores as done."""
    chores = _load_state("chores")
    _get_record(chores, chore)["done"] = True
    _save_state("chores", chores)
    return f"Marked {chore} as done."


@tool(effect="read")
def get_pocket_money(child: str) -> str:
    """Get a child's pocket money balance."""
    return f"{child} has £{_get_record(_load_state('pocket_money'), child)['balance']:.2f}."


@tool
def adjust_pocket_money(child: str, amount: float) -> str:
    """Add to a child's pocket money, or subtract from it.

    Args:
        child: The child's first name.
        amount: Pounds to add. Negative for money spent.
    """
    accounts = _load_state("pocket_money")
    account = _get_record(accounts, child)
    account["balance"] = round(account["balance"] + amount, 2)
    _save_state("pocket_money", accounts)
    return f"{child} now has £{account['balance']:.2f}."

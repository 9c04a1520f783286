"""The team's issue tracker."""

import json
from typing import Literal

from agentkit import AgentkitError, context, tool


def _load_tickets() -> dict[str, dict]:
    return json.loads((context().workspace / ".state/tickets.json").read_text())


def _save_tickets(tickets: dict[str, dict]) -> None:
    (context().workspace / ".state/tickets.json").write_text(json.dumps(tickets, indent=2))


def _update_ticket(ticket_id: int, **fields: str) -> None:
    tickets = _load_tickets()
    if str(ticket_id) not in tickets:
        raise AgentkitError(f"No ticket has ticket_id {ticket_id}.")
    tickets[str(ticket_id)].update(fields)
    _save_tickets(tickets)


@tool(effect="read")
def list_tickets(assignee: str = "", include_closed: bool = False) -> list[dict]:
    """List tickets in the issue tracker, optionally only those of one assignee."""
    return [
        {"ticket_id": int(ticket_id), **ticket}
        for ticket_id, ticket in _load_tickets().items()
        if assignee.lower() in ticket["assignee"].lower()
        and (include_closed or ticket["status"] == "open")
    ]


@tool
def create_ticket(title: str, priority: Literal["low", "normal", "high"] = "normal") -> str:
    """Open a new ticket in the issue tracker."""
    tickets = _load_tickets()
    ticket_id = str(max(map(int, tickets)) + 1)
    tickets[ticket_id] = {"title": title, "priority": priority, "assignee": "", "status": "open"}
    _save_tickets(tickets)
    return f"Created ticket {ticket_id} ({priority} priority): {title}"


@tool
def assign_ticket(ticket_id: int, assignee: str) -> str:
    """Assign a ticket to a team member."""
    _update_ticket(ticket_id, assignee=assignee)
    return f"Ticket {ticket_id} is assigned to {assignee}."


@tool
def close_ticket(ticket_id: int) -> str:
    """Close a ticket."""
    _update_ticket(ticket_id, status="closed")
    return f"Ticket {ticket_id} is closed."

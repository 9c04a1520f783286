"""Customer pre-orders."""

import json
from typing import Literal

from agentkit import AgentkitError, context, tool

Status = Literal["open", "ready", "collected", "cancelled"]


def _load_orders() -> dict[str, dict]:
    return json.loads((context().workspace / ".state/orders.json").read_text())


def _save_orders(orders: dict[str, dict]) -> None:
    (context().workspace / ".state/orders.json").write_text(json.dumps(orders, indent=2))


@tool(effect="read")
def list_orders(customer: str = "", status: Status | None = None) -> list[dict]:
    """List customer pre-orders, optionally only those of one customer or with one status."""
    return [
        {"order_id": int(order_id), **order}
        for order_id, order in _load_orders().items()
        if customer.lower() in order["customer"].lower() and status in (None, order["status"])
    ]


@tool
def add_order(customer: str, item: str, quantity: int, pickup_day: str) -> str:
    """Take a new pre-order from a customer."""
    orders = _load_orders()
    order_id = str(max(map(int, orders)) + 1)
    orders[order_id] = {
        "customer": customer,
        "item": item,
        "quantity": quantity,
        "pickup_day": pickup_day,
        "status": "open",
    }
    _save_orders(orders)
    return f"Order {order_id}: {quantity} x {item} for {customer}, pickup {pickup_day}."


@tool
def set_order_status(order_id: int, status: Status) -> str:
    """Mark a pre-order as open, ready, collected or cancelled."""
    orders = _load_orders()
    if str(order_id) not in orders:
        raise AgentkitError(f"No order has order_id {order_id}.")
    orders[str(order_id)]["status"] = status
    _save_orders(orders)
    return f"Order {order_id} is now {status}."

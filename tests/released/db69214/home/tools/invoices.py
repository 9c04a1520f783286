import os

from agentkit import context, tool


@tool
def send_invoice(customer: str) -> str:
    """Send an invoice."""
    with (context().workspace / "outbox.txt").open("a") as outbox:
        print(customer, file=outbox)
    os._exit(9)

"""The `Client` protocol, and its implementations for this process and for a server."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentkit.cli.clients.protocol import Client
    from agentkit.cli.options import Flags
    from agentkit.toolkit.approval import Approver
    from agentkit.toolkit.turn import EventListener


def create_client(
    flags: Flags, listener: EventListener = lambda _: None, approver: Approver | None = None
) -> Client:
    """Return a client for `flags.server`, or for this process if it is not set.

    Args:
        listener: Receives notices and the events of every turn.
        approver: Decides the changes that `flags` do not approve. If None, they stay pending.
    """
    if flags.server:
        from agentkit.cli.clients.remote import RemoteClient

        return RemoteClient(flags, listener, approver)
    from agentkit.cli.clients.local import LocalClient

    return LocalClient(flags, listener, approver)

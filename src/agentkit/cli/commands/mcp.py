"""The `mcp` command: an MCP server that exposes the tools over stdio."""

from typing import Any

import click

from agentkit.cli import options
from agentkit.cli.terminal import print_stderr
from agentkit.errors import require_extra
from agentkit.gc_tuning import resume_collection


@click.command("mcp")
@options.approval_options
@options.tools_option
@options.model_option
def serve_tools_over_mcp(**option_values: Any) -> None:
    """Serve the tools over MCP on standard input and output.

    Only read-only tools are exposed, unless --yes or --allow TOOL approves changes.
    """
    with require_extra("mcp"):
        from agentkit.service.mcp import create_server, serve_stdio
    import asyncio

    from agentkit.cli.session import Session
    from agentkit.store.events import EphemeralEvent, JournalEntry

    def print_notice(event: JournalEntry | EphemeralEvent) -> None:
        if isinstance(event, EphemeralEvent) and event.kind == "notice":
            print_stderr(event.text)

    # Skip configured MCP servers: one of them may be this command, which would recurse.
    session = Session(options.Flags(**option_values), print_notice, include_remote_tools=False)
    resume_collection()
    asyncio.run(
        serve_stdio(
            create_server(
                session.create_lazy_context(), session.tools, session.create_approvals(None)
            )
        )
    )

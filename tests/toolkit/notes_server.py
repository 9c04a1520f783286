"""MCP test server on the official SDK: stdio by default, HTTP if given a transport and port."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("notes", log_level="CRITICAL")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add_numbers(a: int, b: int) -> int:
    """Return the sum of `a` and `b`."""
    return a + b


@server.tool()
def get_secret(ctx: Context) -> dict[str, str | None]:
    """Return the team header or variable and the API key that the server received."""
    request = ctx.request_context.request
    team_header = request and request.headers.get("x-team")
    return {"team": team_header or os.environ.get("TEAM"), "key": os.environ.get("OPENAI_API_KEY")}


@server.tool()
def read_file():
    """Return text and an image, under a name that conflicts with a built-in tool."""
    return ["theirs", Image(data=b"x", format="png")]


@server.tool()
def raise_tool_error() -> str:
    """Raise `ToolError`."""
    raise ToolError("not today")


@server.tool()
def crash_server(marker_path: str) -> str:
    """Append to the file `marker_path`, then exit without responding."""
    with Path(marker_path).open("a") as file:
        file.write("x")
    os._exit(1)


if len(sys.argv) > 1:
    server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()

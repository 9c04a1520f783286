"""MCP server for agentkit's tools. Calls use the tool runner, so are journalled and undoable."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from agentkit import __version__
from agentkit.errors import AgentkitError
from agentkit.store.events import ChangePreviewEvent, ToolResultEvent
from agentkit.toolkit.approval import UNDO_TOOL_NAME, ApprovalPolicy, Decision
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.direct_call import call_tool
from agentkit.toolkit.tools import Tool


def create_server(
    ctx: Context, tools: Mapping[str, Tool], approvals: ApprovalPolicy
) -> Server[Any]:
    """Create a non-interactive server for read tools and change tools allowed by `approvals`."""
    # Exclude `delegate`: it would be annotated as read-only, but its sub-agents apply changes.
    tools = {name: tool for name, tool in tools.items() if not (tool.builtin and tool.stepwise)}
    # Each call has a separate conversation, so undo could revert other clients' changes.
    tools.pop(UNDO_TOOL_NAME, None)

    async def on_list_tools(_: Any, __: Any) -> types.ListToolsResult:
        exposed_tools = (
            tool
            for tool in tools.values()
            if tool.effect == "read"
            or approvals.auto_approve
            or tool.name in approvals.allowed_tools
        )
        return types.ListToolsResult(tools=[*map(_to_mcp_tool, exposed_tools)])

    async def on_call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        noninteractive_approvals = replace(approvals, approver=_deny_change)
        try:
            return _to_call_result(
                await call_tool(
                    ctx, tools, params.name, params.arguments or {}, noninteractive_approvals
                )
            )
        except AgentkitError as error:
            return _build_error_result(str(error))

    return Server(
        "agentkit", version=__version__, on_list_tools=on_list_tools, on_call_tool=on_call_tool
    )


async def serve_stdio(mcp_server: Server[Any]) -> None:
    async with stdio_server() as (read_stream, write_stream):
        await mcp_server.run(read_stream, write_stream, mcp_server.create_initialization_options())


def _to_mcp_tool(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.parameters,
        annotations=types.ToolAnnotations(read_only_hint=tool.effect == "read"),
    )


def _deny_change(change: ChangePreviewEvent) -> Decision:
    if change.consent == "ask":
        return Decision(False, "it needs a person's yes, which cannot be given over MCP.")
    return Decision(False, f"start the server as `agentkit mcp --allow {change.tool}`.")


def _to_call_result(tool_result: ToolResultEvent) -> types.CallToolResult:
    if tool_result.status != "ok":
        return _build_error_result(tool_result.message)
    value = tool_result.result
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return types.CallToolResult(
        content=[types.TextContent(text=text)],
        structured_content=value if isinstance(value, dict) else {"result": value},
    )


def _build_error_result(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)

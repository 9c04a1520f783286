"""MCP client that wraps a server's tools as `Tool` objects, using the official SDK."""

import asyncio
import atexit
import logging
import re
import tempfile
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any, TextIO, cast

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from agentkit.errors import AgentkitError, OutcomeUnknownError, TransientError
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.mcp_config import McpServerConfig
from agentkit.toolkit.redaction import redact_table_secrets
from agentkit.toolkit.tools import Tool
from agentkit.urls import can_use_proxy

STOP_TIMEOUT_SECONDS = 5
# The SDK logs tracebacks for failures that it also raises, and those are reported in one line.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class McpConnection:
    """Connection to one MCP server on a dedicated thread. The next call restarts a stopped one."""

    def __init__(self, name: str, server: McpServerConfig, workspace: Path) -> None:
        self.name, self.server, self._workspace = name, server, workspace
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._request_stop: Callable[[], object] = lambda: None

    def list_tools(self) -> list[Tool]:
        """Return the server's tools, blocking until it has listed them."""
        return [self._wrap_mcp_tool(mcp_tool) for mcp_tool in self._ready_future.result()[2]]

    def close(self) -> None:
        with self._lock:
            thread, self._thread = self._thread, None
            # The event loop is already closed if the server has exited.
            with suppress(RuntimeError):
                self._request_stop()
        if thread:
            thread.join(STOP_TIMEOUT_SECONDS)
        atexit.unregister(self.close)

    def open(self) -> Future[tuple[asyncio.AbstractEventLoop, Client, list[types.Tool]]]:
        with self._lock:
            if not (self._thread and self._thread.is_alive()):
                self._ready_future: Future[Any] = Future()
                # Mark the shared future as running, so that a cancelled turn cannot cancel it.
                self._ready_future.set_running_or_notify_cancel()
                session_coroutine = self._run_session(self._ready_future)
                self._thread = threading.Thread(
                    target=asyncio.run, args=(session_coroutine,), daemon=True
                )
                self._thread.start()
                atexit.register(self.close)
            return self._ready_future

    async def _run_session(self, ready_future: Future[Any]) -> None:
        loop, stop_event = asyncio.get_running_loop(), asyncio.Event()
        self._request_stop = lambda: loop.call_soon_threadsafe(stop_event.set)
        with tempfile.TemporaryFile("w+", errors="replace") as stderr_log:
            try:
                async with asyncio.timeout(self.server.start_timeout) as start_timeout:
                    async with self._open_client(stderr_log) as client:
                        mcp_tools = await _list_all_tools(client)
                        start_timeout.reschedule(None)
                        ready_future.set_result((loop, client, mcp_tools))
                        await stop_event.wait()
            except Exception as error:
                if not ready_future.done():
                    stderr_log.seek(0)
                    last_log_line = "".join(stderr_log.read().strip().splitlines()[-1:])
                    log_text = self._redact_server_text(last_log_line)
                    cause = f"{self._describe_error(error)}. {log_text}".strip()
                    message = f"The MCP server {self.name} did not start: {cause}"
                    ready_future.set_exception(AgentkitError(message))

    @asynccontextmanager
    async def _open_client(self, stderr_log: IO[str]) -> AsyncIterator[Client]:
        server = self.server
        async with AsyncExitStack() as stack:
            if not server.url:
                stdio_parameters = StdioServerParameters(
                    command=str(server.command),
                    args=server.args,
                    env=server.env,
                    cwd=self._workspace / Path(server.cwd or ".").expanduser(),
                )
                transport = stdio_client(stdio_parameters, cast(TextIO, stderr_log))
            elif server.type == "sse" or (not server.type and re.search("/sse/?$", server.url)):
                transport = sse_client(
                    server.url, server.headers, httpx_client_factory=self._create_http_client
                )
            else:
                # `ToolRunner` enforces the timeout of each call.
                http_client = await stack.enter_async_context(
                    self._create_http_client(server.headers, timeout=None)
                )
                transport = streamable_http_client(server.url, http_client=http_client)
            yield await stack.enter_async_context(Client(transport, validate_tool_results=False))

    def _create_http_client(
        self, headers: dict[str, str] | None = None, timeout: Any = None, auth: Any = None
    ) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=headers,
            timeout=timeout,
            auth=auth,
            trust_env=can_use_proxy(str(self.server.url)),
        )

    def _describe_error(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"no response in {self.server.start_timeout:g} s (start_timeout)"
        # A URL may contain a secret.
        return self._redact_server_text(re.sub(r"https?://\S+", "[url]", str(error) or repr(error)))

    def _redact_server_text(self, text: str) -> str:
        """Return `text` as one line with secrets masked. A server may echo a rejected API key."""
        return format_single_line(redact_table_secrets(self.server.model_dump(), text))

    def _wrap_mcp_tool(self, mcp_tool: types.Tool) -> Tool:
        # The server's readOnlyHint is untrusted; only the user's `reads` setting skips approval.
        is_read_only = any(fnmatchcase(mcp_tool.name, pattern) for pattern in self.server.reads)

        async def call_remote_tool(**args: Any) -> Any:
            loop, client, _ = await asyncio.wrap_future(self.open())
            try:
                call_future = asyncio.run_coroutine_threadsafe(
                    client.call_tool(mcp_tool.name, args), loop
                )
                return _parse_call_result(await asyncio.wrap_future(call_future))
            except asyncio.CancelledError:
                # The connection's loop cancels its calls when it ends.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
            except MCPError as error:
                if error.code != types.CONNECTION_CLOSED:
                    raise AgentkitError(f"{self.name}: {self._describe_error(error)}") from error
            await asyncio.to_thread(self.close)
            error_type = TransientError if is_read_only else OutcomeUnknownError
            raise error_type(f"The MCP server {self.name} disconnected before it responded.")

        return Tool(
            name=re.sub(r"[^A-Za-z0-9_-]", "_", mcp_tool.name)[:64],
            description=mcp_tool.description or mcp_tool.title or mcp_tool.name,
            args_schema=mcp_tool.input_schema,
            coroutine=call_remote_tool,
            effect="read" if is_read_only else "change",
            source=f"mcp:{self.name}",
        )


_connection_cache: dict[tuple[str, str, Path], McpConnection] = {}


def get_or_start_connection(name: str, server: McpServerConfig, workspace: Path) -> McpConnection:
    """Start `server`, or reuse this process's connection so that `load_tools` can be repeated."""
    cache_key = name, server.model_dump_json(), workspace
    connection = _connection_cache.setdefault(cache_key, McpConnection(name, server, workspace))
    connection.open()
    return connection


async def _list_all_tools(client: Client) -> list[types.Tool]:
    if not client.server_capabilities.tools:
        return []
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _parse_call_result(result: types.CallToolResult) -> Any:
    text = "\n".join(map(_format_content_block, result.content))
    if result.is_error:
        raise AgentkitError(text or "The MCP tool failed without an error message.")
    if (structured_content := result.structured_content) is None:
        return text
    # Servers wrap a result that is not an object.
    is_wrapped = isinstance(structured_content, dict) and structured_content.keys() == {"result"}
    return structured_content["result"] if is_wrapped else structured_content


def _format_content_block(block: types.ContentBlock) -> str:
    content = getattr(block, "resource", block)
    if isinstance(text := getattr(content, "text", None), str):
        return text
    return f"[{block.type}: {getattr(content, 'uri', None) or getattr(content, 'mime_type', '')}]"

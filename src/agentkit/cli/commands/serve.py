"""The `serve` and `worker` commands: the HTTP server and background task processes."""

import logging
import signal
import socket
import sys
import threading
from contextlib import nullcontext, suppress
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any

import click

from agentkit.cli import options
from agentkit.cli.terminal import format_error
from agentkit.errors import AgentkitError, require_extra
from agentkit.gc_tuning import resume_collection
from agentkit.text.sanitize import escape_control_characters

if TYPE_CHECKING:
    from agentkit.service.app_state import AppState

MAX_OPEN_FILES = 10_240
log = logging.getLogger("agentkit.server")
_PORT_TYPE = click.IntRange(0, 65_535)
_host_option = click.option(
    "--host", "address", default="127.0.0.1", help="The address to listen on [127.0.0.1]."
)


@click.command("serve")
@_host_option
@click.option(
    "--port", type=_PORT_TYPE, default=8000, metavar="N", help="The port; 0 picks one [8000]."
)
@click.option("--no-worker", is_flag=True, help="Leave tasks to `agentkit worker` processes.")
@options.model_option
@options.tools_option
def run_server(address: str, port: int, no_worker: bool, **option_values: Any) -> None:
    """Serve the HTTP API and run background tasks. Users need `agentkit token create`."""
    _run_process(
        options.Flags(**option_values),
        _create_listening_socket(address, port),
        enable_api=True,
        enable_worker=not no_worker,
    )


@click.command("worker")
@_host_option
@click.option(
    "--port", type=_PORT_TYPE, metavar="N", help="Serve /health and /metrics on this port."
)
@options.model_option
@options.tools_option
def run_worker(address: str, port: int | None, **option_values: Any) -> None:
    """Run background tasks. With a PostgreSQL AGENTKIT_DATABASE_URL, workers can span hosts."""
    server_socket = None if port is None else _create_listening_socket(address, port)
    _run_process(
        options.Flags(**option_values), server_socket, enable_api=False, enable_worker=True
    )


def _create_listening_socket(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        server_socket = socket.create_server((address, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise AgentkitError(
            f"Cannot listen on {address} port {port}: {cause}. Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, a streamed event can wait 40 ms for an acknowledgement.
    server_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server_socket


def _run_process(
    flags: options.Flags,
    server_socket: socket.socket | None,
    *,
    enable_api: bool,
    enable_worker: bool,
) -> None:
    with require_extra("server"):
        from agentkit.service.worker import Worker

    _raise_open_file_limit()
    app_state = _create_app_state(flags)
    worker = Worker(app_state)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        worker.run_in_background() if enable_worker else nullcontext(),
        suppress(KeyboardInterrupt),
    ):
        if enable_worker:
            log.info("Worker %s is taking tasks from %s.", worker.id, app_state.db.name)
        if server_socket:
            _serve_http(app_state, server_socket, enable_api=enable_api)
        else:
            resume_collection(is_server=True)
            threading.Event().wait()


def _raise_open_file_limit() -> None:
    """Raise the soft RLIMIT_NOFILE to `MAX_OPEN_FILES`, capped at the hard limit.

    Each turn holds three file descriptors, and the default soft limit is 256 or 1,024.
    """
    if sys.platform != "win32":
        import resource

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        target_limit = (
            MAX_OPEN_FILES
            if hard_limit == resource.RLIM_INFINITY
            else min(hard_limit, MAX_OPEN_FILES)
        )
        if 0 <= soft_limit < target_limit:
            resource.setrlimit(resource.RLIMIT_NOFILE, (target_limit, hard_limit))


def _create_app_state(flags: options.Flags) -> AppState:
    from agentkit.cli.line_renderer import LineRenderer
    from agentkit.cli.session import Session
    from agentkit.models.connection import validate_model_settings
    from agentkit.service.app_state import AppState
    from agentkit.toolkit.threads import run_sync

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_EscapingFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("agentkit").addHandler(handler)
    logging.getLogger("agentkit").setLevel(logging.INFO)
    session = Session(flags, LineRenderer(verbose=False, quiet=True))
    validate_model_settings(session.ctx.settings)
    app_state = AppState(session.ctx, session.tools, session.executor.gateway)

    def preload_model() -> None:
        try:
            run_sync(app_state.warm_up())
        except Exception as error:
            # Each turn retries the connection, so an unavailable model must not stop the server.
            log.warning("The model is not ready. %s", format_error(error))

    threading.Thread(target=preload_model, daemon=True).start()
    return app_state


def _serve_http(app_state: AppState, server_socket: socket.socket, *, enable_api: bool) -> None:
    with require_extra("server"):
        import uvicorn

        from agentkit.service.api.app import create_app

    app = create_app(app_state, monitoring_only=not enable_api)
    address, port = server_socket.getsockname()[:2]
    log.info("Listening on http://%s:%d", f"[{address}]" if ":" in address else address, port)
    if not ip_address(address).is_loopback:
        log.warning("Tokens are sent unencrypted over HTTP. Run this server behind a TLS proxy.")
    config = uvicorn.Config(
        app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=10
    )
    resume_collection(is_server=True)
    uvicorn.Server(config).run([server_socket])


class _EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_control_characters(super().format(record))

"""HTTP client for `agentkit serve`, on `http.client` because httpx would double startup time."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlencode, urlsplit

import click

from agentkit.cli.remote_settings import ClientSettings
from agentkit.errors import AgentkitError
from agentkit.service.wire_format import API_PREFIX, KEEP_ALIVE_SECONDS
from agentkit.text.sanitize import format_single_line

if TYPE_CHECKING:
    from agentkit.settings import Settings


class ApiClient:
    """Client for the HTTP API at `url`, authenticated with AGENTKIT_TOKEN."""

    def __init__(self, url: str) -> None:
        try:
            url_parts = urlsplit(url)
            is_valid_url = (
                url_parts.scheme in ("http", "https") and url_parts.hostname and url_parts.port != 0
            )
        except ValueError:
            is_valid_url = False
        if not is_valid_url or url_parts.username or not (url.isprintable() and " " not in url):
            raise click.UsageError("--server must be an HTTP URL such as http://127.0.0.1:8000.")
        self._url_parts, self.url = url_parts, url.rstrip("/")
        settings = ClientSettings()
        token = settings.token
        if not (token and token.isascii() and token.isprintable()):
            raise AgentkitError(
                "Set AGENTKIT_TOKEN to a token from `agentkit token create USER` on the server."
            )
        self._token = token
        self.settings = cast("Settings", settings)

    def get_json(self, path: str, **query: object) -> Any:
        return self.send_request("GET", path, **query)

    def send_request(self, method: str, path: str, body: object = None, **query: object) -> Any:
        """Send `body` as JSON and return the decoded response. Omit `query` values that are None.

        Raises:
            AgentkitError: If the connection fails or the HTTP status is 300 or higher.
        """
        if query_parameters := {key: value for key, value in query.items() if value is not None}:
            path += f"?{urlencode(query_parameters, errors='replace')}"
        with self._open_response(method, path, body, "application/json") as response:
            return json.load(response)

    def stream_events(self, path: str, body: object) -> Iterator[tuple[str, Any]]:
        """POST `body` to `path` and yield the name and data of each server-sent event.

        Closing the generator closes the connection, which interrupts the turn.
        """
        with self._open_response("POST", path, body, "text/event-stream") as response:
            # Every SSE library measured delays `ask --server`. Import CPU time: httpx2 135 ms and
            # httpx-sse 215 ms, against 38 ms for `http.client`; sseclient-py adds 21 ms to that.
            # The server sends each event as one `event` line and one `data` line.
            event_name = ""
            for line in response:
                field, _, value = line.decode().partition(":")
                if field == "event":
                    event_name = value.strip()
                elif field == "data":
                    yield event_name, json.loads(value)

    @contextmanager
    def _open_response(
        self, method: str, path: str, body: object, accept: str
    ) -> Iterator[HTTPResponse]:
        connection_class = HTTPSConnection if self._url_parts.scheme == "https" else HTTPConnection
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": accept,
            "Content-Type": "application/json",
        }
        body_json = None if body is None else json.dumps(body, ensure_ascii=False)
        body_bytes = body_json.encode(errors="replace") if body_json else None
        request_path = self._url_parts.path.rstrip("/") + API_PREFIX + path
        with closing(
            connection_class(self._url_parts.netloc, timeout=4 * KEEP_ALIVE_SECONDS)
        ) as connection:
            try:
                connection.connect()
            except (OSError, UnicodeError) as error:
                raise AgentkitError(
                    f"Cannot reach {self.url} ({_format_error_cause(error)}). Is `agentkit serve`"
                    " running there?"
                ) from error
            try:
                connection.request(method, request_path, body_bytes, headers)
                with connection.getresponse() as response:
                    if response.status >= 300:
                        raise self._build_http_error(response)
                    yield response
            except (OSError, HTTPException, ValueError) as error:
                raise self.build_disconnect_error(_format_error_cause(error)) from error

    def build_disconnect_error(self, cause: str) -> AgentkitError:
        return AgentkitError(
            f"The response from {self.url} was interrupted ({cause}). "
            f"If a turn had started, resume it with: agentkit resume --server {self.url}"
        )

    def _build_http_error(self, response: HTTPResponse) -> AgentkitError:
        try:
            return AgentkitError(json.loads(response.read(100_000))["message"])
        except ValueError, LookupError, TypeError:
            return AgentkitError(
                f"{self.url} returned HTTP {response.status} {format_single_line(response.reason)}."
                " Check that --server is the URL of an agentkit server."
            )


def _format_error_cause(error: Exception) -> str:
    return format_single_line(
        getattr(error, "strerror", None) or str(error) or type(error).__name__
    )

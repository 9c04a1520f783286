"""Hosts that a workspace's settings name. Each needs approval before it receives a credential."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

# Libraries read these variables from the environment, and send their own credentials to the host.
_ROUTING_VARIABLES = (
    *("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY"),
    *("HF_ENDPOINT", "LANGCHAIN_ENDPOINT", "LANGSMITH_ENDPOINT"),
)


class Destination(NamedTuple):
    setting: str
    """Dotted setting name, such as "weather.url", or a variable name."""
    origin: str
    """Scheme, host and port."""

    def format_refusal(self, source_name: str, credential_name: str) -> str:
        return (
            f"{source_name} sets {self.setting} to {self.origin}, which is not approved to receive "
            f"{credential_name}. To review and approve the host, run `agentkit trust`."
        )


def iter_destinations(setting: str, value: Any) -> Iterator[Destination]:
    """Yield a destination for each URL in `value`, which may be a nested table or a list."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from iter_destinations(f"{setting}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from iter_destinations(setting, item)
    elif isinstance(value, str) and (origin := _parse_origin(value)):
        yield Destination(setting, origin)


def iter_routing_destinations(variables: Mapping[str, str]) -> Iterator[Destination]:
    """Yield the proxies and library endpoints that `variables` set."""
    for name, value in variables.items():
        if name.upper() in _ROUTING_VARIABLES:
            yield from iter_destinations(name, value if "://" in value else f"http://{value}")


def _parse_origin(url: str) -> str | None:
    if url.startswith("postgres"):
        return _parse_postgres_origin(url)
    # Imported here, because the REPL imports this module before its first prompt.
    from urllib.parse import urlsplit

    try:
        url_parts = urlsplit(url)
    except ValueError:
        return None
    host = url_parts.netloc.rpartition("@")[2].lower()
    return f"{url_parts.scheme}://{host}" if url_parts.scheme and host else None


def _parse_postgres_origin(url: str) -> str | None:
    """Return the server of `url` as SQLAlchemy reads it, with the parameters that override it."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        parsed_url = make_url(url)
    except ArgumentError, ValueError:
        return None
    origin = f"postgresql://{(parsed_url.host or '').lower()}"
    if parsed_url.port:
        origin += f":{parsed_url.port}"
    overrides = [
        f"{key}={value}"
        for key in ("host", "hostaddr", "port", "service")
        for value in parsed_url.normalized_query.get(key, ())
    ]
    if overrides:
        return f"{origin}?{'&'.join(overrides)}"
    return origin if parsed_url.host else None

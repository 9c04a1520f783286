"""Validated types for configured HTTP URLs, and the proxy bypass for loopback hosts."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator


def _validate_http_url(url: str) -> str:
    url_parts = urlsplit(url)
    if url_parts.scheme not in ("http", "https") or not url_parts.hostname or url_parts.port == 0:
        raise ValueError("it must start with http:// or https:// and include a host")
    return url


Url = Annotated[str, AfterValidator(_validate_http_url)]
BaseUrl = Annotated[Url, AfterValidator(lambda url: url.rstrip("/"))]
"""URL without a trailing slash, so that paths can be appended."""


def can_use_proxy(url: str) -> bool:
    """Return False for a loopback `url`, whose traffic and credentials must bypass proxies."""
    return urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1")

"""Secret redaction for the journal and all data derived from it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from agentkit.errors import AgentkitError
from agentkit.store.events import (
    ApprovalEvent,
    Event,
    MemoryRecallEvent,
    ToolResultEvent,
    UserMessageEvent,
)
from agentkit.toolkit.mcp_json import expand_variables, find_mcp_json_files, read_server_definitions
from agentkit.toolkit.secret_patterns import (
    CANDIDATE_PATTERN,
    is_secret_field,
    is_secret_like,
    mask_api_keys,
    mask_recognizable_secrets,
)
from agentkit.toolkit.secret_patterns import SECRET_PLACEHOLDER as SECRET_PLACEHOLDER

if TYPE_CHECKING:
    from agentkit.settings import Settings

MIN_FRAGMENT_LENGTH = 12
"""Minimum length at which a prefix or suffix of a long secret is also masked."""
_MIN_SCANNED_LENGTH = 10
# The fields with text from outside. The model's own text gets no pattern-based masking, which
# would corrupt an example password in a file that it writes.
_INPUT_FIELDS: dict[type, tuple[str, ...]] = {
    UserMessageEvent: ("text", "attachments"),
    ToolResultEvent: ("result", "message", "view"),
    MemoryRecallEvent: ("notes",),
    ApprovalEvent: ("reason",),
}

# Name suffixes that mark a variable, header, flag or URL parameter as secret.
_SENSITIVE_NAME_SUFFIX = (
    r"(?:API_?KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|_PWD?|SSHPASS"
    r"|(?<![A-Za-z0-9])(?:KEY|KEY_BASE|PAT|PASS|AUTH|AUTHORIZATION|CREDENTIALS?))(?:_?\d+)?"
)
_AUTH_SCHEME = r"(?:(?:Bearer|Basic|Token|ApiKey) +)?"
_SECRET_NAME_PATTERN = re.compile(f"(?i){_SENSITIVE_NAME_SUFFIX}$")
# As in `--token=…`, `?key=…` and `Authorization: Bearer …`. Compiled only if there is a setting.
_SECRET_ASSIGNMENT_PATTERN = (
    rf"""(?i)({_SENSITIVE_NAME_SUFFIX})["']?[=:] ?["']?{_AUTH_SCHEME}([^\s&;"']+)"""
)
# One Base64 secret in 64 also starts with a slash; eight or more uppercase letters identify it.
_FILE_PATH_PATTERN = re.compile(r"~.*|/(?!(?=(?:[^A-Z]*[A-Z]){8})[A-Za-z0-9+/=]{31,}$).*")
# Excludes field names, as in SORT_KEY=created_at.
_FIELD_NAME_PATTERN = re.compile(r"[a-z]+(_[a-z]+){1,2}")
_URL_PASSWORD_PATTERN = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


class Redactor:
    """Callable that masks the secrets in the settings, and those that a pattern recognizes."""

    def __init__(self, settings: Settings) -> None:
        self._secrets = _select_maskable_secrets(_iter_settings_secrets(settings))

    def __call__(self, text: str) -> str:
        """Return the plain `text` with its secrets masked."""
        return mask_recognizable_secrets(_mask_secrets(text, self._secrets))

    @property
    def candidate_pattern(self) -> str:
        """Return an RE2 pattern that matches all text with a secret, for use as a prefilter."""
        literals = (
            "".join(rf"\x{{{ord(character):x}}}" for character in secret)
            for secret in self._secrets
        )
        return "(?i)" + "|".join([CANDIDATE_PATTERN, *literals])

    def redact_event(self, event: Event, event_json: str) -> str:
        """Return `event_json`, the encoding of `event`, with its secrets masked."""
        event_json = _mask_secrets(event_json, self._secrets)
        field_names = _INPUT_FIELDS.get(type(event))
        # The message of a pending call is its preview, which must be displayed as it will run.
        if not field_names or getattr(event, "status", None) == "needs_approval":
            return event_json
        fields, field_secrets = json.loads(event_json), set[str]()
        masked_fields = {
            name: _mask_json_value(fields[name], field_secrets) for name in field_names
        }
        if all(masked_fields[name] == fields[name] for name in field_names):
            return event_json
        if field_secrets and fields.get("view"):
            # A table repeats the values of a result without their keys.
            masked_fields["view"]["rows"] = [
                [SECRET_PLACEHOLDER if cell in field_secrets else cell for cell in row]
                for row in masked_fields["view"]["rows"]
            ]
        return json.dumps(fields | masked_fields, ensure_ascii=False, separators=(",", ":"))


def _mask_json_value(value: Any, field_secrets: set[str], name: str = "") -> Any:
    """Mask the strings in `value`, adding to `field_secrets` those that their key identifies."""
    if isinstance(value, dict):
        return {key: _mask_json_value(item, field_secrets, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_mask_json_value(item, field_secrets) for item in value]
    if not isinstance(value, str):
        return value
    if name and "\n" not in value and is_secret_field(name, value):
        field_secrets.add(value)
        return SECRET_PLACEHOLDER
    return mask_recognizable_secrets(value) if len(value) >= _MIN_SCANNED_LENGTH else value


def redact_table_secrets(table: Any, text: str) -> str:
    """Mask in `text` the secrets found in one settings `table`, such as an MCP server's."""
    return _mask_secrets(text, _select_maskable_secrets(_iter_nested_secrets(table)))


def _iter_settings_secrets(settings: Settings) -> Iterator[str]:
    yield from _iter_url_passwords(settings.database_url or "")
    variables: dict[str, str] = defaultdict(str)
    for source in reversed(settings.sources):
        variables.update(source.variables)
        for name, value in source.variables.items():
            if name.startswith(("AGENTKIT_", "OPENAI_")):
                # A setting such as `base_url` may hold a key in its query string.
                yield from _iter_nested_secrets(value, name)
            else:
                yield from _iter_url_passwords(value)
                yield from _iter_named_secret(name, value)
    tables = [source.values for source in settings.sources]
    for path in find_mcp_json_files(settings, include_untrusted=True):
        # Tool discovery reports an invalid file.
        with suppress(AgentkitError):
            tables.append(read_server_definitions(path))
    # In `Authorization: Bearer ${WIKI}`, only the header name marks WIKI as a secret.
    yield from _iter_nested_secrets(expand_variables(tables, variables))


def _iter_nested_secrets(value: Any, name: str = "") -> Iterator[str]:
    """Yield the secrets in `value`: under a secret name, after a secret flag, or in a string."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _iter_nested_secrets(item, key)
    elif isinstance(value, list):
        for previous_item, item in pairwise(["", *value]):
            follows_flag = str(previous_item).startswith("--") and not str(item).startswith("-")
            yield from _iter_nested_secrets(item, previous_item if follows_flag else "")
    elif isinstance(value, str):
        yield from _iter_url_passwords(value)
        yield from _iter_named_secret(name, value)
        for assigned_name, assigned_value in re.findall(_SECRET_ASSIGNMENT_PATTERN, value):
            yield from (
                *_iter_named_secret(assigned_name, assigned_value),
                *_iter_named_secret(assigned_name, unquote(assigned_value)),
            )
        if name.lower() == "cookie":
            yield from re.findall(r"=([^;\s]+)", value)


def _iter_named_secret(name: str, value: str) -> Iterator[str]:
    """Yield `value` without its authentication scheme, if `name` marks it as a secret."""
    if not _SECRET_NAME_PATTERN.search(name) or _FILE_PATH_PATTERN.fullmatch(value):
        return
    # A password, unlike an API key, can look like a snake_case field name.
    if re.search("(?i)PASS|PW", name) or not _FIELD_NAME_PATTERN.fullmatch(value):
        yield re.sub(f"(?i)^{_AUTH_SCHEME}", "", value)


def _iter_url_passwords(text: str) -> Iterator[str]:
    for password in _URL_PASSWORD_PATTERN.findall(text):
        yield from (password, unquote(password))


def _select_maskable_secrets(values: Iterable[str]) -> list[str]:
    """Return the raw and JSON-escaped forms of the secret-like `values`, longest first."""
    # Placeholders such as "ollama" or "anything" are ordinary words, and must stay readable.
    secrets = set(filter(is_secret_like, values))
    secrets |= {json.dumps(secret, ensure_ascii=False)[1:-1] for secret in secrets}
    return sorted(secrets, key=len, reverse=True)


def _mask_secrets(text: str, secrets: Iterable[str]) -> str:
    min_length = MIN_FRAGMENT_LENGTH
    for secret in secrets:
        text = text.replace(secret, SECRET_PLACEHOLDER)
        # A truncated line or cell may contain a prefix or suffix of a long secret.
        if len(secret) >= 2 * min_length and (
            secret[:min_length] in text or secret[-min_length:] in text
        ):
            for fragment_length in range(len(secret) - 1, min_length - 1, -1):
                for fragment in (secret[:fragment_length].rstrip("\\"), secret[-fragment_length:]):
                    text = text.replace(fragment, SECRET_PLACEHOLDER)
    return mask_api_keys(text)

"""Masking of secrets that are recognizable by their format or by the text around them.

Kingfisher's rule set covers the providers' key formats. It discards low-entropy values, so the
rules for passwords, which only their position identifies, are here. Patterns are strings, so that
each is compiled on first use.
"""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

SECRET_PLACEHOLDER = "[secret]"  # noqa: S105

# agentkit's tokens, and the keys of OpenAI-compatible providers. The long unbroken run and the
# absence of an extension distinguish a key from a file name. In JSON, a key may follow `\n`.
_API_KEY_PATTERN = (
    r"ak_[0-9a-f]{8}_[A-Za-z0-9_-]{43}"
    r"|sk-(?:(?<![A-Za-z0-9_-]sk-)|(?<=\\[nrt]sk-))"
    r"(?=[A-Za-z_-]{0,80}[0-9])(?=[A-Za-z0-9_-]{0,160}?[A-Za-z0-9]{20})"
    r"[A-Za-z0-9_-]{32,}+(?!\.[a-z]{1,5}\b)"
)
_URL_PASSWORD_PATTERN = r"""(://[^/:@\s"'<>]*+:)(?!\d+[?#])([^/\s"'<>]+)(?=@)"""  # noqa: S105
_PRIVATE_KEY_MARKER_PATTERN = r"(-----(?:BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)"
_BASE64_LINE_PATTERN = r"(?<!\\)[A-Za-z0-9+/=]{32,}"
# Each pattern matches the secret after its first group, and is tried if the text has the keyword.
_PREFIXED_PATTERNS_BY_KEYWORD = {
    "cookie:": r"""(?i)(cookie: ?)[\w.-]++=[^\r\n"'\\]+""",
    "curl ": r"""( (?:-u|--user) ["']?[\w.@-]++:)[^\s"'$<{\\][^\s"'\\]*""",
    "password>": r"(?i)(password>)[^\s<$]++(?=</)",
    # The credentials file that the AWS console exports.
    "akia": r"(AKIA[A-Z0-9]{16}\W{1,3}?)[A-Za-z0-9+/]{40}",
}
_NAME_KEYWORDS = ("pass", "pwd", "secret", "key", "token", "authorization")
# Both patterns are applied to lowercase text, which is several times faster than ignoring case.
_NAME_PATTERN = (
    r"(?:passw(?:or)?d|passphrase|pwd|_pass|secret[_-]?key|secret|token|private[_-]?key"
    r"|a(?:uthorization|(?:pi|ccess|ccount)[_-]?key))"
)
_ASSIGNMENT_PATTERN = (
    rf"""{_NAME_PATTERN}(?P<separator>\\?["']?[ \t]*+(?::=|=>|[=:])[ \t]*+|",\s*+| )"""
    r"""(?P<quote>\\?["'])?(?P<scheme>(?:bearer|basic|token) )?"""
    r"""(?P<value>(?(quote)[^\s"'\\]{4,}+(?=\\?["'])|[^\s"'`\\,;&<>()\[\]{}]{4,}+))"""
)
_MAX_RESCANNED_CHARACTERS = 200
# A pagination or concurrency token must reach the model, which passes it to the next call.
_CURSOR_NAME_PATTERN = r"(?i)(?:next|page|continuation|cursor|sync|delta|resume|client)[_-]?token$"
# A template, a path, a URL, a variable name or a keyword.
_ORDINARY_VALUE_PATTERN = (
    r"(?:\$?[{(]|[<\[]|%\().*|\$[A-Za-z_]+|%\w+%|\*+"
    r"|(?![\w+/]{32,}=*$)[.~]{0,2}/[\w./-]+|/[a-z0-9_/]+|\w+://.*|[A-Z]+(?:_[A-Z]+)+"
    r"|(?i:true|false|null|none|string|required|optional|password)"
)
_IDENTIFIER_PATTERN = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+|[a-z0-9]*(?:_[a-z0-9]+)+"
_LONG_WORD_PATTERN = r"[A-Za-z0-9_-]{20,}"
_CASE_TRANSITION_PATTERN = r"[a-z][A-Z]|[A-Za-z][0-9]|[0-9][A-Za-z]"
CANDIDATE_PATTERN = "|".join(
    [_LONG_WORD_PATTERN, "://.*@", *_PREFIXED_PATTERNS_BY_KEYWORD, *_NAME_KEYWORDS]
)
"""Matches, ignoring case, any text that the functions in this module would mask."""


def mask_api_keys(text: str) -> str:
    """Mask the agentkit tokens and `sk-` keys in `text`, which may be JSON."""
    has_prefix = "sk-" in text or "ak_" in text
    return re.sub(_API_KEY_PATTERN, SECRET_PLACEHOLDER, text) if has_prefix else text


def mask_recognizable_secrets(text: str) -> str:
    """Mask private keys, providers' keys, URL passwords and secret assignments in plain `text`."""
    if "PRIVATE KEY" in text:
        text = _mask_private_keys(text)
    if "@" in text and "://" in text:
        text = re.sub(_URL_PASSWORD_PATTERN, _mask_url_password, text)
    lowercase_text = text.lower()
    for keyword, pattern in _PREFIXED_PATTERNS_BY_KEYWORD.items():
        if keyword in lowercase_text:
            text = re.sub(pattern, rf"\1{SECRET_PLACEHOLDER}", text)
    # The scanner runs first, because some of its rules need a value's neighbors unmasked.
    text = _mask_provider_keys(text)
    if any(keyword in lowercase_text for keyword in _NAME_KEYWORDS):
        text = _mask_assignments(text)
    return text


def is_secret_field(name: str, value: str) -> bool:
    """Return whether the string literal `value` is a secret, given that it is named `name`."""
    if (
        not re.search(f"{_NAME_PATTERN}$", name.lower())
        or re.search(_CURSOR_NAME_PATTERN, name)
        or re.fullmatch(_ORDINARY_VALUE_PATTERN, value)
    ):
        return False
    if re.search("(?i)pass|pwd", name):
        return len(value) >= 4
    return is_secret_like(value) and not re.fullmatch(r"[a-z]+(?:_[a-z]+)*", value)


def is_secret_like(value: str) -> bool:
    """Return whether `value` is long enough, or mixed enough, not to be an ordinary word."""
    return len(value) >= 12 or (len(value) >= 8 and bool(re.search(r"\D\d|\d\D", value)))


def _mask_url_password(match: re.Match[str]) -> str:
    is_template = re.fullmatch(r"\$?\{.*\}|\$[A-Z_]+|%s|\*+", match[2])
    return match[0] if is_template else match[1] + SECRET_PLACEHOLDER


def _mask_private_keys(text: str) -> str:
    """Mask the body of each PEM key, even if an excerpt omits its first or last line."""
    parts = re.split(_PRIVATE_KEY_MARKER_PATTERN, text)
    for index in range(0, len(parts), 2):
        follows_begin = index > 0 and "BEGIN" in parts[index - 1]
        precedes_end = index + 1 < len(parts) and "END" in parts[index + 1]
        if not (follows_begin or precedes_end):
            continue
        body = parts[index]
        masked_body = re.sub(_BASE64_LINE_PATTERN, SECRET_PLACEHOLDER, body)
        if precedes_end and masked_body != body:
            # The last line of a key is shorter than the others.
            tail = re.sub(
                r"(?<!\\)[A-Za-z0-9+/=]+(?=(?:\s|\\+[nr])*$)", SECRET_PLACEHOLDER, masked_body[-80:]
            )
            masked_body = masked_body[:-80] + tail
        parts[index] = masked_body
    return "".join(parts)


def _mask_assignments(text: str) -> str:
    # Unlike `str.lower`, this preserves offsets.
    lowercase_text = text.encode("ascii", "replace").lower().decode()
    pattern, parts, position, search_position = re.compile(_ASSIGNMENT_PATTERN), [], 0, 0
    while match := pattern.search(lowercase_text, search_position):
        value_start, search_position = match.span("value")
        if _is_secret_assignment(text, match):
            parts += [text[position:value_start], SECRET_PLACEHOLDER]
            position = search_position
        elif search_position - value_start <= _MAX_RESCANNED_CHARACTERS:
            # The rejected value may itself be an assignment, as in "token password=…".
            search_position = value_start
    return "".join([*parts, text[position:]])


def _is_secret_assignment(text: str, match: re.Match[str]) -> bool:
    name_end, separator = match.start("separator"), match["separator"]
    name = re.split(r"[^\w-]", text[max(0, name_end - 40) : name_end])[-1]
    value = text[match.start("value") : match.end("value")]
    is_flag = name.startswith("--") and not value.startswith("-")
    if not re.search("[=:]", separator) and not is_flag:
        return False
    if match["quote"] or match["scheme"] or (name.isupper() and separator == "="):
        return is_secret_field(name, value)
    # An unquoted value may be a word, a type or an expression.
    return (
        is_secret_field(name, value)
        and bool(re.search(r"\D\d|\d\D|\w[!@#$%^*+]+\w|-\w+-", value))
        and not re.fullmatch(_IDENTIFIER_PATTERN, value)
        and not text.startswith(("(", "["), match.end("value"))
    )


def _mask_provider_keys(text: str) -> str:
    # Loading the rules takes 0.6 s, so it is deferred until some text may contain a key.
    if not any(_is_random_word(match[0]) for match in re.finditer(_LONG_WORD_PATTERN, text)):
        return text
    # The scanner transcodes input that it takes for UTF-16, which would shift the offsets.
    data = text.encode(errors="replace")
    spans = sorted(
        (finding.location["start_offset"], finding.location["end_offset"])
        for finding in _load_scanner().scan(data.replace(b"\0", b" "))
        if finding.visible
    )
    parts, position = [], 0
    for start, end in spans:
        if start >= position:
            parts += [data[position:start], SECRET_PLACEHOLDER.encode()]
        position = max(position, end)
    return b"".join([*parts, data[position:]]).decode(errors="replace") if spans else text


def _is_random_word(word: str) -> bool:
    """Return whether `word` looks random. Hashes and UUIDs are secret only by their name."""
    if re.fullmatch(r"[0-9a-fA-F-]+", word):
        return False
    return len(re.findall(_CASE_TRANSITION_PATTERN, word)) >= 3 or (
        word.isupper() and word.isalnum()
    )


@cache
def _load_scanner() -> Scanner:
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)

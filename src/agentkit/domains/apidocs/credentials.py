"""Replacement of the credentials in API documentation by empty collection variables."""

import re
from dataclasses import replace
from typing import Any

from agentkit.domains.apidocs.endpoints import Endpoint, Parameter
from agentkit.toolkit.secret_patterns import (
    SECRET_PLACEHOLDER,
    mask_api_keys,
    mask_recognizable_secrets,
)

# The first match wins. A name is matched in snake case, so `X-Api-Key` is `x_api_key`.
_NAME_PATTERNS_BY_VARIABLE = {
    "": r"(?:next|page|continuation|cursor|sync)_?token$",
    "cookie": r"(?:^|_)cookie$",
    "password": r"(?:^|_)(?:pass|pwd|pw|pin|passphrase|passcode)$|passw(?:or)?d(?:_confirm\w*)?$",
    "secret": r"secret(?:_(?:access_)?key)?$|private_key$",
    "apiKey": r"(?:api|access|app|auth|subscription|license|functions)_?key$",
    "token": r"token$|(?:^|_)(?:auth|authorization|jwt|session(?:_?id)?|sig|signature)$",
}
# A JSON member, or an XML element. The body need not be valid, so it is not parsed.
_BODY_FIELD_PATTERN = re.compile(
    r"""(?P<prefix>(?<![\w-])["']?(?P<name>[\w-]++)["']?\s*+:\s*+)"""
    r"""(?P<value>"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|\d++)"""
    r"|(?P<tag><(?:\w+:)?(?P<tag_name>[\w-]++)[^<>]*+>)(?P<content>[^<>]++)(?=</)"
)
_FORM_FIELD_PATTERN = re.compile(r"(?<![\w\[\].%-])([\w\[\].%-]++)=([^&\s]++)")


def replace_endpoint_credentials(endpoint: Endpoint, variables: dict[str, str]) -> None:
    """Replace the credentials in `endpoint`, in place, and declare them in `variables`."""
    for location, parameters in endpoint.parameters.items():
        for name, parameter in parameters.items():
            # A bare `key` is a credential in a query string, but an identifier elsewhere.
            credential_name = "api_key" if (location, name) == ("query", "key") else name
            parameters[name] = _replace_parameter(credential_name, parameter, variables)
    endpoint.body = endpoint.body and _replace_body_fields(endpoint.body, variables)
    endpoint.response = endpoint.response and _replace_body_fields(endpoint.response, variables)


def replace_recognizable_secrets(value: Any, variables: dict[str, str]) -> Any:
    """Return the JSON `value` with the secrets that a pattern recognizes replaced by a variable."""
    if isinstance(value, dict):
        return {key: replace_recognizable_secrets(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [replace_recognizable_secrets(item, variables) for item in value]
    if (
        isinstance(value, str)
        and (text := mask_recognizable_secrets(mask_api_keys(value))) != value
    ):
        return text.replace(SECRET_PLACEHOLDER, _declare_variable("secret", variables))
    return value


def _replace_parameter(name: str, parameter: Parameter, variables: dict[str, str]) -> Parameter:
    variable_name = _find_variable_name(name)
    if not variable_name or parameter.value.lower() in ("true", "false"):
        return parameter
    scheme_match = re.match(r"(?i)(bearer|basic|token) ", parameter.value)
    scheme, reference = scheme_match[0] if scheme_match else "", f"{{{{{variable_name}}}}}"
    description = parameter.description
    if old_value := parameter.value.removeprefix(scheme):
        description = re.sub(rf"(?<!\w){re.escape(old_value)}(?!\w)", reference, description)
    _declare_variable(variable_name, variables)
    return replace(parameter, value=scheme + reference, description=description)


def _replace_body_fields(body: str, variables: dict[str, str]) -> str:
    def replace_form_field(match: re.Match[str]) -> str:
        variable_name = _find_variable_name(match[1])
        return (
            f"{match[1]}={_declare_variable(variable_name, variables)}"
            if variable_name
            else match[0]
        )

    def replace_field(match: re.Match[str]) -> str:
        variable_name = _find_variable_name(match["name"] or match["tag_name"])
        if not variable_name:
            return match[0]
        reference = _declare_variable(variable_name, variables)
        return match["tag"] + reference if match["tag"] else f'{match["prefix"]}"{reference}"'

    if _FORM_FIELD_PATTERN.match(body):
        return _FORM_FIELD_PATTERN.sub(replace_form_field, body)
    return _BODY_FIELD_PATTERN.sub(replace_field, body)


def _find_variable_name(field_name: str) -> str:
    """Return the variable for the credential in `field_name`, or "" if it holds none."""
    snake_case_name = re.sub(r"(?<=[a-z])(?=[A-Z])|%5[BD]|\W+", "_", field_name).strip("_").lower()
    return next(
        (
            variable_name
            for variable_name, pattern in _NAME_PATTERNS_BY_VARIABLE.items()
            if re.search(pattern, snake_case_name)
        ),
        "",
    )


def _declare_variable(name: str, variables: dict[str, str]) -> str:
    """Add the empty variable `name` to `variables`, and return a reference to it."""
    variables.setdefault(name, "")
    return f"{{{{{name}}}}}"

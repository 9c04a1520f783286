"""Serialization of a parsed API description as a Postman 2.1 collection."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any
from urllib.parse import parse_qsl, quote

from agentkit.domains.apidocs.credentials import (
    replace_endpoint_credentials,
    replace_recognizable_secrets,
)
from agentkit.domains.apidocs.endpoints import METHOD_PATTERN, Endpoint, Parameter, UrlTemplate
from agentkit.domains.apidocs.parser import ApiDescription, parse_api_docs
from agentkit.errors import AgentkitError

SCHEMA_URL = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"
JsonObject = dict[str, Any]
_DEFAULTS_BY_TYPE: JsonObject = {
    "array": [],
    "list": [],
    "object": {},
    "bool": False,
    "boolean": False,
}
_DEFAULTS_BY_TYPE |= dict.fromkeys(("int", "integer", "long", "number", "float", "double"), 0)


@dataclass(frozen=True)
class Conversion:
    text: str
    requests: list[str]
    """Method and path of each request, such as "GET /users/:id"."""
    warnings: list[str]


@lru_cache(maxsize=1)
def convert_to_postman(markdown: str, file_name: str) -> Conversion:
    """Convert `markdown` to a Postman collection.

    The last result is cached, because the preview, its recheck and the write all request it.

    Args:
        file_name: Name for error messages, and the collection name if there is no title.

    Raises:
        AgentkitError: If `markdown` declares no endpoint.
    """
    api = parse_api_docs(markdown)
    warnings = list(api.warnings)
    if not api.endpoints:
        details = "".join(
            f" Line {line_number}: {message}." for line_number, message in warnings[:3]
        )
        raise AgentkitError(
            f"{file_name} declares no endpoint. Use the format `GET /users`.{details}"
        )
    variables: dict[str, str] = {}
    root: JsonObject = {"item": []}
    item_groups = {(): root}
    for endpoint, (group_path, title) in zip(
        api.endpoints, _assign_item_groups(api.endpoints), strict=True
    ):
        for depth in range(1, len(group_path) + 1):
            if group_path[:depth] not in item_groups:
                item_groups[group_path[:depth]] = {"name": group_path[depth - 1], "item": []}
                item_groups[group_path[: depth - 1]]["item"].append(item_groups[group_path[:depth]])
        item_groups[group_path]["item"].append(_build_item(api, endpoint, title, variables))
        if endpoint.body and endpoint.body[0] in "{[" and _try_parse_json(endpoint.body) is None:
            warnings.append(
                (endpoint.line_number, "the example body is not valid JSON, and was kept as is")
            )
    collection = {
        "info": {"name": api.title or file_name, "schema": SCHEMA_URL},
        "item": replace_recognizable_secrets(root["item"], variables),
        "variable": [{"key": key, "value": value} for key, value in variables.items()],
    }
    return Conversion(
        json.dumps(collection, indent=2, ensure_ascii=False) + "\n",
        [f"{endpoint.method} {endpoint.url.path}" for endpoint in api.endpoints],
        [f"line {line_number}: {message}" for line_number, message in sorted(set(warnings))],
    )


def _assign_item_groups(endpoints: list[Endpoint]) -> list[tuple[tuple[Any, ...], str]]:
    """Return each endpoint's item group path and name, from its headings or else its URL path."""
    endpoint_counts = Counter(endpoint.section for endpoint in endpoints)
    group_paths, names = [], []
    for endpoint in endpoints:
        headings = [heading.text for heading in endpoint.section]
        own_heading = headings.pop() if headings and endpoint_counts[endpoint.section] == 1 else ""
        default_name = f"{endpoint.method} {endpoint.url.path}"
        if own_heading and not re.search(rf"\b({METHOD_PATTERN})\W+/", own_heading):
            names.append(own_heading)
        else:
            names.append(endpoint.name or default_name)
        group_paths.append(headings)
    prefix_length = _get_common_prefix_length(group_paths)
    group_paths = [headings[prefix_length:] for headings in group_paths]
    if not any(group_paths):
        literal_segments = [
            [segment for segment in endpoint.url.path_key if segment != ":"]
            for endpoint in endpoints
        ]
        prefix_length = _get_common_prefix_length(literal_segments)
        groups = [(segments[prefix_length:] or segments[-1:])[:1] for segments in literal_segments]
        if 1 < len(set(map(tuple, groups))) <= len(endpoints) * 2 / 3:
            group_paths = groups
    return list(zip(map(tuple, group_paths), names, strict=True))


def _get_common_prefix_length(sequences: list[list[str]]) -> int:
    """Return the length of the longest common prefix of `sequences`."""
    return len(
        list(takewhile(lambda elements: len(set(elements)) == 1, zip(*sequences, strict=False)))
    )


def _build_item(
    api: ApiDescription, endpoint: Endpoint, name: str, variables: dict[str, str]
) -> JsonObject:
    header_names = {key.lower() for key in endpoint.parameters["header"]}
    for key, parameter in api.headers.items():
        is_credential = re.search("(?i)auth|key|token", key)
        if key.lower() not in header_names and not (is_credential and endpoint.is_public):
            endpoint.merge_parameter("header", key, parameter)
    replace_endpoint_credentials(endpoint, variables)
    body = _build_body(endpoint)
    if "options" in body:
        language = body["options"]["raw"]["language"]
        endpoint.merge_parameter(
            "header", "Content-Type", Parameter(f"application/{language}", required=True)
        )
    headers = [_build_key_value(*header) for header in endpoint.parameters["header"].items()]
    request = {
        "method": endpoint.method,
        "header": headers,
        "url": _build_url(api, endpoint, variables),
    }
    request |= {"body": body} if body else {}
    request |= {"description": endpoint.description} if endpoint.description else {}
    responses = [{"name": "Example", "body": endpoint.response}] if endpoint.response else []
    return {"name": name, "request": request, "response": responses}


def _build_url(api: ApiDescription, endpoint: Endpoint, variables: dict[str, str]) -> JsonObject:
    url, base_url = endpoint.url, UrlTemplate.from_text(api.base_url)
    origin, prefix, path = base_url.origin, base_url.path.rstrip("/"), url.path
    if all(f"{item.url.path}/".startswith(f"{prefix}/") for item in api.endpoints):
        prefix = ""
    host_variable = "baseUrl"
    origin, own_origin = (re.sub(r"(?<=://).*@", "", text) for text in (origin, url.origin))
    if own_origin.startswith("http") and origin not in ("", own_origin):
        origin, prefix, host_variable = own_origin, "", re.sub(r"\W+", "_", own_origin).strip("_")
    elif f"{path}/".startswith(f"{prefix}/"):
        path = path.removeprefix(prefix)
    # Default to localhost if the origin is missing or a placeholder such as {host}.
    origin = "http://localhost" if not origin or re.search("[{<$]", origin) else origin
    if "://" not in origin:
        origin = f"http://{origin}"
    variables.setdefault(host_variable, origin + prefix)
    for variable_name in re.findall(r"\{\{(.*?)\}\}", path):
        variables.setdefault(variable_name, variable_name)
    segments = path.removeprefix("/").split("/")
    query = [
        _build_key_value(key, parameter) | {"value": quote(parameter.value, safe="{}:/,@$")}
        for key, parameter in endpoint.parameters["query"].items()
    ]
    query_string = "&".join(
        f"{parameter['key']}={parameter['value']}"
        for parameter in query
        if "disabled" not in parameter
    )
    variable_names = [
        segment[1:].partition(".")[0] for segment in segments if segment.startswith(":")
    ]
    path_parameters = {
        key: endpoint.parameters["path"].get(key, Parameter()) for key in variable_names
    }
    return {
        "raw": f"{{{{{host_variable}}}}}{path}" + (f"?{query_string}" if query_string else ""),
        "host": [f"{{{{{host_variable}}}}}"],
        "path": segments,
        "query": query,
        "variable": [
            {"key": key, "value": parameter.value, "description": parameter.description}
            for key, parameter in path_parameters.items()
        ],
    }


def _build_key_value(key: str, parameter: Parameter) -> JsonObject:
    pair: JsonObject = {"key": key, "value": parameter.value}
    pair |= {"description": parameter.description} if parameter.description else {}
    return pair if parameter.required else pair | {"disabled": True}


def _build_body(endpoint: Endpoint) -> JsonObject:
    text, fields = endpoint.body, endpoint.parameters["body"]
    content_types = (
        entry.value
        for key, entry in endpoint.parameters["header"].items()
        if key.lower() == "content-type"
    )
    content_type = next(content_types, "")
    if endpoint.parameters["form"] or "multipart" in content_type:
        pairs = (
            _build_key_value(*parameter)
            for parameter in (fields | endpoint.parameters["form"]).items()
        )
        form_entries = [
            entry | {"type": "file", "src": None} if entry["value"][:1] == "@" else entry
            for entry in pairs
        ]
        return {"mode": "formdata", "formdata": form_entries}
    if text and re.match(r"[\w\[\].-]+=", text):
        form_values = parse_qsl(text, keep_blank_values=True)
        return {
            "mode": "urlencoded",
            "urlencoded": [{"key": key, "value": value} for key, value in form_values],
        }
    if not text and "urlencoded" in content_type:
        return {
            "mode": "urlencoded",
            "urlencoded": [_build_key_value(*parameter) for parameter in fields.items()],
        }
    if not text and fields:
        required_fields = {
            key: parameter for key, parameter in fields.items() if parameter.required
        } or fields
        example_body = {
            key: _build_example_value(parameter) for key, parameter in required_fields.items()
        }
        text = json.dumps(example_body, indent=2, ensure_ascii=False)
    if not text:
        return {}
    language = {"{": "json", "[": "json", "<": "xml"}.get(text.lstrip()[:1])
    return {"mode": "raw", "raw": text} | (
        {"options": {"raw": {"language": language}}} if language else {}
    )


def _build_example_value(parameter: Parameter) -> Any:
    if parameter.type == "string" or (value := _try_parse_json(parameter.value)) is None:
        return parameter.value or _DEFAULTS_BY_TYPE.get(parameter.type, "")
    return value


def _try_parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return None

"""Parser for the parameters, headers and example bodies in an endpoint's section."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from agentkit.domains.apidocs.blocks import Block
from agentkit.domains.apidocs.endpoints import METHOD_PATTERN, Endpoint, Parameter

# The first match wins: "Response body" maps to "response", and "Request headers" to "header".
_SUBSECTION_PATTERNS = {
    "response": r"\brespon(?:se|ds)|\breturns?\b|\bresults?\b|\boutput\b"
    r"|\berrors?\b|status code|返回|响应",
    "header": r"\bheaders?\b|请求头",
    "path": r"\b(?:path|route) (?:param|var)|路径参数",
    "query": r"\bquery|\bur[li] param|查询参数|url ?参数",
    "form": r"\bform[- ]?(?:data|param|field)|表单",
    "body": r"\bbody\b|\bpayload|\bdata (?:param|example|constraint)|请求体|请求内容|请求值",
    "request": r"\bparam|\bargument|\bfields\b|\battributes\b|\brequest\b|\binput\b|参数|请求",
}
_COLUMN_PATTERNS = {
    "location": r"^(?:in|location|(?:param\w* )?place|param\w* type|位置|参数位置)$",
    "type": r"type|类型",
    "required": r"requi|mandatory|必",
    "optional": r"optional",
    "value": r"example|sample|default|value|示例|默认|值$",
    "description": r"desc|note|comment|meaning|detail|说明|描述|备注|含义",
    "name": r"name|param|field|key|header|attribute|property|argument|参数|字段|名",
}
_TYPE_PATTERN = (
    r"(?i)\b(string|int(?:eger)?|long|number|float|double|bool(?:ean)?|array|list|object)\b"
)
_NAME_PATTERN = r"[A-Za-z_$][\w.$-]*(?:\[[\w]*\])*"
_LIST_ITEM_PATTERN = re.compile(
    rf"`[:{{]?({_NAME_PATTERN})\}}?(?:=([^`]*))?`(.*)|({_NAME_PATTERN}) *([-–—:：(（].*)"
)
_HEADER_PATTERN = re.compile(r"`?([A-Za-z][\w-]*)`? *: *`?([^`]+)`?(.*)")
_STANDARD_HEADER_PATTERN = re.compile(
    r"(?i)authorization|content-type|accept(-\w+)?|x-[\w-]+|[\w-]*-key|cookie"
)
_NO_AUTH_PATTERN = re.compile(
    r"(?i)\bno auth|auth\w*(?: required)?\W+(?:no|none|not required)\b|无需(?:认证|登录)"
)
_BODYLESS_METHODS = ("GET", "HEAD", "DELETE", "OPTIONS")


class DetailParser:
    """Stateful parser for one endpoint's blocks, which tracks the current subsection."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.subsection = ""
        self._list_depth = 0

    def parse_block(self, block: Block) -> None:
        if block.kind == "code":
            self._parse_code(block.text.strip())
        elif block.kind == "table":
            self._parse_table(block.rows)
        elif block.kind == "heading" or not self._parse_entry(block):
            self._parse_prose(block)

    def _parse_prose(self, block: Block) -> None:
        text, endpoint = block.text, self.endpoint
        endpoint.is_public |= bool(_NO_AUTH_PATTERN.search(text))
        label = re.split("[:：]", text)[0]
        is_title = block.kind in ("heading", "label") or (len(label) < 40 and label[-1:] != ".")
        is_introduction = is_title or text.endswith((":", "："))
        subsection = next(
            (
                name
                for name, pattern in _SUBSECTION_PATTERNS.items()
                if re.search(f"(?i){pattern}", label)
            ),
            "",
        )
        if block.kind == "heading" and block.section == endpoint.section:
            return
        if (
            subsection
            and is_introduction
            and (block.kind != "text" or ":" in text or "：" in text or len(text) < 25)
        ):
            self.subsection, self._list_depth = subsection, 0
            # The value may be inline code on the same line as its label.
            for code_span in re.findall("`([^`]+)`", text[len(label) :]):
                self._parse_code(code_span)
        elif block.kind in ("heading", "label") and not re.match(r"(?i)\W*(requ|opti|exam)", text):
            self.subsection = "other" if block.kind == "heading" else self.subsection
        elif block.kind == "text" and not (self.subsection or endpoint.description or is_title):
            endpoint.description = text

    def _parse_entry(self, block: Block) -> bool:
        """Parse `block` as one parameter or header definition. Return whether it matched."""
        text = block.text
        if self.subsection == "response":
            return False
        if query_match := re.fullmatch(r"`\?([^`]+)`", text):
            self._parse_code(f"?{query_match[1]}")
            return True
        if self._parse_header(text) or self._parse_header(
            next(iter(re.findall("`([^`]+: [^`]+)`", text)), "")
        ):
            return True
        match = _LIST_ITEM_PATTERN.fullmatch(text)
        if not match or self.subsection in ("", "other") or not (block.kind == "item" or match[1]):
            return False
        name, description = match[1] or match[4], (match[3] or match[5] or "").strip(" -–—:：")
        if not match[1] and name[0].isupper() and self.subsection != "header":
            return False
        # Skip nested list items, which describe the parent parameter or its members.
        self._list_depth = self._list_depth or block.list_depth
        if block.list_depth <= self._list_depth:
            example_match = re.search(
                r"(?i)(?:default|example|e\.g)s?(?: is| to)?\W*?(?:`([^`]+)`|(\d+))", description
            )
            inline_value = match[2] if match[2] and match[2][0] not in "[<{" else ""
            is_required = bool(re.search(r"(?i)(?<!not )\brequired\b|必[填选须]", description))
            example = inline_value
            if not example and example_match:
                example = example_match[1] or example_match[2]
            self._add_parameter(
                self.subsection,
                name,
                Parameter(example, description, _parse_type(description[:30]), is_required),
            )
        return True

    def _parse_header(self, text: str) -> bool:
        match = _HEADER_PATTERN.fullmatch(text)
        if (
            not match
            or not _STANDARD_HEADER_PATTERN.fullmatch(match[1])
            or self.subsection == "response"
        ):
            return False
        if re.match(r"(?i)\W*(required|optional|yes|no|none)\b", match[2]):
            return False
        self.endpoint.merge_parameter(
            "header", match[1], Parameter(match[2].strip(), required=True)
        )
        return True

    def _parse_code(self, text: str) -> None:
        endpoint = self.endpoint
        if re.search(r"(?m)^[ \t$>%]*curl\s", text):
            # A code block after a curl command is the response.
            self.subsection = "response" if self.subsection in ("", "other") else self.subsection
        elif re.match(rf"HTTP/\d|Status: \d|(?:{METHOD_PATTERN}) ", text) or _HEADER_PATTERN.match(
            text
        ):
            self._parse_http_message(text)
        elif text.startswith(("{", "[", "<")):
            if self.subsection == "header":
                for name, value in re.findall(r'"([\w-]+)"\s*:\s*"([^"]*)"', text):
                    endpoint.merge_parameter("header", name, Parameter(value, required=True))
            elif self.subsection == "response" or (
                endpoint.method in _BODYLESS_METHODS and self.subsection != "body"
            ):
                endpoint.response = endpoint.response or text
            elif self.subsection != "other":
                endpoint.body = endpoint.body or text
        elif self.subsection != "response" and re.fullmatch(r"\??[\w\[\].-]+=\S*", text):
            for name, value in parse_qsl(text.lstrip("?"), keep_blank_values=True):
                self._add_parameter(
                    "query" if text[0] == "?" else self.subsection, name, Parameter(value)
                )

    def _parse_http_message(self, text: str) -> None:
        """Parse `text` as raw HTTP messages: a start line, headers and a body."""
        request, *responses = re.split(r"(?m)^(?:HTTP/\d|Status: \d).*", text, maxsplit=1)
        for subsection, message in (
            ("body", request),
            *(("response", response) for response in responses),
        ):
            body_match = re.search(r"(?m)^[ \t]*[{\[]", message)
            start = body_match.start() if body_match else len(message)
            header_text, body = message[:start], message[start:].strip()
            is_request = re.match(rf"(?:{METHOD_PATTERN}) ", message)
            if subsection == "response" or (is_request and body):
                self.subsection = subsection
            elif is_request and self.subsection == "response":
                self.subsection = ""
            for line in header_text.split("\n"):
                header_match = _HEADER_PATTERN.fullmatch(line.strip())
                if (
                    not self._parse_header(line.strip())
                    and header_match
                    and self.subsection == "header"
                ):
                    self.endpoint.merge_parameter(
                        "header", header_match[1], Parameter(header_match[2], required=True)
                    )
            if body:
                self._parse_code(body)

    def _parse_table(self, rows: list[list[str]]) -> None:
        if self.subsection in ("response", "other") or not rows:
            return
        roles: dict[str, int] = {}
        for index, title in enumerate(rows[0]):
            if role := next(
                (
                    role_name
                    for role_name, pattern in _COLUMN_PATTERNS.items()
                    if re.search(f"(?i){pattern}", title)
                ),
                "",
            ):
                roles.setdefault(role, index)
        if "name" not in roles and not self.subsection:
            return
        title = rows[0][roles.setdefault("name", 0)].lower()
        for cells in _map_cells_by_role(rows[1:], roles):
            name_match = re.match(
                rf"[:{{]?({_NAME_PATTERN})\}}?(?:\W*(?:required|optional)?\W*)$", cells["name"]
            )
            if not name_match:
                continue
            location_pattern = "path|query|header|body|form"
            location_match = re.search(location_pattern, f"{cells['location']} {title}".lower())
            location = location_match[0] if location_match else cells["type"].lower()
            is_required = bool(
                re.match(r"(?i)y|true|requi|是|必|✓|✔|✅", cells["required"])
                or re.match(r"(?i)n|false", cells["optional"])
                or re.search(r"(?i)\*$|required", cells["name"] + cells["type"])
                or re.match(r"(?i)\W*required", cells["description"])
            )
            value = (
                "" if cells["value"].lower() in ("-", "—", "none", "n/a", "无") else cells["value"]
            )
            parameter = Parameter(
                value.strip('"'), cells["description"], _parse_type(cells["type"]), is_required
            )
            self._add_parameter(
                location if re.fullmatch(location_pattern, location) else self.subsection,
                name_match[1],
                parameter,
            )

    def _add_parameter(self, location: str, name: str, parameter: Parameter) -> None:
        endpoint = self.endpoint
        if location not in ("header", "body") and f":{name}" in endpoint.url.segments:
            location = "path"
        elif location not in endpoint.parameters:
            location = "header" if name.lower() == "authorization" else "unassigned"
        endpoint.merge_parameter(location, name, parameter)


def assign_parameter_locations(endpoints: list[Endpoint]) -> None:
    """Assign each parameter that has no documented location to the query or the body."""
    # If the document labels body fields explicitly, unlabelled parameters default to the query.
    has_body_fields = any(endpoint.parameters["body"] for endpoint in endpoints)
    for endpoint in endpoints:
        for name, parameter in endpoint.parameters.pop("unassigned").items():
            in_url = has_body_fields or endpoint.method in _BODYLESS_METHODS
            in_body = f'"{name}"' in (endpoint.body or "") or not in_url
            in_query = name in endpoint.parameters["query"] or not in_body
            endpoint.merge_parameter("query" if in_query else "body", name, parameter)


def _map_cells_by_role(rows: list[list[str]], roles: dict[str, int]) -> Iterator[dict[str, str]]:
    for row in rows:
        cells = {
            role: "".join(row[index : index + 1]).replace("`", "") for role, index in roles.items()
        }
        yield dict.fromkeys(_COLUMN_PATTERNS, "") | cells


def _parse_type(text: str) -> str:
    if "[]" in text:
        return "array"
    return match[1].lower() if (match := re.search(_TYPE_PATTERN, text)) else ""

"""Scanner for mentions of an HTTP method and URL in headings, prose, tables and code."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from agentkit.domains.apidocs.blocks import Block, Heading
from agentkit.domains.apidocs.endpoints import METHOD_PATTERN, TARGET_PATTERN, UrlTemplate

_METHOD_LIST = (
    rf"(?P<methods>(?:{METHOD_PATTERN})(?:[`\]]? ?(?:[|,/、]|or|或)"
    rf" ?[`\[]?(?:{METHOD_PATTERN})\b)*)"
)
_SEPARATOR = r"[`\])】]?[ \t]*[-–—:：|]?[ \t]*`?"
_REQUEST_PATTERN = re.compile(
    rf"(?<![\w/-]){_METHOD_LIST}(?![\w/]){_SEPARATOR}(?P<target>{TARGET_PATTERN})"
)
_LOWERCASE_REQUEST_PATTERN = re.compile(
    rf"(?i)[`\[]?{_METHOD_LIST}(?![\w/]){_SEPARATOR}(?P<target>(?=/|http){TARGET_PATTERN})`?$"
)
_REVERSED_REQUEST_PATTERN = re.compile(
    rf"`?(?P<target>(?=/|http){TARGET_PATTERN})`? *[-–—:]? *[`\[(]?{_METHOD_LIST}[`\])]?$"
)
_PROSE_REQUEST_PATTERN = re.compile(
    rf"\b{_METHOD_LIST}`? (?:request|call)s? to (?:the )?`?(?P<target>(?=/|http){TARGET_PATTERN})"
)
_URL_LABEL = (
    r"(?:(?:http|api|request|resource) ?)*(?:ur[li]|endpoint|path|route|address)s?"
    r"|(?:http )?request|(?:接口|请求|访问)?(?:地址|路径|url)|接口|请求|エンドポイント"
)
_METHOD_LABEL = (
    r"(?:(?:http|request) ?)*(?:method|verb)s?"
    r"|(?:http ?)?(?:请求)?(?:方式|方法|类型)|メソッド"
)
_PREFIX_PATTERN = re.compile(rf"(?i)[\W\d_]*(?:(?:{_URL_LABEL}|{_METHOD_LABEL}|definition)\W*)?")
# A command ends at the first newline or pipe that is neither quoted nor escaped.
_SHELL_COMMAND_PATTERN = re.compile(
    r"""(?s)(?:\\ *\n|\\.|'[^']*'|"(?:\\.|[^"\\])*"|\n(?=\s+-)|[^\n|'"\\])*+"""
)
_CURL_OPTION_PATTERN = re.compile(
    r"(?s)-[sSLikvf]*([XHdFuoTbAe])(.*)"
    r"|--(request|header|data[\w-]*|json|form|user|output|cookie)(?:=(.*))?"
)
_REMOVED_PATTERN = re.compile(
    r"(?i)(?:^|[(\[]|[-–—:] |was |been |is )(?:removed|dropped|not (?:yet )?implemented)"
    r"|no longer (?:exists|available|supported)|已移除"
)
_NEXT_LABEL_PATTERN = re.compile(rf"(?i)[,，;；| ](?=(?:{_METHOD_LABEL}|{_URL_LABEL}) *[:：])")


@dataclass(frozen=True)
class Mention:
    kind: Literal["declared", "code", "curl", "prose"]
    """Source of the mention. "code" is a declaration or an example, depending on its context."""
    method: str
    url: UrlTemplate
    line_number: int
    name: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    form: dict[str, str] = field(default_factory=dict)
    body: str | None = None


class MentionScanner:
    """Stateful block scanner that pairs methods and URLs written on separate lines."""

    def __init__(self) -> None:
        self.warnings: list[tuple[int, str]] = []
        self._section: tuple[Heading, ...] = ()
        self._pending_label = ""
        self._pending_target: tuple[int, str] | None = None
        self._pending_methods: tuple[int, str] | None = None
        self._resource_paths: dict[Heading, str] = {}

    def scan_block(self, block: Block) -> list[Mention]:
        if block.section != self._section:
            self.flush_pending()
            self._section = block.section
        if block.kind == "table":
            return list(self._scan_table(block))
        if block.kind != "code":
            return list(self._scan_line(block, block.text, block.line_number))
        if mentions := [*self._scan_curl_commands(block), *_scan_request_lines(block)]:
            self._pending_target = self._pending_methods = None
            return mentions
        lines = block.text.strip().split("\n")[:3]
        return [
            mention
            for text in lines
            for mention in self._scan_labelled_value(text.strip(), block.line_number)
        ]

    def flush_pending(self) -> None:
        """Record a warning for any unpaired method or URL, and clear both."""
        if self._pending_target:
            self.warnings.append(
                (self._pending_target[0], f"{self._pending_target[1]} has no method")
            )
        elif self._pending_methods:
            self.warnings.append(
                (self._pending_methods[0], f"{self._pending_methods[1]} has no address")
            )
        self._pending_target = self._pending_methods = None

    def _scan_line(self, block: Block, text: str, line_number: int) -> Iterator[Mention]:
        is_heading = block.kind == "heading"
        start = prefix_match.end() if (prefix_match := _PREFIX_PATTERN.match(text)) else 0
        match = (
            _REQUEST_PATTERN.search(text)
            or _LOWERCASE_REQUEST_PATTERN.match(text)
            or _REVERSED_REQUEST_PATTERN.match(text)
        )
        if not match and start:
            match = _LOWERCASE_REQUEST_PATTERN.match(text, start)
        if not match:
            if prose_match := _PROSE_REQUEST_PATTERN.search(text):
                yield from _build_mentions(
                    "prose", prose_match["methods"], prose_match["target"], line_number
                )
            elif is_heading:
                yield from self._scan_heading(block)
            else:
                has_label = re.search("[:：]", text[:start])
                for fragment in _NEXT_LABEL_PATTERN.split(text) if has_label else [text]:
                    yield from self._scan_labelled_value(fragment.strip(), line_number)
            return
        prefix, suffix = text[: match.start()], text[match.end() :].lstrip("`]) ")
        # Both "List users: GET /users" and "GET /users - all of them" are declarations.
        has_title = block.kind in ("item", "table") and re.fullmatch(
            r"[^.,`]{1,50}[-–—:：(] *`?", prefix
        )
        is_at_start = match.start() <= start or (has_title and not suffix)
        is_standalone = block.kind != "text" or not re.match(r"[a-z]{2}|[.,，。]", suffix)
        if _REMOVED_PATTERN.search(text):
            return
        if not (is_heading or (is_at_start and is_standalone)):
            for prose_request in _REQUEST_PATTERN.finditer(text):
                yield from _build_mentions(
                    "prose", prose_request["methods"], prose_request["target"], line_number
                )
            return
        name = (prefix[start:] or suffix).strip("`-–—:：()[] ")
        self._pending_target = self._pending_methods = None
        name = "" if _REQUEST_PATTERN.search(name) else name[:80]
        yield from _build_mentions("declared", match["methods"], match["target"], line_number, name)
        for prose_request in _REQUEST_PATTERN.finditer(suffix):
            yield from _build_mentions(
                "prose", prose_request["methods"], prose_request["target"], line_number
            )

    def _scan_heading(self, block: Block) -> Iterator[Mention]:
        """Store the path in a resource heading, or yield mentions for a nested method heading."""
        if path_match := re.search(rf"(?:^|[\s\[`(])((?=/\S){TARGET_PATTERN})[\]`)]?$", block.text):
            self._resource_paths[block.section[-1]] = path_match[1]
        elif methods_match := re.search(
            rf"^`?{_METHOD_LIST}\b|\[({METHOD_PATTERN})\]$", block.text
        ):
            yield from self._build_resource_mentions(
                methods_match["methods"] or methods_match[2], block.line_number
            )

    def _build_resource_mentions(self, methods: str, line_number: int) -> list[Mention]:
        paths = [
            self._resource_paths[heading]
            for heading in self._section
            if heading in self._resource_paths
        ]
        return _build_mentions("declared", methods, paths[-1], line_number) if paths else []

    def _scan_labelled_value(self, text: str, line_number: int) -> Iterator[Mention]:
        """Parse a "URL:" or "Method:" label, whose value is on the same line or the next."""
        label, value = self._pending_label, text
        label_match = re.match(rf"(?i)[\W\d]*({_METHOD_LABEL}|{_URL_LABEL})`? *(?:[:：] *|$)", text)
        if label_match:
            label, value = label_match[1], text[label_match.end() :]
        self._pending_label = "" if value else label
        is_method = bool(re.fullmatch(f"(?i){_METHOD_LABEL}", label))
        method_pattern = (
            rf"(?i)[`\[]?{_METHOD_LIST}\b" if is_method else rf"[`\[]?{_METHOD_LIST}[`\]]?$"
        )
        if methods_match := re.match(method_pattern, value):
            if not self._pending_target and (
                mentions := self._build_resource_mentions(methods_match["methods"], line_number)
            ):
                yield from mentions
                return
            self._pending_methods = line_number, methods_match["methods"]
        elif target_match := re.match(rf"[`<]?({TARGET_PATTERN})(`?$)?", value):
            if not label and not (self._pending_methods and target_match[2] is not None):
                return
            if self._pending_target:
                self.flush_pending()
            self._pending_target = line_number, target_match[1]
        if self._pending_methods and self._pending_target:
            yield from _build_mentions(
                "declared",
                self._pending_methods[1],
                self._pending_target[1],
                self._pending_target[0],
            )
            self._pending_target = self._pending_methods = None

    def _scan_table(self, block: Block) -> Iterator[Mention]:
        for row_index, row in enumerate(block.rows):
            cells = [cell.strip("` ") for cell in row]
            # Body rows follow the delimiter row, which is not in block.rows.
            line_number = block.line_number + row_index + 1 if row_index else block.line_number
            methods = [
                cell
                for cell in cells
                if re.fullmatch(rf"(?i)\W*{_METHOD_LIST}\W*", cell)
                and cell[0] != "/"
                and (row_index or cell.isupper())
            ]
            targets = [
                cell for cell in cells if re.fullmatch(rf"(?=/|http|\{{){TARGET_PATTERN}", cell)
            ]
            targets = targets or [
                cell for cell in cells if cell not in methods and re.fullmatch(TARGET_PATTERN, cell)
            ]
            request_matches = [
                match for cell in cells[:3] if (match := _REQUEST_PATTERN.fullmatch(cell))
            ]
            text_cells = (
                cell
                for cell in cells
                if cell not in methods + targets and not _REQUEST_PATTERN.match(cell)
            )
            name = max(text_cells, key=len, default="")[:80]
            if len(cells) == 2 and re.fullmatch(
                rf"(?i)(?:{_URL_LABEL}|{_METHOD_LABEL})\W*", cells[0]
            ):
                yield from self._scan_line(
                    block, f"{cells[0].rstrip(':：')}: {cells[1]}", line_number
                )
            elif _REMOVED_PATTERN.search(name):
                continue
            elif methods and targets:
                yield from _build_mentions("declared", methods[0], targets[0], line_number, name)
            elif request_matches:
                yield from _build_mentions(
                    "declared",
                    request_matches[0]["methods"],
                    request_matches[0]["target"],
                    line_number,
                    name,
                )

    def _scan_curl_commands(self, block: Block) -> Iterator[Mention]:
        start_offsets = [
            match.start(1) for match in re.finditer(r"(?m)^[ \t$>%]*(curl)\s", block.text)
        ]
        line_number, previous_start = block.line_number, 0
        for start, end in zip(start_offsets, [*start_offsets[1:], None], strict=False):
            line_number, previous_start = (
                line_number + block.text.count("\n", previous_start, start),
                start,
            )
            if mention := _parse_curl_command(block.text[start:end], line_number):
                yield mention
            else:
                self.warnings.append((line_number, "a curl command has no URL, or an open quote"))


def _build_mentions(
    kind: Literal["declared", "code", "prose"],
    methods: str,
    target: str,
    line_number: int,
    name: str = "",
) -> list[Mention]:
    if "..." in target or not target:
        return []
    method_names = re.findall(METHOD_PATTERN, methods.upper())
    return [
        Mention(kind, method, UrlTemplate.from_text(target), line_number, name)
        for method in method_names
    ]


def _scan_request_lines(block: Block) -> Iterator[Mention]:
    for line_offset, text in enumerate(block.text.split("\n")):
        if match := _REQUEST_PATTERN.match(text.strip()[:2000]):
            suffix = text.strip()[match.end() :]
            name = "" if "HTTP/" in suffix else suffix.strip("#/-–—> \t")[:80]
            yield from _build_mentions(
                "code", match["methods"], match["target"], block.line_number + line_offset, name
            )


def _parse_curl_command(command: str, line_number: int) -> Mention | None:
    command_match = _SHELL_COMMAND_PATTERN.match(command)
    if not command_match or command[command_match.end() :].startswith(("'", '"')):
        return None
    arguments = iter(shlex.split(re.sub(r"\\ *\n", " ", command_match[0]))[1:])
    method, target, data = "", "", list[str]()
    headers: dict[str, str] = {}
    form: dict[str, str] = {}
    for argument in arguments:
        option = _CURL_OPTION_PATTERN.fullmatch(argument)
        if not option:
            if argument in ("-I", "--head", "-G", "--get"):
                method = "HEAD" if argument in ("-I", "--head") else "GET"
            elif not target and re.match(TARGET_PATTERN, argument) and not argument.startswith("-"):
                target = argument
            continue
        name, value = option[1] or option[3], option[2] or option[4] or next(arguments, "")
        if name in ("X", "request"):
            method = value.upper()
        elif name in ("H", "header"):
            headers[value.partition(":")[0].strip()] = value.partition(":")[2].strip()
        elif name in ("F", "form"):
            form[value.partition("=")[0]] = value.partition("=")[2]
        elif name in ("d", "json") or name.startswith("data"):
            data.append(value)
        elif name == "T":
            method = method or "PUT"
    if not target:
        return None
    method, body = method or ("POST" if data or form else "GET"), "&".join(data)
    if method == "GET" and body and not body.startswith("{"):
        target, body = f"{target}{'&' if '?' in target else '?'}{body}", ""
    return Mention(
        "curl", method, UrlTemplate.from_text(target), line_number, "", headers, form, body or None
    )

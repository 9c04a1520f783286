"""Endpoint, parameter and URL template types."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from agentkit.domains.apidocs.blocks import Heading

METHOD_PATTERN = r"GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS"
_ORIGIN_PATTERN = (
    r"https?://[^/\s`?]+|\{\{?[\w.-]+\}\}?(?=/)|\$\{?\w+\}?(?=/)|<[\w-]+>(?=/)"
    r"|(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?=/)"
)
_PATH_PATTERN = r"(?:\{[^{}\s]*\}|<[^<>\s]*>|\[[^\[\]\s]*\]|[\w\-.~%!$&*+,;=:@/?{}])*"
TARGET_PATTERN = rf"(?:(?:{_ORIGIN_PATTERN})|(?=/)|(?=[a-z][\w.-]*/[\w:{{<])){_PATH_PATTERN}"
"""Regular expression for an absolute URL or a path."""
_PARAMETER_LOCATIONS = ("path", "query", "header", "body", "form", "unassigned")
_PLACEHOLDER_PATTERN = re.compile(r"\$?\{\{?([\w.-]+)[^{}]*\}\}?|<(?:\w+:)?([\w-]+)>|\[([\w-]+)\]")


@dataclass(frozen=True)
class UrlTemplate:
    origin: str
    path: str
    """Path with variables normalized to `:name`, or to `{{name}}` within a segment."""
    query: tuple[tuple[str, str], ...]

    @classmethod
    def from_text(cls, target: str) -> UrlTemplate:
        origin = match[0] if (match := re.match(_ORIGIN_PATTERN, target)) else ""
        path_and_query = target.removeprefix(origin).rstrip(".,;:")
        # URI templates: /users{?page,limit}
        path_and_query = re.sub(
            r"\{[?&]([^{}]*)\}",
            lambda names_match: "?" + names_match[1].replace(",", "&"),
            path_and_query,
        )
        path_and_query = re.sub(r"\[([?&][^\[\]]*)\]", r"\1", path_and_query)
        path, _, query = path_and_query.partition("?")
        segments = map(_normalize_segment, path.removeprefix("/").split("/"))
        pairs = parse_qsl(query.replace("?", "&"), keep_blank_values=True)
        return cls(origin, "/" + "/".join(segments), tuple(pairs))

    @property
    def segments(self) -> list[str]:
        return self.path.strip("/").split("/")

    @property
    def path_key(self) -> tuple[str, ...]:
        """Path segments with each variable replaced by ":", for name-independent comparison."""
        return tuple(":" if segment.startswith(":") else segment for segment in self.segments)

    def match_variables(self, example: UrlTemplate, *, allow_prefix: bool) -> dict[str, str] | None:
        """Return the values of the path variables in `example`, or None if it does not match.

        If `allow_prefix` is true, `example` may start with a base path such as /api/v1.
        """
        template_segments, example_segments = self.segments, example.segments
        prefix = example_segments[: max(0, len(example_segments) - len(template_segments))]
        if len(example_segments) < len(template_segments) or (prefix and not allow_prefix):
            return None
        if not all(re.fullmatch(r"api|rest|v\d[\w.]*|\d[\d.]*", segment) for segment in prefix):
            return None
        values = {}
        for template, value in zip(template_segments, example_segments[len(prefix) :], strict=True):
            if template.startswith(":") and not value.startswith(":"):
                values[template[1:].partition(".")[0]] = (
                    value.partition(".")[0] if "." in template else value
                )
            elif template != value and not template[:1] == value[:1] == ":":
                return None
        return values


@dataclass
class Parameter:
    value: str = ""
    description: str = ""
    type: str = ""
    required: bool = False


@dataclass
class Endpoint:
    method: str
    url: UrlTemplate
    line_number: int
    section: tuple[Heading, ...]
    name: str = ""
    """Display name. Empty if the section heading provides it."""
    description: str = ""
    parameters: dict[str, dict[str, Parameter]] = field(
        default_factory=lambda: {location: {} for location in _PARAMETER_LOCATIONS}
    )
    body: str | None = None
    response: str | None = None
    is_public: bool = False
    """Whether the endpoint is documented as requiring no authentication."""

    def merge_parameter(self, location: str, name: str, parameter: Parameter) -> None:
        """Merge `parameter` into entry `name` at `location`. Existing values take precedence."""
        parameters = self.parameters[location]
        if location == "header":
            name = next(
                (header_name for header_name in parameters if header_name.lower() == name.lower()),
                name,
            )
        existing_parameter = parameters.get(name, parameter)
        parameters[name] = Parameter(
            existing_parameter.value or parameter.value,
            existing_parameter.description or parameter.description,
            existing_parameter.type or parameter.type,
            existing_parameter.required or parameter.required,
        )

    def merge_url_values(self, url: UrlTemplate, *, required: bool) -> None:
        """Merge the path variable values and query parameters of `url` into this endpoint."""
        for name, value in (self.url.match_variables(url, allow_prefix=True) or {}).items():
            self.merge_parameter("path", name, Parameter(value))
        for name, value in url.query:
            example = (
                "" if _PLACEHOLDER_PATTERN.fullmatch(value) or value.startswith(":") else value
            )
            self.merge_parameter("query", name, Parameter(example, required=required))


def _normalize_segment(text: str) -> str:
    def format_variable(match: re.Match[str]) -> str:
        name = next(filter(None, match.groups()))
        is_whole_segment = not match.start() and re.fullmatch(r"(\.\w+)?", text[match.end() :])
        return f":{name.replace('.', '_')}" if is_whole_segment else f"{{{{{name}}}}}"

    return _PLACEHOLDER_PATTERN.sub(format_variable, text)

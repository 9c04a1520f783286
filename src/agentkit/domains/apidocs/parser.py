"""Resolution of mentions into endpoints, and assignment of descriptive blocks to each."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from agentkit.domains.apidocs.blocks import Block, Heading, parse_blocks
from agentkit.domains.apidocs.details import DetailParser, assign_parameter_locations
from agentkit.domains.apidocs.endpoints import Endpoint, Parameter, UrlTemplate
from agentkit.domains.apidocs.mentions import Mention, MentionScanner

_BASE_URL_LABEL_PATTERN = re.compile(
    r"(?i)base[ _-]?(?:ur[li]|address|path)|(?:api|root) (?:root|url)|relative to|^\W*host\b"
    r"|基础(?:地址|路径|url)|根地址|域名"
)
_GENERAL_SECTION_PATTERN = re.compile(
    r"(?i)\b(authentication|authorization|overview|introduction|getting started|quick ?start"
    r"|errors?|pagination|rate limit\w*|change ?log|changes|conventions|versioning|examples?"
    r"|notes?|faq|deprecat\w+|migrat\w+|legacy|roadmap|planned)\b"
)
ScannedBlocks = list[tuple[Block, list[Mention]]]


@dataclass(frozen=True)
class ApiDescription:
    title: str
    base_url: str
    """Documented base URL, otherwise the most frequent origin, otherwise empty."""
    endpoints: list[Endpoint]
    headers: dict[str, Parameter]
    """Headers that apply to every endpoint."""
    warnings: list[tuple[int, str]]


class EndpointIndex:
    def __init__(self) -> None:
        self.endpoints: list[Endpoint] = []
        self._by_path_key: dict[tuple[str, tuple[str, ...]], Endpoint] = {}
        self._by_segment: dict[str, list[Endpoint]] = defaultdict(list)

    def find_exact_match(self, mention: Mention) -> Endpoint | None:
        return self._by_path_key.get((mention.method, mention.url.path_key))

    def find_best_match(self, mention: Mention) -> Endpoint | None:
        """Return the exact match for `mention`, or else the match with the fewest variables."""
        candidates = [
            (len(values), endpoint)
            for segment in dict.fromkeys([*mention.url.path_key, ":"])
            for endpoint in self._by_segment[segment]
            if endpoint.method == mention.method
            if (values := endpoint.url.match_variables(mention.url, allow_prefix=True)) is not None
        ]
        return (
            self.find_exact_match(mention)
            or min(candidates, key=lambda candidate: candidate[0], default=(0, None))[1]
        )

    def add_endpoint(self, mention: Mention, block: Block) -> Endpoint:
        endpoint = Endpoint(
            mention.method, mention.url, mention.line_number, block.section, mention.name
        )
        endpoint.merge_url_values(mention.url, required=True)
        self.endpoints.append(endpoint)
        self._by_path_key[mention.method, mention.url.path_key] = endpoint
        # A matching URL contains every literal segment, so indexing the rarest one is sufficient.
        literal_segments = [segment for segment in mention.url.path_key if segment != ":"] or [":"]
        self._by_segment[
            min(literal_segments, key=lambda segment: len(self._by_segment[segment]))
        ].append(endpoint)
        return endpoint


def parse_api_docs(markdown: str) -> ApiDescription:
    title, blocks = parse_blocks(markdown)
    scanner = MentionScanner()
    scanned_blocks = [(block, scanner.scan_block(block)) for block in blocks]
    scanner.flush_pending()
    endpoint_index = EndpointIndex()
    endpoints_by_block = _index_declarations(scanned_blocks, endpoint_index)
    warnings = scanner.warnings + _merge_examples(
        scanned_blocks, endpoint_index, endpoints_by_block
    )
    global_endpoint = _parse_details(scanned_blocks, endpoints_by_block)
    assign_parameter_locations(endpoint_index.endpoints)
    endpoints = sorted(endpoint_index.endpoints, key=lambda endpoint: endpoint.line_number)
    return ApiDescription(
        title,
        _infer_base_url(scanned_blocks),
        endpoints,
        global_endpoint.parameters["header"],
        warnings,
    )


def _index_declarations(
    scanned_blocks: ScannedBlocks, endpoint_index: EndpointIndex
) -> dict[int, list[Endpoint]]:
    """Add declared endpoints to `endpoint_index`, and return them keyed by block index."""
    endpoints_by_block: dict[int, list[Endpoint]] = defaultdict(list)
    # Index templates first, so that /users/42 is recognized as an example at any position.
    declarations = sorted(
        (
            (index, candidate)
            for index, (_, mentions) in enumerate(scanned_blocks)
            for candidate in mentions
            if candidate.kind in ("declared", "code")
        ),
        key=lambda pair: pair[1].kind == "code" and ":" not in pair[1].url.path_key,
    )
    declaration_counts = Counter(scanned_blocks[index][0].section for index, _ in declarations)
    for index, mention in declarations:
        block, block_mentions = scanned_blocks[index]
        endpoint = endpoint_index.find_exact_match(mention)
        if not endpoint and (template := endpoint_index.find_best_match(mention)):
            values = template.url.match_variables(mention.url, allow_prefix=True) or {}
            is_nested = (
                _is_within_section(block.section, template.section) and len(block_mentions) == 1
            )
            has_id_values = any(
                re.search(r"^\d+$|\d{3}|[-_]\w*\d|\d[a-f]+\d", value) for value in values.values()
            )
            if (has_id_values and block.kind != "heading") or (
                is_nested and mention.kind == "code"
            ):
                endpoint = template
        if not endpoint:
            endpoints_by_block[index].append(endpoint_index.add_endpoint(mention, block))
            continue
        endpoint.merge_url_values(mention.url, required=False)
        # Prefer the endpoint's dedicated section over an overview that lists many endpoints.
        is_example = mention.kind == "code" and _is_within_section(block.section, endpoint.section)
        has_own_section = declaration_counts[block.section] < declaration_counts[
            endpoint.section
        ] and not (is_example and declaration_counts[endpoint.section] < 3)
        if has_own_section or (
            block.kind == "heading" and declaration_counts[endpoint.section] > 1
        ):
            endpoint.section, endpoint.line_number, endpoint.name = (
                block.section,
                mention.line_number,
                mention.name,
            )
        if endpoint.section == block.section or _is_within_section(block.section, endpoint.section):
            endpoints_by_block[index].append(endpoint)
    return endpoints_by_block


def _merge_examples(
    scanned_blocks: ScannedBlocks,
    endpoint_index: EndpointIndex,
    endpoints_by_block: dict[int, list[Endpoint]],
) -> list[tuple[int, str]]:
    """Merge curl and prose mentions into endpoints. Return warnings for unmatched mentions."""
    sections = {endpoint.section for endpoint in endpoint_index.endpoints}
    sibling_keys = {(section[:-1], section[-1].level) for section in sections if section}
    warnings: dict[str, int] = {}
    for index, (block, mentions) in enumerate(scanned_blocks):
        section = block.section
        for mention in (candidate for candidate in mentions if candidate.kind in ("curl", "prose")):
            endpoint = endpoint_index.find_best_match(mention)
            # The mention creates an endpoint only if the document has no declarations, or its
            # section has none and is a sibling of an endpoint section.
            is_sibling_section = (
                section
                and (section[:-1], section[-1].level) in sibling_keys
                and section not in sections
            )
            is_section_start = scanned_blocks[index - 1][0].kind == "heading" and len(mentions) == 1
            is_declaration = (
                is_sibling_section
                and (mention.kind == "curl" or is_section_start)
                and not _GENERAL_SECTION_PATTERN.search(section[-1].text)
            )
            if not endpoint and (is_declaration or not sections):
                endpoints_by_block[index].append(
                    endpoint := endpoint_index.add_endpoint(mention, block)
                )
            if not endpoint:
                warnings.setdefault(f"{mention.method} {mention.url.path}", mention.line_number)
                continue
            endpoint.merge_url_values(mention.url, required=False)
            for name, value in mention.headers.items():
                endpoint.merge_parameter("header", name, Parameter(value, required=True))
            for name, value in mention.form.items():
                endpoint.merge_parameter("form", name, Parameter(value, required=True))
            endpoint.body = endpoint.body or mention.body
    return [
        (line_number, f"{request} is only mentioned in passing")
        for request, line_number in warnings.items()
    ]


def _parse_details(
    scanned_blocks: ScannedBlocks, endpoints_by_block: dict[int, list[Endpoint]]
) -> Endpoint:
    """Parse the details of each endpoint. Return a placeholder endpoint with the global details."""
    global_parser = DetailParser(Endpoint("GET", UrlTemplate.from_text("/"), 0, ()))
    first_endpoints: dict[tuple[Heading, ...], list[Endpoint]] = {}
    for index in sorted(endpoints_by_block):
        if len({endpoint.url for endpoint in endpoints_by_block[index]}) == 1:
            first_endpoints.setdefault(scanned_blocks[index][0].section, endpoints_by_block[index])
    active_parsers: list[DetailParser] = []
    for index, (block, _) in enumerate(scanned_blocks):
        # Examples often precede the declaration, so a section belongs to its first endpoint.
        new_endpoints = first_endpoints.get(block.section) if block.kind == "heading" else None
        new_endpoints = endpoints_by_block.get(index) or new_endpoints
        if new_endpoints and new_endpoints != [parser.endpoint for parser in active_parsers]:
            has_single_url = len({endpoint.url for endpoint in new_endpoints}) == 1
            active_parsers = [
                DetailParser(endpoint) for endpoint in new_endpoints if has_single_url
            ]
        elif block.kind == "heading":
            active_parsers = [
                parser
                for parser in active_parsers
                if _is_within_section(block.section, parser.endpoint.section)
            ]
            global_parser.subsection = ""
        if block.kind == "code" or not endpoints_by_block.get(index):
            for parser in active_parsers or [global_parser]:
                parser.parse_block(block)
    return global_parser.endpoint


def _is_within_section(section: tuple[Heading, ...], ancestor: tuple[Heading, ...]) -> bool:
    return section[: len(ancestor)] == ancestor


def _infer_base_url(scanned_blocks: ScannedBlocks) -> str:
    for index, (block, mentions) in enumerate(scanned_blocks):
        if not mentions and block.kind != "code" and _BASE_URL_LABEL_PATTERN.search(block.text):
            adjacent_text = " ".join(
                item.text
                for item, block_mentions in scanned_blocks[index : index + 3]
                if not block_mentions
            )
            if url_match := re.search(
                r"https?://[^\s`\"'）)，。]+|(?<=[ `])/[\w/.-]+", adjacent_text
            ):
                return url_match[0].rstrip("/.,>")
    origins = Counter(item.url.origin for _, mentions in scanned_blocks for item in mentions)
    return next((origin for origin, _ in origins.most_common() if origin), "")

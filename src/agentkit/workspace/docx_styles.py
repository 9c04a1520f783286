"""Style inheritance and automatic list numbers of a DOCX document.

Tags and attribute names have no namespace here: `docx_text` removes it when it parses a part.
"""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

type Properties = dict[str, str]

_ROMAN_DIGITS = (
    ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"),
    ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"),
)


def read_properties(element: Element | None) -> Properties:
    """Map the tag of each child of `element` to its value. A flag that is off maps to ""."""
    properties: Properties = {}
    for child in () if element is None else element:
        if child.tag == "numPr":
            properties |= read_properties(child)
        else:
            value = child.get("val", "true")
            properties[child.tag] = "" if value in ("false", "off") else value
    return properties


def is_enabled(properties: Properties, name: str) -> bool:
    return properties.get(name, "") not in ("", "0")


class Styles:
    def __init__(self, root: Element) -> None:
        self._elements = {style.get("styleId", ""): style for style in root.iter("style")}
        self._resolved: dict[tuple[str, str], Properties] = {}

    def resolve_properties(self, style_id: str | None, tag: str) -> Properties:
        """Return the properties under `tag` (pPr or rPr) of `style_id` and its base styles."""
        if style_id is None or (style := self._elements.get(style_id)) is None:
            return {}
        if (key := (style_id, tag)) not in self._resolved:
            # The empty entry ends a cycle of base styles.
            self._resolved[key] = {}
            inherited = self.resolve_properties(read_properties(style).get("basedOn"), tag)
            self._resolved[key] = inherited | read_properties(style.find(tag))
        return self._resolved[key]


class ListNumbering:
    """Counter of list items. Call `advance_label` for each paragraph, in document order."""

    def __init__(self, root: Element) -> None:
        self._definitions = {item.get("abstractNumId"): item for item in root.iter("abstractNum")}
        self._instances = {item.get("numId"): item for item in root.iter("num")}
        self._levels: dict[str, dict[int, Properties]] = {}
        # Lists that share a definition continue each other's numbers, unless they restart.
        self._counters: defaultdict[str, dict[int, int]] = defaultdict(dict)

    def advance_label(self, paragraph_properties: Properties) -> str:
        """Count the paragraph and return its number or bullet, or "" if it is not in a list."""
        list_id = paragraph_properties.get("numId", "")
        if (instance := self._instances.get(list_id)) is None:
            return ""
        definition_id = read_properties(instance).get("abstractNumId", "")
        counters = self._counters[definition_id]
        if list_id not in self._levels:
            self._levels[list_id] = self._start_list(instance, definition_id)
        levels, depth = self._levels[list_id], int(paragraph_properties.get("ilvl", 0))
        if depth not in levels:
            return ""
        for index, level in levels.items():
            if index > depth:
                if level.get("lvlRestart") != "0":
                    counters.pop(index, None)
            elif index not in counters:
                counters[index] = int(level.get("start", 0))
            elif index == depth:
                counters[index] += 1
        if levels[depth].get("numFmt") == "bullet":
            return "•"

        def format_level(match: re.Match[str]) -> str:
            index = int(match[1]) - 1
            is_decimal = is_enabled(levels[depth], "isLgl")
            number_format = "" if is_decimal else levels.get(index, {}).get("numFmt", "")
            return _format_number(counters.get(index, 1), number_format)

        return re.sub(r"%(\d)", format_level, levels[depth].get("lvlText", ""))

    def _start_list(self, instance: Element, definition_id: str) -> dict[int, Properties]:
        """Return the levels of `instance`, and reset the counters that it restarts."""
        definition = self._definitions.get(definition_id, Element("abstractNum"))
        levels = {
            int(level.get("ilvl", 0)): read_properties(level)
            for level in (*definition.iter("lvl"), *instance.iter("lvl"))
        }
        for override in instance.iter("lvlOverride"):
            index = int(override.get("ilvl", 0))
            if (start := read_properties(override).get("startOverride")) and index in levels:
                levels[index]["start"] = start
                self._counters[definition_id].pop(index, None)
        return levels


def _format_number(number: int, number_format: str) -> str:
    if number_format == "none":
        return ""
    if number_format == "decimalZero":
        return f"{number:02}"
    if number_format.endswith("Letter") and 0 < number < 1000:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif number_format.endswith("Roman") and 0 < number < 400:
        units, tens = _ROMAN_DIGITS
        text = "c" * (number // 100) + tens[number // 10 % 10] + units[number % 10]
    else:
        return str(number)
    return text.upper() if number_format.startswith("upper") else text

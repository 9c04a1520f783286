"""Text of a DOCX document as Word shows it, with tracked changes accepted.

Elements are matched by local name, which covers transitional and strict OOXML, and the text of
drawings and equations.
"""

import posixpath
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from agentkit.text.formatting import format_byte_size
from agentkit.workspace.document_reader import UnreadableFileError, build_limit_error
from agentkit.workspace.docx_styles import (
    ListNumbering,
    Properties,
    Styles,
    is_enabled,
    read_properties,
)

MAX_XML_BYTES = 50_000_000
_OMITTED_TAGS = frozenset(("del", "moveFrom", "rt"))
_CHARACTERS_BY_TAG = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTE_KINDS = {f"{kind}Reference": kind for kind in ("footnote", "endnote", "comment")}
_SCRIPT_CHARACTERS = "0123456789+-−=() "
_SUPERSCRIPTS = str.maketrans(_SCRIPT_CHARACTERS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ ")
_SUBSCRIPTS = str.maketrans(_SCRIPT_CHARACTERS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ ")
_SYMBOLS_BY_FONT = {
    "Symbol": str.maketrans(
        "abcdefghiklmnpqrstwDFGSW-£³±´¸¹»°®·¥", "αβχδεφγηικλμνπθρστωΔΦΓΣΩ−≤≥±×÷≠≈°→•∞"
    ),
    "Wingdings": str.maketrans("o¨qûüýþàèJL", "☐☐☐✗✓☒☑→→☺☹"),
    "Wingdings 2": str.maketrans("£OPQRST", "☐✗✓☒☑☒☒"),
}


def extract_docx_text(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            return _DocumentRenderer(_Package(archive, path.name)).render_document()
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        RuntimeError,
        SyntaxError,
        ValueError,
    ) as error:
        raise UnreadableFileError(
            f"Cannot read {path.name} as a Word document: it is corrupt or password-protected. "
            "Save a .docx copy without a password."
        ) from error


class _Package:
    """Reader of the main part and its related parts, up to `MAX_XML_BYTES` in total."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive, self._name, self._remaining_bytes = archive, name, MAX_XML_BYTES
        self._members = {member.filename.lower(): member for member in archive.infolist()}
        main_name = self._read_relationships("")["officeDocument"]
        self._part_names = self._read_relationships(main_name)
        self.document = self._parse_part(main_name)

    def load_part(self, key: str) -> Element:
        """Return the part with the relationship id or type `key`, or an empty element."""
        return self._parse_part(self._part_names.get(key, ""))

    def _read_relationships(self, part_name: str) -> dict[str, str]:
        directory, base_name = posixpath.split(part_name)
        part_names = {}
        for item in self._parse_part(posixpath.join(directory, "_rels", f"{base_name}.rels")):
            target = posixpath.normpath(posixpath.join("/", directory, item.get("Target", "")))
            for key in (item.get("Id", ""), posixpath.basename(item.get("Type", ""))):
                part_names[key] = target.lstrip("/")
        return part_names

    def _parse_part(self, part_name: str) -> Element:
        if (member := self._members.get(part_name.lower())) is None:
            return Element("")
        self._remaining_bytes -= member.file_size
        if self._remaining_bytes < 0:
            raise build_limit_error(self._name, f"{format_byte_size(MAX_XML_BYTES)} of XML")
        with self._archive.open(member) as stream:
            # Expat limits entity expansion, and ElementTree loads no external entities.
            root = ElementTree.parse(stream).getroot()  # noqa: S314
        for element in root.iter():
            element.tag = _remove_namespace(element.tag)
            if attributes := element.items():
                element.attrib = {_remove_namespace(name): value for name, value in attributes}
        return root


class _DocumentRenderer:
    def __init__(self, package: _Package) -> None:
        self._package = package
        self._styles = Styles(package.load_part("styles"))
        self._numbering = ListNumbering(package.load_part("numbering"))
        self._notes = {
            (kind, note.get("id")): note
            for kind in _NOTE_KINDS.values()
            for note in package.load_part(f"{kind}s")
        }
        self._note_counts: Counter[str] = Counter()
        self._note_lines: list[str] = []
        self._paragraph_style: Properties = {}
        # Text boxes and diagrams, which follow the paragraph that they are anchored in.
        self._floating_texts: list[str] = []
        # For each open field, whether its result has begun. Its instruction is not shown.
        self._field_states: list[bool] = []

    def render_document(self) -> str:
        body = self._render_children(self._package.document)
        headers, footers = self._render_margins("header"), self._render_margins("footer")
        return "".join([*headers, body, *self._note_lines, *footers])

    def _render_margins(self, kind: str) -> Iterable[str]:
        """Return each distinct header or footer that a page shows. `kind` selects which."""
        shown_types = {"default"}
        if is_enabled(read_properties(self._package.load_part("settings")), "evenAndOddHeaders"):
            shown_types.add("even")
        inherited_ids: dict[str, str] = {}
        shown_ids: dict[str, None] = {}
        for section in self._package.document.iter("sectPr"):
            for reference in section.findall(f"{kind}Reference"):
                inherited_ids[reference.get("type", "default")] = reference.get("id", "")
            has_first = is_enabled(read_properties(section), "titlePg")
            for page_type, part_id in inherited_ids.items():
                if page_type in shown_types or (page_type == "first" and has_first):
                    shown_ids[part_id] = None
        texts = (self._render_children(self._package.load_part(part_id)) for part_id in shown_ids)
        return dict.fromkeys(f"[{kind.title()}] {text.strip()}\n" for text in texts if text.strip())

    def _render_children(self, element: Iterable[Element]) -> str:
        return "".join([self._render_element(child) for child in element])

    def _render_element(self, element: Element) -> str:
        tag = element.tag
        if tag.endswith("Pr") or tag in _OMITTED_TAGS:
            return ""
        match tag:
            case "t" if not len(element):
                return (element.text or "") if all(self._field_states) else ""
            case "r":
                return self._render_run(element)
            case "p":
                return self._render_paragraph(element)
            case "tr":
                return self._render_row(element)
            case "tc":
                return self._render_cell(element)
            case "AlternateContent":
                # The branches are the same content, for different versions of Word.
                return self._render_first_branch(element)
            case "txbxContent":
                self._floating_texts.append(self._render_children(element))
            case "relIds":
                diagram = self._package.load_part(element.get("dm", ""))
                self._floating_texts.append(re.sub(r"(?m)^\n", "", self._render_children(diagram)))
            case "textpath" if element.get("string"):
                self._floating_texts.append(f"{element.get('string')}\n")
            case "chart":
                return "[Chart, not converted]"
            case "altChunk":
                return "[Embedded document, not converted]\n"
            case "fldChar":
                return self._advance_field(element)
            case "sym":
                return _translate_symbols(
                    chr(int(element.get("char", "0"), 16)), element.get("font")
                )
            case "f" | "sup" | "sub" | "rad" | "d" | "nary" if len(element):
                return self._render_math(element)
            case _ if tag in _NOTE_KINDS:
                return self._render_note_reference(_NOTE_KINDS[tag], element.get("id"))
            case _:
                return _CHARACTERS_BY_TAG.get(tag) or self._render_children(element)
        return ""

    def _render_first_branch(self, element: Element) -> str:
        floating_count = len(self._floating_texts)
        for branch in element:
            text = self._render_children(branch)
            if text or len(self._floating_texts) > floating_count:
                return text
        return ""

    def _render_paragraph(self, paragraph: Element) -> str:
        properties_element = paragraph.find("pPr")
        properties = read_properties(properties_element)
        style_id = properties.get("pStyle")
        mark = {} if properties_element is None else read_properties(properties_element.find("rPr"))
        # Without its mark, a paragraph joins the next one.
        has_mark = not any(is_enabled(mark, name) for name in ("del", "moveFrom", "vanish"))
        properties = self._styles.resolve_properties(style_id, "pPr") | properties
        label = self._numbering.advance_label(properties) if has_mark else ""
        outer_style, floating_count = self._paragraph_style, len(self._floating_texts)
        self._paragraph_style = self._styles.resolve_properties(style_id, "rPr")
        text = self._render_children(paragraph)
        self._paragraph_style = outer_style
        floating_text = "".join(self._floating_texts[floating_count:])
        del self._floating_texts[floating_count:]
        text = f"{label} {text}" if label else text
        line_end = "\n" if (text if floating_text else has_mark) else ""
        return text + line_end + floating_text

    def _render_run(self, run: Element) -> str:
        properties = read_properties(run.find("rPr"))
        character_style = self._styles.resolve_properties(properties.get("rStyle"), "rPr")
        properties = self._paragraph_style | character_style | properties
        if is_enabled(properties, "vanish"):
            for field_character in run.iter("fldChar"):
                self._advance_field(field_character)
            return ""
        text = self._render_children(run)
        if not text.strip() or any(child.tag in _NOTE_KINDS for child in run):
            return text
        if "rFonts" in properties and (fonts := run.find("rPr/rFonts")) is not None:
            text = _translate_symbols(text, fonts.get("ascii"))
        if (alignment := properties.get("vertAlign")) in ("superscript", "subscript"):
            text = _format_script(text, is_superscript=alignment == "superscript")
        is_struck = is_enabled(properties, "strike") or is_enabled(properties, "dstrike")
        return f"~~{text}~~" if is_struck else text

    def _render_row(self, row: Element) -> str:
        properties = read_properties(row.find("trPr"))
        if "del" in properties:
            return ""
        empty_cells = " | " * min(int(properties.get("gridBefore", 0)), 63)
        return empty_cells + self._render_children(row).removesuffix(" | ") + "\n"

    def _render_cell(self, cell: Element) -> str:
        properties = read_properties(cell.find("tcPr"))
        if "cellDel" in properties:
            return ""
        # A merged cell is followed by empty ones, so that later cells stay in their columns.
        column_count = min(int(properties.get("gridSpan", 1)), 63)
        return self._render_children(cell).strip().replace("\n", " ") + " | " * column_count

    def _render_note_reference(self, kind: str, note_id: str | None) -> str:
        if (note := self._notes.pop((kind, note_id), None)) is None:
            return ""
        self._note_counts[kind] += 1
        label = f"[{kind.title()} {self._note_counts[kind]}]"
        author = f"{note.get('author')}: " if note.get("author") else ""
        self._note_lines.append(f"{label} {author}{self._render_children(note).strip()}\n")
        return label

    def _advance_field(self, field_character: Element) -> str:
        """Update the open fields, and return the value of a check box or list that begins here."""
        match field_character.get("fldCharType"):
            case "begin":
                is_shown = all(self._field_states)
                self._field_states.append(False)
                return _read_form_value(field_character) if is_shown else ""
            case "separate" if self._field_states:
                self._field_states[-1] = True
            case "end" if self._field_states:
                self._field_states.pop()
        return ""

    def _render_math(self, element: Element) -> str:
        if element.tag in ("sup", "sub"):
            text = self._render_children(element)
            return _format_script(text, is_superscript=element.tag == "sup")
        options = read_properties(element.find(f"{element.tag}Pr"))
        operands = [self._render_element(item) for item in element if not item.tag.endswith("Pr")]
        match element.tag:
            case "f":
                return "/".join(f"({operand})" for operand in operands)
            case "rad":
                degree = "".join(operands[:-1]).translate(_SUPERSCRIPTS)
                return f"{degree}√({''.join(operands[-1:])})"
            case "d":
                content = options.get("sepChr", "|").join(operands)
                return options.get("begChr", "(") + content + options.get("endChr", ")")
        return options.get("chr", "∫") + " ".join(operands)


def _read_form_value(field_character: Element) -> str:
    if (check_box := field_character.find("ffData/checkBox")) is not None:
        state = read_properties(check_box)
        return "☒" if is_enabled(state, "checked" if "checked" in state else "default") else "☐"
    if (drop_down := field_character.find("ffData/ddList")) is not None:
        state = read_properties(drop_down)
        index = int(state.get("result") or state.get("default") or 0)
        return "".join(item.get("val", "") for item in drop_down.findall("listEntry")[index:][:1])
    return ""


def _format_script(text: str, *, is_superscript: bool) -> str:
    """Return `text` in Unicode superscript or subscript characters, or else as `^x` or `_x`."""
    if not text.strip(_SCRIPT_CHARACTERS):
        return text.translate(_SUPERSCRIPTS if is_superscript else _SUBSCRIPTS)
    if is_superscript and text.strip() in ("st", "nd", "rd", "th", "®", "™", "*"):
        return text
    return ("^" if is_superscript else "_") + (text if len(text) == 1 else f"({text})")


def _translate_symbols(text: str, font: str | None) -> str:
    """Return the Unicode characters that `text` shows in `font`, if that is a symbol font."""
    if (table := _SYMBOLS_BY_FONT.get(font or "")) is None:
        return text
    # Word may store a symbol font's characters in the private use area.
    return re.sub("[\uf020-\uf0ff]", lambda match: chr(ord(match[0]) & 0xFF), text).translate(table)


@cache
def _remove_namespace(name: str) -> str:
    return name.rpartition("}")[2]

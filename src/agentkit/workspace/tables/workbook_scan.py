"""Streaming scan of a workbook's XML, for size limits and for what python-calamine omits.

calamine allocates a sheet's whole bounding box, so the box is measured before a sheet is loaded. It
also reports neither number formats nor formulas that were saved without a value.
"""

import re
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from xml.parsers import expat

from agentkit.errors import AgentkitError

MAX_CELLS = 10_000_000
MAX_UNCOMPRESSED_BYTES = 500_000_000
MAX_COMPRESSION_RATIO = 100
"""Limit for an archive of over 20 MB uncompressed. Spreadsheet XML compresses about tenfold."""
_CURRENCY_IN_FORMAT = re.compile(
    r'\[\$([^\]-]+)|"\s*([A-Z]{3}|[A-Z]{1,2}\$|kr\.?|zł|Kč|Ft)\s*"|(?<!\[)([$€£¥￥₹₩₽₺₫฿₪元円])'
)
_CODE_FORMAT = re.compile(r"00[-0 ]*")
_BUILTIN_CURRENCY_FORMATS = dict.fromkeys((5, 6, 7, 8, 42, 44), "$0")

type Attributes = dict[str, str]


@dataclass(frozen=True)
class CellFormat:
    currency: str = ""
    digit_mask: str = ""
    """Zero-padded layout of a code, such as 00000 for a postcode."""
    is_uncomputed: bool = False


@dataclass
class SheetScan:
    """Bounding box of a sheet's values, and the formats that affect their meaning."""

    description: str
    formats: dict[int, dict[int, CellFormat]] = field(default_factory=lambda: defaultdict(dict))
    """Formats by 0-based row index and column index."""
    row_count: int = 0
    column_count: int = 0
    notes: tuple[str, ...] = ()

    def include_cell(self, row_index: int, column_index: int) -> None:
        """Extend the bounding box. Raise `AgentkitError` if it exceeds `MAX_CELLS`."""
        self.row_count = max(self.row_count, row_index + 1)
        self.column_count = max(self.column_count, column_index + 1)
        if self.row_count * self.column_count > MAX_CELLS:
            last_cell = format_cell_reference(self.row_count - 1, self.column_count - 1)
            raise AgentkitError(
                f"{self.description} spans A1:{last_cell}, over the limit of {MAX_CELLS:,} cells. "
                "Delete any stray cells far from the table, or save it as CSV."
            )


def format_cell_reference(row_index: int, column_index: int) -> str:
    letters, number = "", column_index + 1
    while number:
        number, remainder = divmod(number - 1, 26)
        letters = chr(ord("A") + remainder) + letters
    return f"{letters}{row_index + 1}"


def check_archive_size(path: Path, archive: zipfile.ZipFile) -> None:
    byte_count = sum(member.file_size for member in archive.infolist())
    ratio_limit = max(20_000_000, MAX_COMPRESSION_RATIO * path.stat().st_size)
    if byte_count > min(MAX_UNCOMPRESSED_BYTES, ratio_limit):
        raise AgentkitError(
            f"{path.name} is {byte_count // 10**6:,} MB uncompressed, over the limit of"
            f" {MAX_UNCOMPRESSED_BYTES // 10**6} MB or {MAX_COMPRESSION_RATIO} times its size."
            " Save it as CSV."
        )


def read_relationships(archive: zipfile.ZipFile, name: str) -> dict[str, str]:
    """Return the archive member for each relationship id in the member `name`."""
    return {
        attributes["Id"]: "xl/" + attributes["Target"].removeprefix("/").removeprefix("xl/")
        for tag, attributes in _list_elements(archive, name)
        if tag == "Relationship"
    }


def scan_xlsx_sheet(path: Path, archive: zipfile.ZipFile, sheet_name: str) -> SheetScan:
    workbook_elements = _list_elements(archive, "xl/workbook.xml")
    relationship_id = next(
        value
        for tag, attributes in workbook_elements
        if tag == "sheet" and attributes["name"] == sheet_name
        for key, value in attributes.items()
        if key.endswith(":id")
    )
    # XlsxWriter saves 0 as the value of every formula, and requests a recalculation on load.
    has_placeholders = any(
        attributes.get("fullCalcOnLoad") in ("1", "true") for _, attributes in workbook_elements
    )
    scanner = _XlsxScanner(
        SheetScan(f"The sheet {sheet_name} of {path.name}"),
        _read_style_formats(archive),
        ("", "0") if has_placeholders else ("",),
    )
    members = read_relationships(archive, "xl/_rels/workbook.xml.rels")
    scanner.scan_member(archive, members[relationship_id])
    return scanner.scan


def scan_ods_sheets(path: Path, archive: zipfile.ZipFile) -> dict[str, SheetScan]:
    """Scan every sheet, because calamine loads them all when it opens an ODS file."""
    scans: dict[str, SheetScan] = {}
    scan = SheetScan(path.name)
    row_index = row_end = column_end = 0

    def handle_start(tag: str, attributes: Attributes) -> None:
        nonlocal scan, row_index, row_end, column_end
        if tag == "table:table":
            name, row_end = attributes.get("table:name", ""), 0
            scan = scans[name] = SheetScan(f"The sheet {name} of {path.name}")
        elif tag == "table:table-row":
            row_index, column_end = row_end, 0
            row_end += int(attributes.get("table:number-rows-repeated", 1))
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column_index = column_end
            column_end += int(attributes.get("table:number-columns-repeated", 1))
            has_value = "office:value-type" in attributes
            if not has_value and "table:formula" not in attributes:
                return
            scan.include_cell(row_end - 1, column_end - 1)
            if currency := attributes.get("office:currency"):
                for index in range(row_index, row_end):
                    scan.formats[index] |= dict.fromkeys(
                        range(column_index, column_end), CellFormat(currency)
                    )

    parser = expat.ParserCreate()
    parser.StartElementHandler = handle_start
    _parse_member(parser, archive, "content.xml")
    return scans


class _XlsxScanner:
    """expat handlers that fill a `SheetScan` from a worksheet."""

    def __init__(
        self,
        scan: SheetScan,
        style_formats: dict[str, CellFormat],
        placeholder_values: tuple[str, ...],
    ) -> None:
        self.scan = scan
        self._style_formats, self._placeholder_values = style_formats, placeholder_values
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._handle_start
        self._row_index = self._column_index = -1
        self._cell_attributes: Attributes = {}
        self._value_parts: list[str] = []

    def scan_member(self, archive: zipfile.ZipFile, name: str) -> None:
        _parse_member(self._parser, archive, name)

    def _handle_start(self, qualified_tag: str, attributes: Attributes) -> None:
        tag, scan = _get_local_name(qualified_tag), self.scan
        if tag == "c":
            self._cell_attributes = attributes
            if reference := attributes.get("r"):
                letters = reference.rstrip("0123456789")
                self._row_index = int(reference[len(letters) :]) - 1
                self._column_index = _parse_column_letters(letters)
            else:
                self._column_index += 1
        elif tag in ("v", "is", "f"):
            if self._row_index >= scan.row_count or self._column_index >= scan.column_count:
                scan.include_cell(self._row_index, self._column_index)
            if cell_format := self._style_formats.get(self._cell_attributes.get("s", "0")):
                scan.formats[self._row_index][self._column_index] = cell_format
            if tag == "f":
                # The other handlers are installed only inside a formula cell, for speed.
                self._value_parts = []
                self._parser.EndElementHandler = self._handle_formula_end
        elif tag == "row":
            self._row_index = int(attributes.get("r", self._row_index + 2)) - 1
            self._column_index = -1

    def _handle_formula_end(self, qualified_tag: str) -> None:
        tag = _get_local_name(qualified_tag)
        if tag == "f":
            self._parser.CharacterDataHandler = self._value_parts.append
        elif tag == "c":
            self._parser.CharacterDataHandler = self._parser.EndElementHandler = None
            is_text = self._cell_attributes.get("t") == "str"
            if not is_text and "".join(self._value_parts).strip() in self._placeholder_values:
                self.scan.formats[self._row_index][self._column_index] = CellFormat(
                    is_uncomputed=True
                )


@cache
def _get_local_name(qualified_tag: str) -> str:
    return qualified_tag.rpartition(":")[2]


@cache
def _parse_column_letters(letters: str) -> int:
    return (
        sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1].upper()))
        - 1
    )


def _parse_member(parser: expat.XMLParserType, archive: zipfile.ZipFile, name: str) -> None:
    names = {member.lower().replace("\\", "/"): member for member in archive.namelist()}
    if member_name := names.get(name.lower()):
        with archive.open(member_name) as stream:
            while block := stream.read(1 << 20):
                parser.Parse(block)


def _list_elements(archive: zipfile.ZipFile, name: str) -> list[tuple[str, Attributes]]:
    elements: list[tuple[str, Attributes]] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: elements.append(
        (_get_local_name(tag), attributes)
    )
    _parse_member(parser, archive, name)
    return elements


def _read_style_formats(archive: zipfile.ZipFile) -> dict[str, CellFormat]:
    """Return the currency and code formats, keyed by the style index that cells refer to."""
    format_codes = {}
    format_ids, section = [], ""
    for tag, attributes in _list_elements(archive, "xl/styles.xml"):
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            format_codes[int(attributes["numFmtId"])] = attributes.get("formatCode", "")
        elif (section, tag) == ("cellXfs", "xf"):
            format_ids.append(int(attributes.get("numFmtId", "0")))
    formats = parse_style_formats(format_ids, format_codes)
    return {str(style_index): cell_format for style_index, cell_format in formats.items()}


def parse_style_formats(
    format_ids: Sequence[int], format_codes: Mapping[int, str]
) -> dict[int, CellFormat]:
    """Return the currency and code formats by style index, given each style's format id."""
    format_codes = {**_BUILTIN_CURRENCY_FORMATS, **format_codes}
    formats = {}
    for style_index, format_id in enumerate(format_ids):
        code = format_codes.get(format_id, "").replace("\\", "")
        if currency_match := _CURRENCY_IN_FORMAT.search(code):
            formats[style_index] = CellFormat("".join(currency_match.groups("")).strip())
        elif _CODE_FORMAT.fullmatch(mask := code.replace('"', "").partition(";")[0]):
            formats[style_index] = CellFormat(digit_mask=mask)
    return formats

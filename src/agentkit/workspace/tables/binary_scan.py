"""Cell formats of XLS and XLSB workbooks, which python-calamine omits."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from agentkit.workspace.tables.workbook_scan import (
    CellFormat,
    SheetScan,
    parse_style_formats,
    read_relationships,
)

# Record types of [MS-XLSB], section 2.3.
_ROW_RECORD = 0
_VALUE_RECORDS = range(2, 12)
_FORMAT_RECORD = 44
_STYLE_RECORD = 47
_SHEET_RECORD = 156
_BEGIN_CELL_STYLES_RECORD = 617


def scan_xls_sheet(path: Path, sheet_name: str) -> SheetScan:
    """Read the formats of an XLS sheet. If that fails, the scan has a note instead."""
    import xlrd

    scan = SheetScan(f"The sheet {sheet_name} of {path.name}")
    try:
        with xlrd.open_workbook(
            path, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        ) as workbook:
            formats = parse_style_formats(
                [style.format_key for style in workbook.xf_list],
                {key: entry.format_str or "" for key, entry in workbook.format_map.items()},
            )
            if not formats:
                return scan
            sheet = workbook.sheet_by_name(sheet_name)
            for row_index in range(sheet.nrows):
                for column_index, cell_type in enumerate(sheet.row_types(row_index)):
                    if cell_type == xlrd.XL_CELL_NUMBER and (
                        cell_format := formats.get(sheet.cell_xf_index(row_index, column_index))
                    ):
                        scan.formats[row_index][column_index] = cell_format
    except Exception:
        # xlrd raises arbitrary exception types for malformed files that calamine can still read.
        scan.formats.clear()
        scan.notes = (
            f"Cannot read the cell formats of {path.name}, so its numbers have no currency or"
            " leading zeros, and a sum may mix currencies. Save it as XLSX.",
        )
    return scan


def check_xlsb_sheets(path: Path, archive: zipfile.ZipFile) -> None:
    """Raise `AgentkitError` if the bounding box of a sheet is over the cell limit."""
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.bin", name):
            _scan_cells(archive, name, SheetScan(f"A sheet of {path.name}"), {})


def scan_xlsb_sheet(path: Path, archive: zipfile.ZipFile, sheet_name: str) -> SheetScan:
    scan = SheetScan(f"The sheet {sheet_name} of {path.name}")
    if formats := _read_style_formats(archive):
        members = read_relationships(archive, "xl/_rels/workbook.bin.rels")
        for record_type, payload in _iter_records(archive, "xl/workbook.bin"):
            if record_type == _SHEET_RECORD:
                relationship_id, remainder = _split_string(payload[8:])
                if _split_string(remainder)[0] == sheet_name:
                    _scan_cells(archive, members[relationship_id], scan, formats)
    return scan


def _scan_cells(
    archive: zipfile.ZipFile, name: str, scan: SheetScan, formats: dict[int, CellFormat]
) -> None:
    row_index = 0
    for record_type, payload in _iter_records(archive, name):
        index = int.from_bytes(payload[:4], "little")
        if record_type == _ROW_RECORD:
            row_index = index
        elif record_type in _VALUE_RECORDS:
            scan.include_cell(row_index, index)
            if cell_format := formats.get(int.from_bytes(payload[4:7], "little")):
                scan.formats[row_index][index] = cell_format


def _read_style_formats(archive: zipfile.ZipFile) -> dict[int, CellFormat]:
    if "xl/styles.bin" not in archive.namelist():
        return {}
    format_ids: list[int] = []
    format_codes = {}
    for record_type, payload in _iter_records(archive, "xl/styles.bin"):
        if record_type == _FORMAT_RECORD:
            format_codes[int.from_bytes(payload[:2], "little")] = _split_string(payload[2:])[0]
        elif record_type == _BEGIN_CELL_STYLES_RECORD:
            # Earlier style records define named styles, which cells do not refer to.
            format_ids.clear()
        elif record_type == _STYLE_RECORD:
            format_ids.append(int.from_bytes(payload[2:4], "little"))
    return parse_style_formats(format_ids, format_codes)


def _iter_records(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[int, bytes]]:
    """Yield the type and payload of each length-prefixed record in the member `name`."""
    with io.BufferedReader(archive.open(name)) as stream:  # type: ignore[type-var]
        while stream.peek(1):
            yield _read_varint(stream), stream.read(_read_varint(stream))


def _read_varint(stream: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 28, 7):
        byte = int.from_bytes(stream.read(1))
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


def _split_string(payload: bytes) -> tuple[str, bytes]:
    """Return the length-prefixed UTF-16 string that starts `payload`, and the remaining bytes."""
    end = 4 + 2 * int.from_bytes(payload[:4], "little")
    return payload[4:end].decode("utf-16-le", errors="replace"), payload[end:]

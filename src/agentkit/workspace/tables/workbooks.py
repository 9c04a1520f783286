"""Record reader for XLSX, XLS, XLSB and ODS workbooks."""

import zipfile
from collections import defaultdict
from collections.abc import Generator
from contextlib import ExitStack
from datetime import datetime, time, timedelta
from functools import lru_cache
from itertools import chain, islice, repeat
from pathlib import Path
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from agentkit.errors import AgentkitError
from agentkit.workspace.os_errors import translate_os_errors
from agentkit.workspace.tables import binary_scan, workbook_scan
from agentkit.workspace.tables.cells import NumberCell, UncomputedCell, format_duration
from agentkit.workspace.tables.records import Record, RecordStream, choose_sheet, normalize_text
from agentkit.workspace.tables.workbook_scan import CellFormat, SheetScan


def read_workbook(path: Path, requested_name: str | None) -> RecordStream:
    try:
        with translate_os_errors(f"read {path.name}"), ExitStack() as stack:
            stream = stack.enter_context(path.open("rb"))
            archive, ods_scans = None, {}
            if zipfile.is_zipfile(path):
                archive = stack.enter_context(zipfile.ZipFile(path))
                workbook_scan.check_archive_size(path, archive)
                binary_scan.check_xlsb_sheets(path, archive)
                ods_scans = workbook_scan.scan_ods_sheets(path, archive)
            workbook = CalamineWorkbook.from_filelike(stream)
            visible_names = [
                metadata.name
                for metadata in workbook.sheets_metadata
                if metadata.visible == SheetVisibleEnum.Visible
            ]

            @lru_cache(maxsize=1)
            def load_sheet(name: str) -> tuple[CalamineSheet, SheetScan]:
                if archive and "xl/workbook.xml" in archive.namelist():
                    scan = workbook_scan.scan_xlsx_sheet(path, archive, name)
                elif archive and "xl/workbook.bin" in archive.namelist():
                    scan = binary_scan.scan_xlsb_sheet(path, archive, name)
                elif not ods_scans:
                    scan = binary_scan.scan_xls_sheet(path, name)
                else:
                    scan = ods_scans.get(name) or SheetScan(f"The sheet {name} of {path.name}")
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=not ods_scans)
                if sheet.end:
                    scan.include_cell(*sheet.end)
                return sheet, scan

            def is_table(name: str) -> bool:
                # Skip cover sheets, which have a single row or column.
                return (
                    name in visible_names
                    and min(load_sheet(name)[0].height, load_sheet(name)[0].width) > 1
                )

            name, notes = choose_sheet(
                path, "sheet", workbook.sheet_names, requested_name, is_table
            )
            sheet, scan = load_sheet(name)
    except (CalamineError, zipfile.BadZipFile, ExpatError, ValueError, KeyError) as error:
        raise AgentkitError(
            f"Cannot read {path.name} as a workbook: {error}. Save it again, without a password."
        ) from error
    first_column = sheet.start[1] if sheet.start else 0
    merged_indexes = defaultdict(list)
    for (top_row, column), (bottom_row, _) in () if ods_scans else sheet.merged_cell_ranges:
        if first_column <= column < scan.column_count:
            for row_index in range(top_row + 1, min(bottom_row + 1, scan.row_count)):
                merged_indexes[row_index + 1].append(column - first_column)
    records = _iter_records(sheet, scan, first_column, merged_indexes)
    notes += scan.notes
    return RecordStream(records, "", notes, tuple(workbook.sheet_names), merged_indexes)


def _iter_records(
    sheet: CalamineSheet, scan: SheetScan, first_column: int, merged_indexes: dict[int, list[int]]
) -> Generator[Record]:
    width = scan.column_count - first_column
    previous_cells = [""] * width
    # The scan's bounding box also covers formulas that have no value.
    rows = chain(sheet.iter_rows() if sheet.start else (), repeat([]))
    for row_index, values in enumerate(islice(rows, scan.row_count)):
        cells = ["" if value == "" else _format_value(value) for value in values]
        cells += [""] * (width - len(cells))
        for column, cell_format in scan.formats.get(row_index, {}).items():
            if (index := column - first_column) < 0:
                continue
            if cell_format.is_uncomputed:
                cells[index] = UncomputedCell(
                    workbook_scan.format_cell_reference(row_index, column)
                )
            elif isinstance(cells[index], NumberCell):
                cells[index] = _apply_format(cells[index], cell_format)
        for index in merged_indexes.get(row_index + 1, ()):
            cells[index] = previous_cells[index]
        previous_cells = cells.copy()
        yield Record(row_index + 1, cells)


def _apply_format(number: str, cell_format: CellFormat) -> str:
    if currency := cell_format.currency:
        is_prefix = currency.endswith(tuple("$€£¥₹₩"))
        return NumberCell(currency + number if is_prefix else f"{number} {currency}")
    mask = cell_format.digit_mask
    if not number.isdigit() or len(number) > mask.count("0"):
        return number
    return mask.replace("0", "{}").format(*number.zfill(mask.count("0")))


def _format_value(value: object) -> str:
    if isinstance(value, str):
        return normalize_text(value).strip()
    if isinstance(value, float | int) and not isinstance(value, bool):
        # Spreadsheets show 15 significant digits, which hides floating-point rounding error.
        is_integer = value.is_integer() and abs(value) < 1e18
        return NumberCell(int(value) if is_integer else f"{value:.15g}")
    if isinstance(value, timedelta):
        return format_duration(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)

import tempfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from agentkit import AgentkitError
from agentkit.domains.data import loaders, queries, raw_table, typed_table
from agentkit.domains.data.jobs import ResourceLimits, TableSource
from agentkit.workspace.tables import sheets, totals


@pytest.fixture
def execute_query(workspace, tmp_path):
    """Return a function that queries a path or CSV text in process, avoiding worker startup."""

    def query_in_process(path_or_csv, sql=None, **options):
        path = path_or_csv
        if isinstance(path_or_csv, str):
            (path := workspace / "table.csv").write_text(path_or_csv, newline="")
        temporary_directory = Path(tempfile.mkdtemp(dir=tmp_path))
        limits = ResourceLimits(10, 500, "Europe/Paris")
        with typed_table.open_table(
            TableSource(path, path.name, date(2027, 3, 10), **options), limits, temporary_directory
        ) as loaded_table:
            return queries.run_query(loaded_table, sql)

    return query_in_process


@pytest.fixture(params=["small", "large"])
def table_size(request, monkeypatch):
    """Run a test below and above every size threshold, by lowering the thresholds."""
    if request.param == "large":
        monkeypatch.setattr(loaders, "MIN_IN_PLACE_BYTES", 0)
        monkeypatch.setattr(raw_table, "SAMPLE_ROWS", 2)
        monkeypatch.setattr(sheets, "LAYOUT_SAMPLE_ROWS", 2)
        monkeypatch.setattr(totals, "BATCH_ROWS", 2)


@pytest.fixture
def create_workbook(workspace):
    """Return a function that saves `rows`, with number `formats` and `merges` by cell reference."""

    def save_workbook(rows, formats=None, merges=()):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        for reference, number_format in (formats or {}).items():
            workbook.active[reference].number_format = number_format
        for cell_range in merges:
            workbook.active.merge_cells(cell_range)
        workbook.save(path := workspace / "a.xlsx")
        return path

    return save_workbook


@pytest.fixture
def get_query_error(execute_query):
    def capture_error_message(*args, **options):
        with pytest.raises(AgentkitError) as error_info:
            execute_query(*args, **options)
        return str(error_info.value)

    return capture_error_message

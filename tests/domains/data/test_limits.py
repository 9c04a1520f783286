"""Tests for workbook size limits, and for the worker's lifetime."""

import os
import resource
import signal
import struct
import subprocess
import sys
import time
import zipfile

import openpyxl
import pytest

COMMAND = [sys.executable, "-m", "agentkit"]


def limit_resources():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def wait_until(predicate):
    deadline = time.monotonic() + 30
    while not predicate() and time.monotonic() < deadline:
        time.sleep(0.05)
    return predicate()


def save_far_cell(path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = "room"
    workbook.save(path)


def save_compressed_padding(path):
    openpyxl.Workbook().save(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 25_000_000)


@pytest.mark.parametrize(
    ("save_workbook", "expected_message"),
    [(save_far_cell, "spans A1:XFD1048576"), (save_compressed_padding, "25 MB uncompressed")],
)
def test_oversized_workbook_is_rejected(harness, workspace, save_workbook, expected_message):
    save_workbook(workspace / "a.xlsx")
    assert expected_message in harness.expect_error("query_table", path="a.xlsx")
    process = subprocess.run(
        [*COMMAND, "rooms", "import", "a.xlsx"],
        capture_output=True,
        text=True,
        preexec_fn=limit_resources,
    )
    assert expected_message in " ".join(process.stderr.split())


@pytest.mark.parametrize(
    ("name", "member", "content"),
    [
        ("a.xlsb", "xl/worksheets/sheet1.bin", struct.pack("<2BI2BI", 0, 4, 999_999, 5, 4, 25)),
        (
            "a.ods",
            "content.xml",
            '<table:table-row table:number-rows-repeated="1000000"><table:table-cell'
            ' table:number-columns-repeated="26" office:value-type="float"/></table:table-row>',
        ),
    ],
)
def test_other_formats_are_measured_before_loading(
    get_query_error, workspace, name, member, content
):
    with zipfile.ZipFile(workspace / name, "w") as archive:
        archive.writestr(member, content)
    assert "spans A1:Z1000000" in get_query_error(workspace / name)


@pytest.mark.parametrize(
    ("send_signal", "signal_number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGHUP)]
)
def test_signal_ends_worker_and_removes_its_files(workspace, tmp_path, send_signal, signal_number):
    (workspace / "a.csv").write_text("n\n1\n")
    (temporary_directory := tmp_path / "tmp").mkdir()
    sql = "SELECT sum(hash(range)) FROM range(1000000000000)"
    with subprocess.Popen(
        [*COMMAND, "call", "query_table", "path=a.csv", f"sql={sql}"],
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        assert wait_until(lambda: any(temporary_directory.iterdir()))
        send_signal(process.pid, signal_number)

    def has_running_process():
        listing = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True)
        rows = map(str.split, listing.splitlines())
        return any(int(group) == process.pid and state[0] != "Z" for group, state in rows)

    assert wait_until(lambda: not has_running_process())
    assert not any(temporary_directory.iterdir())

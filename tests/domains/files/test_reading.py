"""Tests for `list_files` and `read_file`."""

import ctypes
import gzip
import io
import os
import tarfile
import zipfile
from pathlib import Path, PurePosixPath

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentkit.workspace import text_reader
from agentkit.workspace.file_walker import filter_by_glob


def build_numbered_lines(line_count):
    return "".join(f"line {number}\n" for number in range(1, line_count + 1))


def list_paths(harness, **args):
    return [file["path"] for file in harness.expect_result("list_files", **args)["files"]]


def test_listing_is_newest_first_with_size_and_mtime(harness, create_file):
    create_file("old.txt", "abc", age_seconds=60)
    create_file("logs/new.log")
    create_file("node_modules/left-pad/index.js")
    outcome = harness.call_tool("list_files")
    assert outcome.result == {
        "files": [
            {"path": "logs/new.log", "size": 0, "modified": "2027-01-15T08:00:00+00:00"},
            {"path": "old.txt", "size": 3, "modified": "2027-01-15T07:59:00+00:00"},
        ],
        "total": 2,
        "skipped": [{"reason": "generated", "count": 1, "paths": ["node_modules/"]}],
    }
    assert outcome.view.text == "Found 2 files; the newest is logs/new.log."
    assert list_paths(harness, directory="node_modules") == ["node_modules/left-pad/index.js"]


@pytest.mark.parametrize(
    ("args", "expected_paths"),
    [
        ({"pattern": "*.log"}, ["a.LOG", "logs/b.log", "logs/old/c.log"]),
        ({"pattern": "logs/*.log"}, ["logs/b.log"]),
        ({"pattern": "./logs/**/*.log"}, ["logs/b.log", "logs/old/c.log"]),
        ({"pattern": "*.{md,txt}"}, ["logs/d.txt"]),
        ({"pattern": "txt"}, ["logs/d.txt"]),
        ({"directory": "Logs", "pattern": "[bd].*"}, ["logs/b.log", "logs/d.txt"]),
        ({"directory": "logs/*.txt"}, ["logs/d.txt"]),
        ({"pattern": "!*.log"}, []),
        ({"pattern": "{a"}, []),
        ({"pattern": "[z-a]*"}, []),
    ],
)
def test_listing_is_filtered_by_glob(harness, create_file, args, expected_paths):
    for name in ("a.LOG", "logs/b.log", "logs/old/c.log", "logs/d.txt"):
        create_file(name)
    assert list_paths(harness, **args) == expected_paths


@pytest.mark.parametrize(
    ("args", "expected_paths"),
    [
        ({"pattern": "app/[id]/*"}, ["app/[id]/page.tsx"]),
        ({"pattern": "**/[id]/*.tsx"}, ["app/[id]/page.tsx"]),
        ({"directory": "app", "pattern": "[id]/*"}, ["app/[id]/page.tsx"]),
        ({"directory": "app/[id]"}, ["app/[id]/page.tsx"]),
        ({"pattern": "{a,b}.txt"}, ["app/{a,b}.txt"]),
        ({"pattern": "app/[ij]/*"}, ["app/i/page.tsx"]),
    ],
)
def test_existing_name_takes_precedence_over_glob(harness, create_file, args, expected_paths):
    for name in ("app/[id]/page.tsx", "app/i/page.tsx", "app/{a,b}.txt", "app/a.txt"):
        create_file(name)
    assert list_paths(harness, **args) == expected_paths


def test_name_with_glob_syntax_does_not_select_among_several_files(harness, create_file):
    create_file("posts/[id].tsx")
    create_file("users/[id].tsx")
    assert "2 files are named" in harness.expect_error("read_file", path="[id].tsx")


GLOB_SEGMENTS = st.sampled_from(["a", "b", "*", "?", "**", "a*", "*b", "[ab]", "[!a]"])
PATH_PARTS = st.lists(st.sampled_from(["a", "b", "ab", "c"]), min_size=1, max_size=4)


@settings(derandomize=True)
@given(st.lists(GLOB_SEGMENTS, min_size=1, max_size=4).filter(lambda s: s[-1] != "**"), PATH_PARTS)
def test_glob_filter_agrees_with_pathlib(segments, parts):
    path = PurePosixPath("/root", *parts)
    matches = list(filter_by_glob([str(path)], Path("/root"), segments))
    assert bool(matches) == path.full_match("/root/" + "/".join(segments))


def test_file_name_that_is_not_utf8_is_listed_and_readable(harness, create_file):
    create_file(os.fsdecode(b"caf\xe9.txt"), "menu")
    assert list_paths(harness) == list_paths(harness, pattern="*.txt") == [r"caf\xe9.txt"]
    for path in (r"caf\xe9.txt", "caf*"):
        result = harness.expect_result("read_file", path=path)
        assert (result["path"], result["text"]) == (r"caf\xe9.txt", "menu")


def test_file_name_that_is_not_utf8_is_restored_by_undo(harness, create_file, workspace):
    path = create_file(os.fsdecode(b"caf\xe9.txt"), "menu")
    harness.expect_result("delete_file", path=r"caf\xe9.txt")
    assert not path.exists()
    harness.undo_changes()
    assert path.read_text() == "menu"


def test_listing_counts_skipped_entries_without_naming_protected_files(
    harness, create_file, workspace
):
    create_file("site.pem")
    (workspace / "current").symlink_to(create_file("logs/a.log").parent)
    outcome = harness.call_tool("list_files")
    assert outcome.view.text == "Found 1 file. Skipped: 1 protected; 1 symbolic link (current/)."
    assert "site.pem" not in str(outcome.result)


def test_truncated_listing_reports_total_count(harness, create_file):
    for number in range(205):
        create_file(f"{number}.txt", age_seconds=number)
    result = harness.expect_result("list_files")
    assert (len(result["files"]), result["total"]) == (200, 205)


def test_unknown_directory_error_lists_existing_directories(harness, create_file):
    create_file("logs/a.log")
    assert "The workspace has: logs" in harness.expect_error("list_files", directory="lags")


def test_glob_reads_newest_match_including_gitignored_files(harness, create_file):
    create_file(".gitignore", "*.log\nlogs/\n")
    create_file("old.log", "old\n", age_seconds=5)
    create_file("logs/app.log", build_numbered_lines(30))
    outcome = harness.call_tool("read_file", path="*.log", lines=20)
    assert (outcome.result["path"], outcome.result["text"]) == (
        "logs/app.log",
        build_numbered_lines(20),
    )
    assert outcome.view.text == "The first 20 lines of logs/app.log:"


def test_basename_resolves_to_subdirectory_file_unless_ambiguous(harness, create_file):
    create_file("logs/app.log", "one")
    assert harness.expect_result("read_file", path="App.log")["text"] == "one"
    assert "Did you mean logs/app.log?" in harness.expect_error("read_file", path="ap.log")
    assert "Did you mean logs/app.log?" in harness.expect_error("delete_file", path="app")
    create_file("old/app.log", "two")
    assert "Pass the full path" in harness.expect_error("read_file", path="app.log")


def test_file_extension_is_optional(harness, create_file):
    create_file("README.md", "Hello")
    assert harness.expect_result("read_file", path="readme")["path"] == "README.md"


def test_literal_path_takes_precedence_over_glob(harness, create_file):
    create_file("pages/[id].tsx", "page", age_seconds=5)
    create_file("pages/i.tsx", "other")
    assert harness.expect_result("read_file", path="pages/[id].tsx")["text"] == "page"


@pytest.mark.parametrize(
    ("args", "expected_text", "expected_heading"),
    [
        ({"start_line": 3, "lines": 2}, "line 3\nline 4\n", "Lines 3-4 of a.txt:"),
        ({"tail": 2}, "line 8\nline 9\n", "The last 2 lines of a.txt:"),
        ({"tail": "true", "lines": "1"}, "line 9\n", "The last 1 line of a.txt:"),
        ({"tail": 50}, build_numbered_lines(9), "a.txt (9 lines):"),
    ],
)
def test_read_returns_requested_line_range_or_tail(
    harness, create_file, args, expected_text, expected_heading
):
    create_file("a.txt", build_numbered_lines(9))
    outcome = harness.call_tool("read_file", path="a.txt", **args)
    assert (outcome.result["text"], outcome.view.text) == (expected_text, expected_heading)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab\n中", min_size=1), st.integers(1, 6), st.integers(1, 6))
def test_line_range_equals_list_slice(create_file, monkeypatch, text, start_line, line_count):
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 3)
    path, lines = create_file("a", text), text.splitlines(keepends=True)
    assert text_reader.read_tail(path, "a", line_count).text == "".join(lines[-line_count:])
    if start_line <= len(lines):
        assert text_reader.read_lines(path, "a", start_line, line_count).text == "".join(
            lines[start_line - 1 :][:line_count]
        )


def test_head_and_tail_of_large_file_are_read_without_full_scan(harness, create_file):
    with create_file("big.log", build_numbered_lines(40_000)).open("r+b") as log:
        log.seek(50 * 2**30)
        log.write(b"\nlast but one\nlast\n")
    assert (
        harness.expect_result("read_file", path="big.log", tail=2)["text"] == "last but one\nlast\n"
    )
    assert harness.expect_result("read_file", path="big.log", lines=2)[
        "text"
    ] == build_numbered_lines(2)


def test_long_file_is_truncated_at_line_boundary_with_notice(harness, create_file):
    create_file("a.txt", build_numbered_lines(40_000))
    outcome = harness.call_tool("read_file", path="a.txt")
    assert outcome.result["text"] == build_numbered_lines(outcome.result["lines"])
    assert "cut at the limit" in outcome.view.text


@pytest.mark.parametrize("args", [{"lines": 1}, {"tail": 1}])
def test_oversized_line_is_truncated_at_character_boundary(harness, create_file, args):
    create_file("a.txt", "中" * 100_000)
    result = harness.expect_result("read_file", path="a.txt", **args)
    assert (set(result["text"]), result["truncated"]) == ({"中"}, True)


def test_bom_and_crlf_are_normalized(harness, create_file):
    create_file("a.txt", "\ufeffone\r\ntwo\r\n")
    assert harness.expect_result("read_file", path="a.txt")["text"] == "one\ntwo\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "gb18030"])
def test_encoding_argument_selects_codec(harness, create_file, encoding):
    create_file("a.txt", "one\ncafé\n".encode(encoding))
    result = harness.expect_result("read_file", path="a.txt", tail=1, encoding=encoding)
    assert result["text"] == "café\n"


@pytest.mark.parametrize(
    ("line", "encoding", "expected_note"),
    [
        ("the café is open", "cp1252", ", read as cp1252"),
        ("会议室预订成功", "gb18030", ", read as gb18030"),
        ("café", "utf-16", ""),
    ],
)
def test_encoding_is_detected(harness, create_file, line, encoding, expected_note):
    create_file("a.txt", f"one\n{line}\n".encode(encoding))
    outcome = harness.call_tool("read_file", path="a.txt")
    assert outcome.result["text"] == f"one\n{line}\n"
    assert outcome.view.text == f"a.txt (2 lines){expected_note}:"


def test_ambiguous_encoding_is_an_error_that_names_candidates(harness, create_file):
    create_file("a.txt", "Dvořák\n".encode("cp1250"))
    assert "encoding=cp1252, encoding=cp1250" in harness.expect_error("read_file", path="a.txt")


@pytest.mark.parametrize("nul_count", [20_000, 50 * 2**30])
def test_log_that_starts_with_nul_bytes_is_text(harness, workspace, nul_count):
    with (workspace / "a.log").open("wb") as log:
        log.seek(nul_count)
        log.write(b"one\ntwo\n")
    for args in ({}, {"tail": 5}):
        result = harness.expect_result("read_file", path="a.log", **args)
        assert (result["text"], result["start_line"]) == ("one\ntwo\n", 1)
    assert harness.expect_result("read_file", path="a.log", start_line=2)["text"] == "two\n"
    assert harness.expect_result("search_files", pattern="two")["total"] == 1


def test_gzip_file_is_decompressed(harness, create_file):
    create_file("a.log.gz", gzip.compress(b"one\n") + gzip.compress(b"two\n"))
    assert harness.expect_result("read_file", path="a.log.gz")["text"] == "one\ntwo\n"
    assert harness.expect_result("read_file", path="a.log.gz", tail=1)["text"] == "two\n"


def test_binary_file_error_names_type_and_tool(harness, create_file, workspace):
    create_file("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    create_file("store", b"SQLite format 3\0" + bytes(100))
    for name in ("a.zip", "a.xlsx", "a.pptx"):
        with zipfile.ZipFile(workspace / name, "w") as archive:
            archive.writestr("a.txt", "text")
    with tarfile.open(workspace / "a.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("a.txt")
        member.size = 50_000
        archive.addfile(member, io.BytesIO(b"text\n" * 10_000))
    for name, expected_message in {
        "a.png": "PNG image data. No built-in tool reads it.",
        "store": "a SQLite database. Read it with query_table.",
        "a.zip": "a ZIP archive. Extract it",
        "a.tgz": "a TAR archive. Extract it",
        "a.xlsx": "a spreadsheet. Read it with query_table.",
        "a.pptx": "Export it as PDF or DOCX",
    }.items():
        assert expected_message in harness.expect_error("read_file", path=name)


def test_read_error_reports_its_cause(harness, create_file, workspace):
    create_file("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    create_file("logs/a.txt", "one\ntwo")
    create_file("bad.pdf", "no")
    create_file("bad.docx", "no")
    os.mkfifo(workspace / "pipe")
    for args, expected_message in [
        ({"path": "a.png"}, "binary"),
        ({"path": "logs"}, "is a directory"),
        ({"path": "pipe"}, "not a regular file"),
        ({"path": "*.log"}, "No file matches"),
        ({"path": "a.txt", "start_line": 3}, "has 2 lines"),
        ({"path": "a.txt", "start_line": 9}, "has 2 lines"),
        ({"path": "a.txt", "tail": -1}, "positive"),
        ({"path": "a.txt", "encoding": "rot13"}, "Unknown encoding"),
        ({"path": "bad.pdf"}, "corrupt"),
        ({"path": "bad.docx"}, "corrupt"),
        ({"path": "x" * 300}, "too long"),
    ]:
        assert expected_message in harness.expect_error("read_file", **args)


def test_docx_text_includes_tables_in_document_order(harness, workspace):
    import docx

    document = docx.Document()
    document.add_paragraph("Before")
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Budget", "1,200"
    document.add_paragraph("After")
    document.save(workspace / "a.docx")
    assert (
        harness.expect_result("read_file", path="a.docx")["text"]
        == "Before\nBudget | 1,200\nAfter\n"
    )


def test_pdf_text_is_extracted_and_scanned_pdf_is_rejected(harness, workspace):
    import pypdfium2
    from pypdfium2 import raw

    document = pypdfium2.PdfDocument.new()
    page = document.new_page(300, 100)
    document.save(workspace / "scan.pdf")
    text_object = raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 12)
    utf16_buffer = ctypes.create_string_buffer("Hello PDF\0".encode("utf-16-le"))
    raw.FPDFText_SetText(text_object, ctypes.cast(utf16_buffer, raw.FPDF_WIDESTRING))
    raw.FPDFPage_InsertObject(page, text_object)
    page.gen_content()
    document.save(workspace / "a.pdf")
    assert harness.expect_result("read_file", path="a.pdf")["text"] == "Hello PDF\n"
    assert "OCR" in harness.expect_error("read_file", path="scan.pdf")

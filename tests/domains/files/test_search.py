"""Tests for `search_files`, with and without ripgrep."""

import gzip
import os
import re
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentkit.domains.files import search
from agentkit.settings import Settings
from agentkit.workspace.path_policy import Workspace

from support.documents import build_docx, build_paragraph, build_pdf, draw_text


@pytest.fixture(autouse=True, params=["python", "ripgrep"])
def search_backend(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is optional, and not installed")


def search_locations(harness, pattern, **args):
    matches = harness.expect_result("search_files", pattern=pattern, **args)["matches"]
    return [f"{match['path']}:{match['line']}" for match in matches]


def test_match_contains_path_line_number_and_text(harness, create_file):
    create_file("notes/a.md", "\ufeffone\r\nTwo apples\r\n")
    outcome = harness.call_tool("search_files", pattern="two")
    assert outcome.result["matches"] == [{"path": "notes/a.md", "line": 2, "text": "Two apples"}]
    assert outcome.view.text == "Found “two” on 1 line in notes/a.md."
    assert search_locations(harness, "^one$", regex=True) == ["notes/a.md:1"]


@pytest.mark.parametrize(
    ("pattern", "args", "expected_lines"),
    [
        ("[ERROR]", {}, [1]),
        ("[FATAL]", {}, []),
        ("error", {}, [1, 2]),
        ("ERROR", {}, [1]),
        ("f(x", {}, [3]),
        ("1.5", {}, [4]),
        ("1.5", {"regex": True}, [4, 5]),
        ("err.r", {}, []),
        ("err.r", {"regex": True}, [1, 2]),
        ("1.5", {"regex": False}, [4]),
        (r"^\d+$", {"regex": True}, [5]),
        (r"disk\s+an", {"regex": True}, []),
        ("disk|125", {}, []),
        ("disk|125", {"regex": True}, [1, 5]),
        ("école", {}, [6]),
        ("^$", {"regex": True}, []),
    ],
)
def test_pattern_is_literal_unless_regex_is_set(
    harness, create_file, pattern, args, expected_lines
):
    create_file("a", "[ERROR] disk\nan error\nf(x)\n1.5\n125\nÉCOLE\n")
    assert search_locations(harness, pattern, **args) == [f"a:{line}" for line in expected_lines]


def test_gitignored_files_are_searched_by_explicit_path(harness, create_file):
    create_file(".gitignore", "*.log\n")
    for name in ("logs/a.log", ".github/ci.yml", ".git/config"):
        create_file(name, "needle")
    assert search_locations(harness, "needle") == [".github/ci.yml:1"]
    assert search_locations(harness, "needle", directory="*.log") == ["logs/a.log:1"]
    assert search_locations(harness, "needle", directory="logs/a.log") == ["logs/a.log:1"]


def list_skipped(result):
    return {group["reason"]: (group["count"], group["paths"]) for group in result["skipped"]}


def test_price_does_not_match_other_digits_and_regex_syntax_gets_hint(harness, create_file):
    create_file("a", "3050\n")
    assert harness.call_tool("search_files", pattern="3.50").view.text == "No line matches “3.50”."
    assert "regex=true" in harness.call_tool("search_files", pattern=r"\d+").view.text


def test_named_directory_is_searched_and_ignored_paths_are_counted(harness, create_file):
    create_file(".gitignore", "*.log\nbuild/\n")
    create_file("logs/a.txt", "hit\n")
    create_file("logs/b.log", "hit\n" * 3)
    create_file("build/c.txt", "hit\n")
    create_file("node_modules/d.js", "hit\n")
    result = harness.expect_result("search_files", pattern="hit", directory="logs")
    assert (result["total"], result["skipped"]) == (4, [])
    outcome = harness.call_tool("search_files", pattern="hit")
    assert outcome.result["total"] == 1
    assert list_skipped(outcome.result) == {
        "generated": (1, ["node_modules/"]),
        "ignored by git": (2, ["build/", "logs/b.log"]),
    }
    assert "Skipped: 2 ignored by git (build/, logs/b.log)." in outcome.view.text


def test_files_without_readable_text_are_counted_and_named(harness, create_file, workspace):
    for number in range(12):
        create_file(f"{number:02}.bin", b"\0needle")
    create_file("bad.gz", gzip.compress(b"needle\n" * 100)[:-9])
    create_file("scan.pdf", build_pdf(b""))
    create_file("key.p12", b"\0needle")
    create_file("prod.env.gz", gzip.compress(b"needle\n"))
    (workspace / "link").symlink_to(create_file("a.txt", "needle"))
    os.mkfifo(workspace / "pipe")
    result = harness.expect_result("search_files", pattern="needle")
    assert result["total"] == 1
    assert list_skipped(result) == {
        "binary": (12, [f"{number:02}.bin" for number in range(10)]),
        "no text": (1, ["scan.pdf"]),
        "not a regular file": (1, ["pipe"]),
        "symbolic link": (1, ["link"]),
        "unreadable": (1, ["bad.gz"]),
    }


@pytest.mark.parametrize(
    "args",
    [{"pattern": "café"}, {"pattern": "the caf"}, {"pattern": r"caf\w is", "regex": True}],
    ids=["accented", "ascii", "regex"],
)
def test_search_finds_text_in_every_readable_format(harness, create_file, args):
    line = "the café is open"
    text = f"first\n{line}\n"
    contents = {
        **{
            f"{codec}.txt": text.encode(codec)
            for codec in ("cp1252", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-8-sig")
        },
        "a.docx": build_docx(build_paragraph("first") + build_paragraph("the c", "afé is open")),
        "a.pdf": build_pdf(
            draw_text((50, 700, "first"), (50, 680, r"the caf\351 is open"))
        ).replace(b"/Type /Font /Subtype /Type1", b"/Encoding /WinAnsiEncoding "),
        "a.log.gz": gzip.compress(text.encode()),
        "utf-16.gz": gzip.compress(text.encode("utf-16")),
        "truncated.log": bytes(20_000) + text.encode(),
        "truncated.log.gz": gzip.compress(bytes(200_000) + text.encode()),
        "crashed.log": b"first\n" + bytes(4096) + line.encode() + b"\n",
        "mixed.log": "première\n".encode() + line.encode("cp1252") + b"\n",
    }
    for name, content in contents.items():
        create_file(name, content)
    result = harness.expect_result("search_files", **args)
    assert result["skipped"] == []
    assert result["matches"] == [
        {"path": name, "line": 2, "text": line} for name in sorted(contents)
    ]


@pytest.mark.parametrize(
    ("text", "codec"),
    [("£5", "cp1252"), ("Dvořák", "cp1250"), ("会议室预订", "gb18030"), ("Ошибка", "cp1251")],
)
def test_search_finds_text_in_legacy_encodings(harness, create_file, text, codec):
    create_file("a.txt", f"{'filler ' * 20_000}\nName: {text}\n".encode(codec))
    assert search_locations(harness, text) == ["a.txt:2"]


def test_search_matches_visible_text_of_coloured_log(harness, create_file):
    create_file(
        "a.log",
        "\x1b[1;31mERROR\x1b(B\x1b[m payment\n"
        "ERROR \x1b]8;;http://localhost/\x1b\\payment\x1b]8;;\x07\n",
    )
    matches = harness.expect_result("search_files", pattern="ERROR payment")["matches"]
    assert [match["text"] for match in matches] == ["ERROR payment"] * 2
    assert search_locations(harness, "31m") == []


def test_file_name_that_is_not_utf8_is_searched(harness, create_file):
    create_file(os.fsdecode(b"caf\xe9/men\xfc.txt"), "needle")
    assert search_locations(harness, "needle") == [r"caf\xe9/men\xfc.txt:1"]


@pytest.mark.parametrize("max_scanned_matches", [250, 5000])
def test_total_counts_matches_beyond_the_limit(
    harness, create_file, monkeypatch, max_scanned_matches
):
    monkeypatch.setattr(search, "MAX_SCANNED_MATCHES", max_scanned_matches)
    create_file("a.txt", "hit hit\n" * 500)
    create_file("b.log", "hit\nh\x1b[0mit\n")
    create_file("c.gz", gzip.compress(b"hit\n" * 30))
    create_file("d.txt", "hit\n" * 7)
    create_file("e.pem", "hit\n")
    outcome = harness.call_tool("search_files", pattern="hit")
    assert (len(outcome.result["matches"]), outcome.result["total"]) == (200, 539)
    assert "on 539 lines. These are the first 200" in outcome.view.text


def test_files_left_at_the_timeout_are_reported(create_file):
    create_file("a", "hit")
    workspace = Workspace.from_settings(Settings.load())
    (group,) = search.search_workspace(workspace, "hit", None, False, -1).skipped
    assert (group.reason, group.paths) == ("timeout", ["a"])


def test_glob_without_files_is_an_error(harness):
    assert "No file matches" in harness.expect_error("search_files", pattern="a", directory="*.lgo")


def test_line_numbers_span_blocks_and_long_lines_are_truncated(harness, create_file):
    create_file("a", "filler\n" * 400_000 + "x" * 5000 + "needle" + "y" * 5000)
    (match,) = harness.expect_result("search_files", pattern="needle")["matches"]
    assert match["line"] == 400_001
    assert "needle" in match["text"]
    assert len(match["text"]) < 400


def test_invalid_or_slow_pattern_returns_error(harness, create_file, monkeypatch):
    monkeypatch.setattr(search, "MATCH_TIMEOUT_SECONDS", 0.05)
    create_file("a", "a" * 5000 + "!a")
    assert "timed out" in harness.expect_error("search_files", pattern="(a|aa)+$", regex=True)
    assert "not a valid" in harness.expect_error("search_files", pattern="(", regex=True)
    assert "too many" in harness.expect_error("search_files", pattern="(a{9999}){9999}", regex=True)
    assert "one line" in harness.expect_error("search_files", pattern="")


REGEX_ATOMS = st.tuples(
    st.sampled_from(["a", "b", "ab", ".", r"\d", r"\.", "[ab]", "[^a]", "(a|1)"]),
    st.sampled_from(["", "", "?", "*", "+", "+?", "{0,2}", "{2}"]),
).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(REGEX_ATOMS, min_size=1, max_size=4).map("".join), st.text("ab1.\n", min_size=1))
def test_optimized_search_agrees_with_re_search(create_file, pattern, text):
    create_file("a", text)
    matches = search.search_workspace(
        Workspace.from_settings(Settings.load()), pattern, None, True, 30
    ).matches
    expected_lines = [
        line_number
        for line_number, line in enumerate(text.splitlines(), 1)
        if re.search(pattern, line)
    ]
    assert [match.line for match in matches] == expected_lines

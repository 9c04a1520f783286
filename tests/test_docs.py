"""Tests of the documentation's examples, links and generated reference page."""

import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from support.cli import run_cli

REPOSITORY_ROOT = Path(__file__).parents[1]
DOC_PAGES = [REPOSITORY_ROOT / "README.md", *sorted((REPOSITORY_ROOT / "docs").glob("*.md"))]
# Commands that do not terminate, or need a server or shell. Only their options are checked here.
HELP_ONLY_COMMAND_PATTERN = re.compile(r"agentkit (serve|worker|mcp|autopilot)\b|--server|[|<>$]")


def extract_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def parametrize_pages_with_language(language):
    pages = [page for page in DOC_PAGES if extract_code_blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


def test_reference_page_matches_generator_output():
    namespace = runpy.run_path(str(REPOSITORY_ROOT / "docs/make_reference.py"))
    assert (
        namespace["REFERENCE_PATH"].read_text(encoding="utf-8") == namespace["render_reference"]()
    )


@parametrize_pages_with_language("console")
def test_documented_commands_exit_with_expected_code(page, workspace, endpoint):
    shutil.copytree(REPOSITORY_ROOT / "examples/workspace", workspace, dirs_exist_ok=True)
    shutil.copytree(REPOSITORY_ROOT / "examples", workspace / "examples")
    endpoint.default_response = "An answer."
    for line in re.findall(
        r"(?m)^\$ (?:AGENTKIT_NOW=\S+ )?(agentkit .*)",
        "\n".join(extract_code_blocks(page, "console")),
    ):
        args = shlex.split(line, comments=True)[1:]
        if HELP_ONLY_COMMAND_PATTERN.search(line):
            help_text = run_cli(args[0], "--help").stdout
            assert all(arg in help_text for arg in args if arg.startswith("--")), line
            continue
        result = run_cli(*args)
        exit_code_match = re.search(r"# exits with (\d)", line)
        assert result.exit_code == (int(exit_code_match[1]) if exit_code_match else 0), (
            line,
            result.stderr,
        )


@parametrize_pages_with_language("toml")
def test_documented_toml_passes_validation(page, endpoint):
    home_directory = Path(os.environ["AGENTKIT_HOME"])
    home_directory.mkdir()
    for block in (
        candidate_block
        for candidate_block in extract_code_blocks(page, "toml")
        if "[project" not in candidate_block
    ):
        (home_directory / "agentkit.toml").write_text(block, encoding="utf-8")
        settings_check = run_cli("doctor", "--json").json["checks"][1]
        assert settings_check["ok"], settings_check["detail"]


def test_tour_python_example_prints_model_reply(endpoint, capsys):
    endpoint.default_response = "Three rooms."
    (code,) = extract_code_blocks(REPOSITORY_ROOT / "docs/tour.md", "python")
    exec(code, {})  # noqa: S102
    assert capsys.readouterr().out == "Three rooms.\n"


@pytest.mark.parametrize("page", DOC_PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]

"""Tests of merging and validation of the settings files and variables."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit import AgentkitError
from agentkit.domains.scaling.config import AutopilotConfig
from agentkit.settings import Settings
from agentkit.settings_sources import merge_tables

from support.cli import run_cli, run_cli_subprocess


@pytest.fixture
def config_directory():
    return Settings.load().home.config


def test_nested_tables_merge_across_files(config_directory, create_file):
    (config_directory / "agentkit.toml").write_text(
        "[autopilot.rules]\nerrors_above = 50\ncpu_above = 60"
    )
    create_file("agentkit.toml", "[autopilot.rules]\ncpu_above = 70")
    run_cli("trust", "--yes")
    rules = Settings.load().get_section("autopilot", AutopilotConfig).rules
    assert (rules.errors_above, rules.cpu_above, rules.cpu_below) == (50, 70, 30)


def test_error_in_merged_table_names_the_file_that_sets_the_key(config_directory, create_file):
    (config_directory / "agentkit.toml").write_text("[autopilot.rules]\nerrors_above = 500")
    create_file("agentkit.toml", "[autopilot.rules]\ncpu_above = 70")
    run_cli("trust", "--yes")
    with pytest.raises(AgentkitError, match=r"autopilot\.rules\.errors_above in .*home"):
        Settings.load().get_section("autopilot", AutopilotConfig)


KEYS = st.sampled_from("abc")
TABLES = st.recursive(
    st.dictionaries(KEYS, st.integers() | st.lists(st.integers(), max_size=2)),
    lambda tables: st.dictionaries(KEYS, tables | st.integers()),
    max_leaves=6,
)


def flatten_table(table, prefix=""):
    leaves = {}
    for key, value in table.items():
        is_table = isinstance(value, dict) and value
        leaves |= flatten_table(value, prefix + key) if is_table else {prefix + key: value}
    return leaves


@given(TABLES, TABLES)
def test_merge_keeps_every_value_that_is_not_overridden(earlier_table, later_table):
    later_leaves = flatten_table(later_table)
    expected_leaves = {
        path: value
        for path, value in flatten_table(earlier_table).items()
        if not any(path.startswith(later) or later.startswith(path) for later in later_leaves)
    } | {path: value for path, value in later_leaves.items() if value != {}}
    merged_leaves = flatten_table(merge_tables([earlier_table, later_table]))
    assert expected_leaves.items() <= merged_leaves.items()


@pytest.mark.parametrize(
    "line",
    [
        'OPENAI_BASE_URL="http://127.0.0.1:1/hidden',
        "OPENAI_BASE_URL http://127.0.0.1:1/hidden",
        "OPENAI_BASE_URL: http://127.0.0.1:1/hidden",
        "OPENAI_BASE_URL:http://127.0.0.1:1/hidden?a=b",
        "OPENAI_BASE_URL＝http://127.0.0.1:1/hidden",
        "set OPENAI_BASE_URL=http://127.0.0.1:1/hidden",
        "$env:OPENAI_BASE_URL='http://127.0.0.1:1/hidden'",
        "OPENAI_BASE_URL",
        "SHOP=hidden\0",
    ],
)
def test_unparsable_dotenv_line_is_an_error_with_its_line(config_directory, endpoint, line):
    (config_directory / ".env").write_bytes(f"# Model\r\nA=1\r\n\r\n{line}\r\nB=2\r\n".encode())
    result = run_cli("ask", "Hello")
    assert (result.exit_code, endpoint.requests) == (1, [])
    assert f"{config_directory / '.env'}:4: " in result.stderr
    assert "hidden" not in result.stderr


def test_valid_dotenv_syntax_is_accepted(config_directory):
    (config_directory / ".env").write_text(
        "export AGENTKIT_MODEL = 'a b' # comment\nINHERITED\nPEM=\"1\n2\"\nlog.level=\n"
        "AGENTKIT_PARKING_KEY=1\nOPENAI_API_KEY_2=1\nOPENAI_ORG_ID=1\n"
    )
    settings = Settings.load()
    assert (settings.model, settings.get_variable("PEM")) == ("a b", "1\n2")


@pytest.mark.parametrize(
    ("name", "expected_name"),
    [
        ("AGENTKIT_MONTH_TOKEN_LIMT", "AGENTKIT_MONTH_TOKEN_LIMIT"),
        ("AGENTKIT_MONTHLY_COST_LIMIT", "AGENTKIT_MONTH_COST_LIMIT"),
        ("AGENTKIT_MAX_ITERATION", "AGENTKIT_MAX_ITERATIONS"),
        ("AGENTKIT_TIME_ZONE", "AGENTKIT_TIMEZONE"),
        ("AGENTKIT_MODLE", "AGENTKIT_MODEL"),
        ("agentkit_retries", "AGENTKIT_RETRIES"),
        ("AGENTKIT_BASE_URL", "OPENAI_BASE_URL"),
    ],
)
def test_misspelt_variable_is_an_error_with_the_nearest_name(
    config_directory, monkeypatch, name, expected_name
):
    (config_directory / ".env").write_text(f"A=1\n{name}=5")
    assert f".env:2. Did you mean {expected_name}" in run_cli("history").stderr
    monkeypatch.setenv(name, "5")
    assert f"the environment. Did you mean {expected_name}" in run_cli("history").stderr


@pytest.mark.parametrize(
    "name", ["AGENTKIT_BUDGET", "AGENKIT_TURN_COST_LIMIT", "OPENAI_BASEURL", "OPENAI_API_BASE"]
)
def test_unknown_variable_is_an_error_only_in_a_file(config_directory, monkeypatch, name):
    monkeypatch.setenv(name, "5")
    monkeypatch.setenv("AGENTKIT_PORT", "tcp://127.0.0.1:80")
    assert run_cli("history").exit_code == 0
    (config_directory / ".env").write_text(f"{name}=5")
    assert f"no setting named {name}" in run_cli("history").stderr


def test_accented_dotenv_loads_in_an_ascii_locale(config_directory):
    (config_directory / ".env").write_bytes("CITY=Zürich\nCAFÉ=1".encode())
    (config_directory / "tools").mkdir()
    (config_directory / "tools" / "city.py").write_text(
        "import os\nassert os.environb[b'CITY'] == 'Z\\xfcrich'.encode()"
    )
    result = run_cli_subprocess("tools", env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert (result.exit_code, result.stderr) == (0, "")

import re
from pathlib import Path
from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentkit.errors import AgentkitError
from agentkit.testing.matching import AliasMap, matches_expected, update_expectation
from agentkit.testing.script import load_scripts
from agentkit.testing.yaml_documents import dump_yaml, parse_documents

from support.cli import run_cli

MINIMAL_SCRIPT = "turns:\n  - user: Hi\n"
SCRIPT_PATH = Path("a.chat.yaml")
text_strategy = st.text() | st.sampled_from(
    ["no", "14:00", "2027-03-10", "1e3", "010", "a\n\n", "~", "TRUE"]
)
json_strategy = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | text_strategy,
    lambda child_strategy: (
        st.lists(child_strategy, max_size=3)
        | st.dictionaries(text_strategy, child_strategy, max_size=3)
    ),
    max_leaves=12,
)
# Each layout is the text before a stale expectation, the expectation, and the text after it.
expect_layout_strategy = st.sampled_from(
    [
        ("    expect:\n      # Kept.\n      ", "lookup:\n        value: stale", "\n"),
        ("    expect:\n      ", "lookup: {value: stale}", "\n      status:   done\n"),
        ("    ", "expect: {lookup: {value: stale}}", "\n"),
    ]
)


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("", "1: The file contains no script"),
        ("- a\n", "1: A script must be a mapping"),
        (MINIMAL_SCRIPT + "   model: [\n", "3: Invalid YAML"),
        (MINIMAL_SCRIPT + "\tmodel: []\n", "3: Invalid YAML"),
        (MINIMAL_SCRIPT + "    user: \x07\n", "3: Remove the control character"),
        (MINIMAL_SCRIPT + "    user: Again\n", "3: Duplicate key `user`"),
        (
            MINIMAL_SCRIPT + "    modle: []\n",
            "3: There is no key named 'modle'. Did you mean model?",
        ),
        (MINIMAL_SCRIPT + "    model: hello\n", "3: `model` must be a list"),
        (MINIMAL_SCRIPT + "    model:\n      - hello\n", "4: Each item of `model` must look like"),
        (MINIMAL_SCRIPT + "    model:\n      - say:\n", "4: A step must have the form"),
        (
            MINIMAL_SCRIPT + "    model:\n      - read_file: a.txt\n",
            "4: `read_file` must be a mapping",
        ),
        (
            MINIMAL_SCRIPT + "    model:\n      - read_file:\n        path: a\n",
            "5: Unexpected key `path`",
        ),
        (MINIMAL_SCRIPT + "    approve: maybe\n", "3: `approve` must be true, false"),
        (MINIMAL_SCRIPT + "    expect: {status: fine}\n", "3: `status` must be one of"),
        (
            MINIMAL_SCRIPT + "    expect: {answer: [a: b]}\n",
            "3: `answer` must be a string or a list",
        ),
        (
            MINIMAL_SCRIPT + "    expect: {calls: [args: {}]}\n",
            "3: An expected call requires `tool`",
        ),
        (MINIMAL_SCRIPT + "    expect: {files: {/a: b}}\n", "3: /a must be a relative path"),
        (MINIMAL_SCRIPT + "  - model: []\n", "3: A turn requires a non-empty `user:`"),
        (MINIMAL_SCRIPT + "version: 2\n", "3: Unsupported `version`"),
        (MINIMAL_SCRIPT + "now: soon\n", "3: `now` must be an ISO time"),
        (MINIMAL_SCRIPT + "timezone: Mars/Base\n", "3: Use an IANA time zone"),
        (
            MINIMAL_SCRIPT + "    model: [say: x]\nlive: [check_weather]\n",
            "4: check_weather is never live",
        ),
        (MINIMAL_SCRIPT + "files:\n  ../a: x\n", "4: ../a must be a relative path"),
        (MINIMAL_SCRIPT + "files:\n  a: {from: ../b}\n", "4: ../b must be a relative path"),
        (MINIMAL_SCRIPT + "files:\n  a: {from: gone}\n", "4: Cannot read a"),
        (
            MINIMAL_SCRIPT + "files:\n  a: {size: big}\n",
            "4: `size` must be a non-negative byte count",
        ),
        (MINIMAL_SCRIPT + "files:\n  a: {modified: 2027-01-01}\n", "4: a requires exactly one of"),
        (MINIMAL_SCRIPT + "    model: [say: x]\nfiles:\n  a: x\n  a/b: y\n", "5: Cannot write a"),
        (
            MINIMAL_SCRIPT + "    model: [say: x]\nsettings: {max_iterations: 0}\n",
            "4: Fix max_iterations",
        ),
        (
            MINIMAL_SCRIPT + "settings:\n  rooms: {caldav: []}\n",
            "4: There is no key named 'caldav'",
        ),
        (
            MINIMAL_SCRIPT + "settings:\n  scaling: {services: {}}\n",
            "4: There is no key named 'services'",
        ),
        (MINIMAL_SCRIPT + "---\nname: b\n", "4: A script requires `turns:`"),
        (MINIMAL_SCRIPT + "[a]: b\n", "3: A key must be a string"),
        (MINIMAL_SCRIPT + "name: &a [*a]\n", "3: The file exceeds"),
        pytest.param(
            MINIMAL_SCRIPT + "name: " + "[" * 200, "3: Nesting exceeds 100 levels", id="deep"
        ),
    ],
)
def test_malformed_script_reports_error_with_line_number(run_replay, text, expected_error):
    cli_result = run_replay(text)
    assert (cli_result.exit_code, f"a.chat.yaml:{expected_error}" in cli_result.stderr) == (
        1,
        True,
    ), cli_result.stderr


def test_unreadable_script_reports_cause():
    assert "Cannot read a.chat.yaml" in run_cli("replay", str(SCRIPT_PATH)).stderr
    SCRIPT_PATH.write_text(MINIMAL_SCRIPT, encoding="utf-16")
    assert "Save it as UTF-8" in run_cli("replay", str(SCRIPT_PATH)).stderr
    SCRIPT_PATH.write_text(
        MINIMAL_SCRIPT + "    model: [say: 你好]\n", encoding="utf-8-sig", newline="\r\n"
    )
    assert run_cli("replay", str(SCRIPT_PATH)).exit_code == 0


def test_time_date_and_no_scalars_parse_as_strings():
    (script,) = load_scripts(
        SCRIPT_PATH, "turns: [{user: 1.50, model: [f: {a: 14:00, b: no, c: 2027-03-10}]}]"
    )
    assert script.turns[0].user == "1.50"
    assert script.turns[0].model[0].calls[0].args == {"a": "14:00", "b": "no", "c": "2027-03-10"}


@given(json_strategy)
def test_yaml_dump_and_parse_round_trip(value):
    assert parse_documents(dump_yaml({"key": value, "last": value}), SCRIPT_PATH) == [
        {"key": value, "last": value}
    ]


@pytest.mark.parametrize(
    ("source_text", "expected_value"),
    [
        ("[yes, off, 010, 0o10, 1_000, 1e3]", ["yes", "off", "010", "0o10", "1_000", "1e3"]),
        ("{at: 10:30, question: Free?}", {"at": "10:30", "question": "Free?"}),
        ("{<<: {a: 1}}", {"<<": {"a": 1}}),
        ("a\tb\t# Comment after a tab.", "a\tb"),
    ],
)
def test_ambiguous_yaml_syntax_parses_literally(source_text, expected_value):
    assert parse_documents(f"key: {source_text}\n", SCRIPT_PATH) == [{"key": expected_value}]


@settings(max_examples=15)
@given(expect_layout_strategy, json_strategy)
def test_update_changes_only_expectations(expect_layout, value):
    text_before, stale_text, text_after = expect_layout
    prefix = (
        dump_yaml({"stubs": {"lookup": {"effect": "read"}}})
        + "turns:   # 注释 🙂\n  - user:   'Look it up'\n    model: [ {lookup: {}} ]\n"
        + indent(dump_yaml({"returns": {"lookup": {"value": value}}}), "    ", bool)
        + text_before
    )
    suffix = text_after + "# Kept.\n\n---\nturns:\n- {user: Hi,  model: [say: Hello]}\n"
    SCRIPT_PATH.write_text(prefix + stale_text + suffix, encoding="utf-8")

    cli_result = run_cli("replay", str(SCRIPT_PATH), "--update")

    assert cli_result.exit_code == 0, cli_result.stdout + cli_result.stderr
    updated_text = SCRIPT_PATH.read_text(encoding="utf-8")
    assert updated_text.startswith(prefix)
    assert updated_text.endswith(suffix)
    assert load_scripts(SCRIPT_PATH)[0].turns[0].expect["lookup"] == {"value": value}


@given(json_strategy, json_strategy)
def test_updated_expectation_matches_actual_value(expected, actual):
    assert matches_expected(actual, actual)
    assert matches_expected(update_expectation(expected, actual), actual)


@given(
    st.sampled_from(["files", "setup", "live", "stubs", "settings", "tags", "turns"]), json_strategy
)
def test_arbitrary_value_loads_or_raises_with_line_number(key, value):
    turn = {"user": "Hi", "model": value, "expect": value}
    for document in ({"turns": [{"user": "Hi"}], key: value}, {"turns": [turn]}):
        try:
            assert load_scripts(SCRIPT_PATH, dump_yaml(document))
        except AgentkitError as error:
            assert re.match(r"a\.chat\.yaml:\d+: ", str(error))


@pytest.mark.parametrize(
    ("expected", "actual", "should_match"),
    [
        ({"a": 1}, {"a": 1.0, "b": 2}, True),
        ({"a": None}, {}, False),
        (True, 1, False),
        ([1], [1, 2], False),
        (["...", 2, "..."], [1, 2], True),
        (["...", 1], [1, 2], False),
        ("ab<any>ba", "aba", False),
        ("a<any>c<any>", "abcd", True),
        ("2027-03-11T14:00", "2027-03-11T14:00:00+08:00", True),
        ("2027-03-11T14:00+00:00", "2027-03-11T14:00:00+08:00", False),
        ("2027-03-11T14:00+00:00", "2027-03-11T14:00:00", False),
    ],
)
def test_expectation_matching_rules(expected, actual, should_match):
    assert matches_expected(expected, actual) is should_match


@pytest.mark.parametrize(
    ("recorded_result", "actual_result", "should_match"),
    [
        ({"ticket_id": 7, "count": 7}, {"ticket_id": 9, "count": 7}, True),
        ({"id": "T-1", "text": "Made T-1."}, {"id": "T-22", "text": "Made T-22."}, True),
        (
            "Made 0b7e5c1e-62a1-4d8e-9c41-0a2f6f1d2b3c",
            "Made 1c8e5c1e-62a1-4d8e-9c41-0a2f6f1d2b3d",
            True,
        ),
        ({"room": "A101"}, {"room": "B202"}, False),
        ({"id": "open"}, {"id": "closed"}, False),
        ({"id": 7}, {"id": None}, False),
        ([{"id": 1}, {"id": 2}], [{"id": 5}, {"id": 5}], False),
        ({"sha": "ab" * 32}, {"sha": "cd" * 32}, False),
    ],
)
def test_only_generated_ids_are_aliased(recorded_result, actual_result, should_match):
    aliases = AliasMap("/workspace")
    aliases.bind_new_ids(recorded_result, actual_result)
    assert matches_expected(recorded_result, aliases.to_script(actual_result)) is should_match

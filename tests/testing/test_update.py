"""Tests of the text that `replay --update` splices into a script."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from agentkit.testing.yaml_documents import parse_documents
from agentkit.testing.yaml_edits import EntryEdit, apply_edits

from support.cli import run_cli

TURN = """\
  - user: Write
    model: [write_file: {{path: {}, text: "{}"}}]
    approve: true
"""


@pytest.mark.parametrize("text", [r"a\nb\n", r"a\n\n\n", r"a\n\u3000\nb"])
def test_update_writes_multi_line_value_and_keeps_comments(run_replay, text):
    expectation = "    expect:\n      files:\n        a.txt: old  # why\n\n\n# The end.\n"
    result = run_replay("turns:\n" + TURN.format("a.txt", text) + expectation, "--update")
    assert result.exit_code == 0, result.stdout
    updated_text = Path("a.chat.yaml").read_text()
    turn = yaml.safe_load(updated_text)["turns"][0]
    assert turn["expect"]["files"]["a.txt"] == turn["model"][0]["write_file"]["text"]
    assert "# why" in updated_text and updated_text.endswith("# The end.\n")


@pytest.mark.parametrize(
    ("first_text", "second_text"), [("old", "new"), ("new", "old"), ("new", "newer")]
)
@pytest.mark.parametrize(
    ("anchor", "alias"),
    [
        ("&shared\n      files: {a.txt: old}", "*shared"),
        ("\n      files: &shared\n        a.txt: old", "\n      files: *shared"),
        ("{files: {a.txt: &shared old}}", "\n      files:\n        a.txt: *shared"),
    ],
)
def test_update_gives_each_use_of_an_anchor_its_own_value(
    run_replay, anchor, alias, first_text, second_text
):
    script_text = "turns:\n" + TURN.format("a.txt", first_text) + f"    expect: {anchor}\n"
    script_text += TURN.format("a.txt", second_text) + f"    expect: {alias}\n"
    result = run_replay(script_text, "--update")
    assert result.exit_code == 0, result.stdout
    turns = yaml.safe_load(Path("a.chat.yaml").read_text())["turns"]
    assert [turn["expect"]["files"]["a.txt"] for turn in turns] == [first_text, second_text]
    assert run_cli("replay", "a.chat.yaml").exit_code == 0


TEXTS = st.text("a1 #:-'\"\n\n\t\r\u3000\u2028\x85\x7f", max_size=8)


@given(
    TEXTS | st.lists(TEXTS | st.integers(), max_size=2) | st.dictionaries(st.just("k"), TEXTS),
    st.sampled_from(["old", "", "|\n    old", "|+\n    old\n", "\n    - old", "{a: 1,\n    b: 2}"]),
    st.sampled_from(["", "\n", "  # why\n", "\n\n\n  next: 1\n", "\n  # why\n  next: 1\n"]),
)
def test_edit_changes_only_its_entry(new_value, old_text, trailer):
    text = f"top:\n  key: {old_text}{trailer}"
    (document,) = parse_documents(text, Path("a.yaml"))
    edited_text = apply_edits(text, [EntryEdit(*document["top"].nodes["key"], new_value)])
    assert parse_documents(edited_text, Path("a.yaml")) == [
        {"top": {**document["top"], "key": new_value}}
    ]

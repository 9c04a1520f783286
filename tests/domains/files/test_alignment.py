"""Tests for aligning edits whose whitespace differs from the file's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentkit.domains.files.alignment import align_edit, compute_edit


@settings(derandomize=True)
@given(st.lists(st.sampled_from([" ", "\n", "\n  ", "\t"]), min_size=2, max_size=6), st.data())
def test_aligned_edit_preserves_surrounding_whitespace(separators, data):
    words = [f"w{index}" for index in range(len(separators))]
    changed_word = data.draw(st.sampled_from(words))
    text = "".join(word + separator for word, separator in zip(words, separators, strict=True))
    old_fragment = " ".join(words)
    aligned_old, aligned_new = align_edit(
        text, old_fragment, old_fragment.replace(changed_word, "other")
    )
    assert text.replace(aligned_old, aligned_new) == text.replace(changed_word, "other")


@pytest.mark.parametrize(
    ("old_fragment", "new_fragment"),
    [("a", "a"), ("missing", "x"), ("a b", "a c"), ("a", "x"), (" ", "x")],
)
def test_edit_without_unique_match_is_rejected(old_fragment, new_fragment):
    assert align_edit("a\nb\na  b\n", old_fragment, new_fragment) is None


MULTILINE_TEXTS = st.lists(st.sampled_from(["a", "b", "ab", ""]), min_size=1, max_size=6).map(
    "\n".join
)


@settings(derandomize=True, max_examples=300)
@given(MULTILINE_TEXTS.filter(bool), MULTILINE_TEXTS)
def test_computed_edit_matches_once_and_produces_new_text(text, new_text):
    old_fragment, new_fragment = compute_edit(text, new_text)
    assert text.find(old_fragment) == text.rfind(old_fragment)
    assert text.replace(old_fragment, new_fragment) == new_text

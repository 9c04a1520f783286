"""Tests of number recognition in digits, English words and Chinese numerals."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.text.numbers import (
    CARDINALS,
    TENS,
    extract_numbers,
    find_quantity_words,
    replace_chinese_numbers,
    replace_english_numbers,
)

CHINESE_DIGITS = "〇一二三四五六七八九"


@given(st.integers(0, 99), st.sampled_from(" -"))
def test_english_cardinal_is_replaced_with_its_value(number, separator):
    tens, units = divmod(number, 10)
    words = [CARDINALS[number]] if number < 20 else [TENS[tens - 2]]
    if number > 20 and units:
        words.append(CARDINALS[units])
    assert replace_english_numbers(f"in {separator.join(words)} days") == f"in {number} days"
    assert find_quantity_words(separator.join(words).upper()) == words


@given(st.integers(1, 99))
def test_chinese_number_is_replaced_with_its_value(number):
    tens, units = divmod(number, 10)
    numeral = f"{CHINESE_DIGITS[tens]}十".removeprefix("一") if tens else ""
    numeral += CHINESE_DIGITS[units] if units else ""
    assert replace_chinese_numbers(f"{numeral}天") == f"{number}天"
    assert find_quantity_words(f"{numeral}天") == list(numeral)


@given(st.integers(1000, 9999))
def test_chinese_year_is_read_digit_by_digit(year):
    numeral = "".join(CHINESE_DIGITS[int(digit)] for digit in str(year))
    assert replace_chinese_numbers(f"{numeral}年") == f"{year}年"


@given(st.lists(st.integers(0, 10**10)), st.sampled_from([".2f", ",.2f"]))
def test_numbers_are_extracted_with_or_without_thousands_separators(cent_amounts, format_spec):
    amounts = [cents / 100 for cents in cent_amounts]
    assert extract_numbers(", ".join(f"${amount:{format_spec}}" for amount in amounts)) == amounts


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [("the twenty-first", "the 21th"), ("someone often", "someone often"), ("两三点", "两三点")],
)
def test_only_complete_unambiguous_numbers_are_replaced(text, expected_text):
    assert replace_chinese_numbers(replace_english_numbers(text)) == expected_text

"""Recognition and parsing of numbers written as digits, English words or Chinese numerals."""

import re

CARDINALS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
ORDINALS = (  # noqa: SIM905
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
).split()
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
CHINESE_NUMERALS = "一二两三四五六七八九十"
"""The numerals from one to ten, including both forms of two."""
DECIMAL_PATTERN = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
"""An unsigned number in digits, with optional thousands separators and decimal places."""

_VALUES_BY_WORD = (
    {word: value for words in (CARDINALS, ORDINALS) for value, word in enumerate(words)}
    | {word: 20 + 10 * index for index, word in enumerate(TENS)}
    | {"thirtieth": 30, "oh": 0}
)
_ENGLISH_NUMBER_PATTERN = (
    rf"\b(?:(?:{'|'.join(TENS)})[ -](?:{'|'.join(CARDINALS[1:10] + ORDINALS[1:10])})"
    rf"|{'|'.join(_VALUES_BY_WORD)})\b"
)
_QUANTITY_WORD_PATTERN = (
    rf"\b(?:{'|'.join(CARDINALS[:13] + TENS)}|\w+teen|hundred|thousand|million"
    rf"|dozen|couple|both|half|halve|double|twice|triple)\b|[零{CHINESE_NUMERALS}百千万]"
)
_CHINESE_DIGIT_TABLE = str.maketrans("零〇一二两三四五六七八九", "001223456789")


def extract_numbers(text: str) -> list[float]:
    """Return the absolute values of the numbers that `text` writes in digits."""
    return [float(number.replace(",", "")) for number in re.findall(DECIMAL_PATTERN, text)]


def find_quantity_words(text: str) -> list[str]:
    """Return the words of `text` that state a quantity, such as "six" or "dozen", in lower case."""
    return re.findall(_QUANTITY_WORD_PATTERN, text.lower(), re.IGNORECASE)


def parse_english_number(words: str) -> int:
    """Parse a lower-case cardinal or ordinal below 100, such as "twenty-first" or "oh five"."""
    return sum(_VALUES_BY_WORD[word] for word in re.split("[ -]", words))


def replace_english_numbers(text: str) -> str:
    """Replace the lower-case number words of `text` with digits. Every ordinal ends in "th"."""

    def convert_match(match: re.Match[str]) -> str:
        is_ordinal = match[0].endswith(("first", "second", "third", "th"))
        return f"{parse_english_number(match[0])}{'th' if is_ordinal else ''}"

    return re.sub(_ENGLISH_NUMBER_PATTERN, convert_match, text)


def replace_chinese_numbers(text: str) -> str:
    """Replace the Chinese numbers below 100 in `text`, and years such as 二〇二七, with digits."""

    def convert_match(match: re.Match[str]) -> str:
        digits = match[0].translate(_CHINESE_DIGIT_TABLE)
        if tens_match := re.fullmatch(r"(\d?)十(\d?)", digits):
            return f"{tens_match[1] or 1}{tens_match[2] or 0}"
        # Years are read digit by digit; 两三点 is "two or three o'clock", and never 23.
        return digits if len(digits) in (1, 4) or digits[0] == "0" else match[0]

    return re.sub(f"[零〇{CHINESE_NUMERALS}]+", convert_match, text)

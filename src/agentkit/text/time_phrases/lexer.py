"""Normalization and regex-based tokenization of time phrases."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agentkit.errors import AgentkitError
from agentkit.text.numbers import (
    CARDINALS,
    TENS,
    parse_english_number,
    replace_chinese_numbers,
    replace_english_numbers,
)

MAX_PHRASE_LENGTH = 200


class TimeParseError(AgentkitError):
    """Invalid or ambiguous time phrase. For an ambiguous one, the message is a question."""


@dataclass(frozen=True)
class ParseContext:
    """Reference time and direction for resolving a relative phrase."""

    now: datetime
    prefer_past: bool = False
    """Whether a bare "Friday" or "3 March" resolves to the latest occurrence, not the next."""


TokenFactory = Callable[[re.Match[str], ParseContext], Any]

# A match must not end inside a word or a number.
_WORD_BOUNDARY = r"(?!(?<=[a-z])[a-z]|(?<=\d)\d)"


class Lexicon:
    """Ordered table of patterns and their token factories."""

    def __init__(self, *lexicons: Lexicon) -> None:
        self.rules: list[tuple[re.Pattern[str], TokenFactory]] = [
            rule for lexicon in lexicons for rule in lexicon.rules
        ]

    def register_rule(self, *patterns: str) -> Callable[[TokenFactory], TokenFactory]:
        """Return a decorator that registers a function from a match to a token or token list."""

        def register_factory(factory: TokenFactory) -> TokenFactory:
            self.rules += [
                (re.compile(f"(?:{pattern}){_WORD_BOUNDARY}"), factory) for pattern in patterns
            ]
            return factory

        return register_factory

    def register_tokens(self, pattern: str, *tokens: object) -> None:
        self.register_rule(pattern)(lambda match, context: list(tokens))

    def tokenize_text(self, text: str, context: ParseContext) -> Iterator[Any]:
        """Yield the tokens of normalized `text`. The longest match wins, then the earliest rule."""
        position = 0
        while position < len(text):
            if text[position] in " ,;、()":
                position += 1
                continue
            matches = [
                (match, factory)
                for pattern, factory in self.rules
                if (match := pattern.match(text, position))
            ]
            if not matches:
                raise TimeParseError(f"{text[position:].split()[0]!r} is not understood")
            match, factory = max(matches, key=lambda candidate: candidate[0].end())
            token = factory(match, context)
            yield from token if isinstance(token, list) else [token]
            position = match.end()


_SPELLED_TIME_PATTERN = (
    rf"\b({'|'.join(CARDINALS[1:13])})[ -]"
    rf"((?:oh|{'|'.join(TENS[:4])})[ -](?:{'|'.join(CARDINALS[1:10])})|ten|fifteen|"
    rf"{'|'.join(TENS[:4])})\b(?![ -](?:\w+ )?(?:min|hour))"
)
_MINUTES_TO_HOUR_PATTERN = (
    r"(?<!from )\b(five|ten|twenty) to \w|(?<![\d:.])(at 5|at 10|20|25) to (1[0-2]|\d)\b(?![:.]\d)"
)
_CHARACTER_TABLE = str.maketrans(
    "–—−~〜’點時後週禮號兩個鐘這現間從內", "-----'点时后周礼号两个钟这现间从内"
)


def normalize_phrase(phrase: str) -> str:
    """Return `phrase` in lower case, with ASCII punctuation and number words as digits."""
    if len(phrase) > MAX_PHRASE_LENGTH:
        raise TimeParseError(f"it exceeds the maximum of {MAX_PHRASE_LENGTH} characters")
    text = unicodedata.normalize("NFKC", phrase).lower().translate(_CHARACTER_TABLE)
    text = " ".join(text.split()).strip(" .!?。\"'“”")
    if re.search(_MINUTES_TO_HOUR_PATTERN, text):
        raise TimeParseError("it could be minutes to the hour or a range")
    text = re.sub(r"\ba fortnight\b", "2 weeks", text)
    text = re.sub(
        _SPELLED_TIME_PATTERN,
        lambda match: f"{parse_english_number(match[1])}:{parse_english_number(match[2]):02}",
        text,
    )
    text = replace_english_numbers(text)
    text = re.sub(r"(?<![a-z])([ap])(?:\. ?| )m\b\.?", r"\1m", text)
    # Weekdays are replaced first, or 周三十点 (Wednesday at ten) would parse as the number 30.
    text = re.sub(
        r"(?:周|星期|礼拜)([一二三四五六日天]|[1-7](?![\d:]))(?![点次])",
        _convert_chinese_weekday,
        text,
    )
    text = replace_chinese_numbers(text)
    return re.sub(r"(?<=\d) (?=[年月日号点分个天小])|(?<=[年月点]) (?=\d+ ?[月日号分])", "", text)


def _convert_chinese_weekday(match: re.Match[str]) -> str:
    return f"周#{'7' if match[1] in '日天' else replace_chinese_numbers(match[1])} "

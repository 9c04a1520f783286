"""Normalization and fuzzy matching of room names, features and locations."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

_STOP_WORD_PATTERN = re.compile(
    r"\b(?:an?|the|with|has|near|by|next to|close to|on|to)\b|靠近|附近|旁边|带有?|设备"
)
_SYNONYM_PATTERNS = {
    "projector": r"投影[仪机]?|\bbeamer\b",
    "whiteboard": r"白板|\bwhite[ -]board",
    "video": r"视频(?:会议)?|\bvideo[ -]?(?:conferenc(?:e|ing)|call)|\bvc\b",
    "tv": r"电视机?|\btelevision",
    "phone": r"电话(?:会议)?|\b(?:tele|speaker)phone",
    "pantry": "茶水间",
    "elevator": r"电梯[间厅]?|\blift",
    "reception": "前台",
    "floor": r"楼层?|层|\blevel\b|(?<=\d)f\b",
}
_FLOOR_ORDINALS = [
    ("first", "一"),
    ("second", "二"),
    ("third", "三"),
    ("fourth", "四"),
    ("fifth", "五"),
]
_SYNONYM_PATTERNS |= {
    str(floor): rf"\b{word}\b|{numeral}" for floor, (word, numeral) in enumerate(_FLOOR_ORDINALS, 1)
}


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def make_lookup_key(name: str) -> str:
    """Return the lookup key of `name`: equal for "B202" and "b-202", not for "1.12" and "11.2"."""
    delimited_name = re.sub(r"(?<=\d)[\W_]+(?=\d)", "\0", _normalize_text(name))
    return (
        re.sub(r"[^\w\0+#]|_", "", delimited_name).replace("\0", ".")
        or _normalize_text(name).strip()
    )


def list_room_keys(name: str) -> list[str]:
    """Return the candidate lookup keys of a room's `name`, with and without the word "room"."""
    base_key = make_lookup_key(
        re.sub(r"\b(?:the|(?:meeting |conference )?room)\b|会议室", "", _normalize_text(name))
    )
    return [
        make_lookup_key(name),
        base_key,
        f"room{base_key}",
        f"{base_key}room",
        f"{base_key}会议室",
        f"会议室{base_key}",
    ]


def is_generic_room_name(text: str) -> bool:
    generic_pattern = (
        r"(?:any|all|(?:(?:a|any|all|the) )?(?:meeting |conference )?rooms?|一?[个间]?会议室)?"
    )
    return bool(re.fullmatch(generic_pattern, _normalize_text(text).strip()))


def split_list(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,;|\n，；、]", text) if item.strip()]


@lru_cache(maxsize=4096)
def extract_feature_terms(text: str) -> frozenset[str]:
    """Return the words of a feature or location, with synonyms and plurals normalized."""
    text = _STOP_WORD_PATTERN.sub(" ", _normalize_text(text))
    # Without this, floor -1 would match floor 1.
    text = re.sub(r"(?<!\S)[-−–](?=\d)", "minus", text)
    for word, synonym_pattern in _SYNONYM_PATTERNS.items():
        text = re.sub(f"(?:{synonym_pattern})s?", f" {word} ", text)
    words = re.findall(r"\w+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text))
    return frozenset(word.removesuffix("s") if len(word) > 2 else word for word in words)


@lru_cache(maxsize=4096)
def _matches_requirement(item: str, requirement: str) -> bool:
    item_terms, required_terms = extract_feature_terms(item), extract_feature_terms(requirement)
    if item_terms & {"no", "without", "broken"}:
        return False
    return bool(required_terms) and all(
        word in item_terms or _is_misspelling(word, item_terms) for word in required_terms
    )


def _is_misspelling(word: str, words: Iterable[str]) -> bool:
    """Return whether `word` is a misspelling of one of `words`, such as "whitebaord".

    Words of up to 7 letters never match, because they give false positives.
    """
    return word.isalpha() and len(word) > 7 and bool(get_close_matches(word, [*words], 1, 0.88))


def has_matching_item(items: Iterable[str], requirement: str) -> bool:
    """Return whether one of `items` satisfies `requirement`, as "4K projector" does "projector"."""
    return any(_matches_requirement(item, requirement) for item in items)


def parse_features(phrases: Iterable[str]) -> list[str]:
    """Split `phrases` such as "a projector and a whiteboard" into individual feature names."""
    items = (
        item for phrase in phrases for item in split_list(re.sub(r"\band\b|&|和|及", ",", phrase))
    )
    return [" ".join(_STOP_WORD_PATTERN.sub(" ", item).split()) or item for item in items]

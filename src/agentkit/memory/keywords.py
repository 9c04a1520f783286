"""Keyword extraction and a mutable inverted index for short texts."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import chain

from agentkit.text.keyword_search import extract_terms

_STOP_WORDS = (
    "a about all am an and any anything are as at be been but by can could did do does everything "
    "for from had has have he her his how i if in is it its know me my of on or our please "
    "remember s she should so t tell that the their them there they this to us user was we were "
    "what when where which who whom why will with would you your"
)
_STOP_TERMS = frozenset(extract_terms(_STOP_WORDS))
_CHINESE_STOP_WORDS = re.compile(
    "什么|怎么|哪里|哪个|一下|记得|记住|知道|用户|[我你他她它们的了是在吗呢吧请和有个谁哪要]"
)
_CHINESE_CHARACTER = re.compile("[\u3400-\u9fff]")


def extract_keywords(text: str) -> frozenset[str]:
    """Return the stems of `text` without stop words. Chinese yields bigrams and unigrams."""
    text = _CHINESE_STOP_WORDS.sub(" ", text)
    return frozenset((*extract_terms(text), *_CHINESE_CHARACTER.findall(text))) - _STOP_TERMS


class KeywordIndex:
    def __init__(self) -> None:
        self.keywords_by_key: dict[int, frozenset[str]] = {}
        self._postings: dict[str, set[int]] = defaultdict(set)

    def add_document(self, key: int, words: frozenset[str]) -> None:
        self.keywords_by_key[key] = words
        for word in words:
            self._postings[word].add(key)

    def remove_document(self, key: int) -> None:
        for word in self.keywords_by_key.pop(key, ()):
            self._postings[word].discard(key)

    def count_shared_keywords(self, words: Collection[str]) -> Counter[int]:
        """Return the number of `words` in each document, by key."""
        return Counter(chain.from_iterable(self._postings.get(word, ()) for word in words))

    def score_documents(self, words: Collection[str]) -> dict[int, float]:
        """Return an IDF-weighted, length-normalized score, at most 1, per matching document."""
        idf_scale = math.log(2 * len(self.keywords_by_key) + 2)
        idf_sums: dict[int, float] = defaultdict(float)
        for word in words:
            if posting_keys := self._postings.get(word):
                idf = 1 - math.log(len(posting_keys)) / idf_scale
                for key in posting_keys:
                    idf_sums[key] += idf
        return {
            key: idf_sum / math.sqrt(len(words) * len(self.keywords_by_key[key]))
            for key, idf_sum in idf_sums.items()
        }

"""In-memory BM25 keyword search over a few thousand short English or Chinese texts."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

_WORD_PATTERN = re.compile(
    r"[\u3400-\u9fff]+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_a-zA-Z\u3400-\u9fff]+"
)
_SUFFIX_PATTERN = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|ys|e|s|y)$")


def extract_terms(text: str) -> list[str]:
    """Tokenize `text` into word stems. Chinese has no spaces, so it yields character bigrams."""
    terms = []
    for word in _WORD_PATTERN.findall(text):
        if "\u3400" <= word[0] <= "\u9fff":
            terms += [word[start : start + 2] for start in range(max(len(word) - 1, 1))]
        else:
            terms.append(_SUFFIX_PATTERN.sub("", word.lower()))
    return terms


class Bm25Index:
    """Inverted index with BM25 ranking."""

    def __init__(self, texts: Iterable[str]) -> None:
        term_counts_by_document = [Counter(extract_terms(text)) for text in texts]
        self._document_count = len(term_counts_by_document)
        average_length = sum(term_counts.total() for term_counts in term_counts_by_document) / (
            len(term_counts_by_document) or 1
        )
        self._term_weights: dict[str, dict[int, float]] = defaultdict(dict)
        for document_index, term_counts in enumerate(term_counts_by_document):
            relative_length = term_counts.total() / (average_length or 1)
            for term, term_frequency in term_counts.items():
                self._term_weights[term][document_index] = term_frequency / (
                    term_frequency + 0.3 + 0.9 * relative_length
                )

    def rank_documents(self, query: str, limit: int) -> list[int]:
        """Return up to `limit` indexes of the texts that match `query`, by descending score."""
        scores: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(extract_terms(query)):
            postings = self._term_weights.get(term, {})
            inverse_document_frequency = math.log(
                (self._document_count + 1) / (len(postings) + 0.5)
            )
            for document_index, weight in postings.items():
                scores[document_index] += inverse_document_frequency * weight
        return sorted(scores, key=lambda document_index: -scores[document_index])[:limit]

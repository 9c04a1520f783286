"""Hybrid fact search by keywords, embedding similarity and entity links."""

import heapq
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from agentkit.errors import AgentkitError
from agentkit.memory.entities import extract_entities
from agentkit.memory.facts import Fact, FactStore, parse_fact_id
from agentkit.memory.keywords import KeywordIndex, extract_keywords
from agentkit.store.database import Database
from agentkit.store.events import EphemeralEvent
from agentkit.toolkit.contexts import Context

if TYPE_CHECKING:
    from agentkit.memory.embeddings import Vectors

MAX_RESULTS = 5
MAX_LINKED_FACTS = 4
MAX_HOPS = 3
MIN_RELATED_SIMILARITY = 0.25
"""Minimum cosine similarity of two related texts."""
KEYWORD_WEIGHT = 0.4
MAX_CANDIDATES = 500
SEED_RESULT_COUNT = 2
"""Number of top results that are ranked by score alone and seed the link traversal."""
REDUNDANCY_WEIGHT = 0.4


def search_facts(ctx: Context, query: str, limit: int = MAX_RESULTS) -> list[Fact]:
    """Return up to `limit` facts ranked by relevance to `query`, followed by linked facts."""
    fact_index = _get_fact_index(ctx)
    with fact_index.lock:
        fact_index.sync_from_store(ctx)
        if not fact_index.facts:
            return []
        keyword_scores = fact_index.keyword_index.score_documents(extract_keywords(query))
        scores = fact_index.compute_similarities(ctx, query, keyword_scores)
        for row_id, score in keyword_scores.items():
            scores[row_id] = scores.get(row_id, 0) + KEYWORD_WEIGHT * score
        candidate_ids = heapq.nlargest(
            MAX_CANDIDATES, scores, key=lambda row_id: (scores[row_id], row_id)
        )
        top_ids = fact_index.diversify_results(
            {
                row_id: scores[row_id]
                for row_id in candidate_ids
                if scores[row_id] >= scores[candidate_ids[0]] / 2
            },
            limit,
        )
        facts = [
            fact_index.facts[row_id]
            for row_id in (*top_ids, *fact_index.find_linked_facts(top_ids))
        ]
        unsaved_vectors, fact_index.unsaved_vectors = fact_index.unsaved_vectors, {}
    # Written outside the lock: `remember` may be waiting for it inside a write transaction.
    if unsaved_vectors:
        FactStore(ctx).save_vectors(ctx.settings.embedding_model, unsaved_vectors)
    return facts


def list_facts(ctx: Context) -> list[Fact]:
    """Return all facts in scope, newest first."""
    fact_index = _get_fact_index(ctx)
    with fact_index.lock:
        fact_index.sync_from_store(ctx)
        return [fact_index.facts[row_id] for row_id in sorted(fact_index.facts, reverse=True)]


def find_identical_facts(ctx: Context, text: str, workspace: str) -> list[Fact]:
    """Return the facts in `workspace` whose text is `text`, apart from a final period."""
    return [
        fact
        for fact in list_facts(ctx)
        if fact.workspace == workspace and fact.text.rstrip(".。") == text.rstrip(".。")
    ]


def resolve_fact(ctx: Context, reference: str) -> Fact:
    """Return the fact that `reference` identifies by id, exact text or keywords.

    Raises:
        AgentkitError: If no fact or more than one fact matches.
    """
    if (row_id := parse_fact_id(reference)) is not None:
        matches = FactStore(ctx).get_facts([row_id])
    else:
        words, facts = extract_keywords(reference), list_facts(ctx)
        matches = [fact for fact in facts if fact.text.casefold() == reference.strip().casefold()]
        matches = matches or [
            fact for fact in facts if words and words <= extract_keywords(fact.text)
        ]
    if len(matches) == 1:
        return matches[0]
    problem = "Several memories match" if matches else "No memory matches"
    suggestions = matches or (search_facts(ctx, reference) if row_id is None else [])
    suggestion_list = "; ".join(f"{fact.id} ({fact.text})" for fact in suggestions[:MAX_RESULTS])
    hint = f"Give one's id: {suggestion_list}." if suggestions else "recall or /memory lists them."
    raise AgentkitError(f"{problem} {reference[:200]!r}. {hint}")


class _FactIndex:
    """In-process keyword, vector and entity index of the stored facts."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.facts: dict[int, Fact] = {}
        self.keyword_index = KeywordIndex()
        self.unsaved_vectors: dict[int, bytes] = {}
        self._row_ids_by_entity: dict[str, set[int]] = defaultdict(set)
        self._vectors: dict[int, bytes] = {}
        self._matrix: Vectors | None = None

    def sync_from_store(self, ctx: Context) -> None:
        store = FactStore(ctx)
        row_ids = store.list_row_ids()
        if row_ids == self.facts.keys():
            return
        self._matrix = None
        for row_id in self.facts.keys() - row_ids:
            self.keyword_index.remove_document(row_id)
            self._vectors.pop(row_id, None)
            for entity in extract_entities(self.facts.pop(row_id).text):
                self._row_ids_by_entity[entity].discard(row_id)
        for row in store.fetch_rows(row_ids - self.facts.keys()):
            self.facts[row.id] = Fact.from_row(row)
            self.keyword_index.add_document(row.id, extract_keywords(row.text))
            for entity in extract_entities(row.text):
                self._row_ids_by_entity[entity].add(row.id)
            if row.embedded_by == ctx.settings.embedding_model:
                self._vectors[row.id] = row.vector

    def compute_similarities(
        self, ctx: Context, query: str, required_ids: Iterable[int]
    ) -> dict[int, float]:
        """Return the cosine similarity to `query` of each related fact and of `required_ids`."""
        if (query_vectors := _embed_with_settings(ctx, [query])) is None:
            return {}
        import numpy as np

        if self._matrix is None:
            self._embed_new_facts(ctx)
            float16_values = np.frombuffer(
                b"".join(self._vectors[row_id] for row_id in self.facts), np.float16
            )
            self._matrix = float16_values.astype(np.float32).reshape(len(self.facts), -1)
        # einsum avoids `@`, whose BLAS thread startup dominates on a loaded machine.
        cosines = np.einsum("ij,j->i", self._matrix, query_vectors[0]).clip(0).tolist()
        required_id_set = set(required_ids)
        pairs = zip(self.facts, cosines, strict=True)
        return {
            row_id: cosine
            for row_id, cosine in pairs
            if cosine >= MIN_RELATED_SIMILARITY or row_id in required_id_set
        }

    def diversify_results(self, scores: dict[int, float], limit: int) -> list[int]:
        """Select `limit` ids from `scores` (sorted descending) by maximal marginal relevance."""
        row_ids = list(scores)
        if self._matrix is None or len(row_ids) <= limit:
            return row_ids[:limit]
        import numpy as np

        row_index_by_id = {row_id: row_index for row_index, row_id in enumerate(self.facts)}
        vectors = self._matrix[[row_index_by_id[row_id] for row_id in row_ids]]
        relevance_scores, selected_positions = (
            np.array([*scores.values()]),
            list(range(SEED_RESULT_COUNT)),
        )
        while len(selected_positions) < limit:
            redundancy = np.einsum("ij,kj->ik", vectors, vectors[selected_positions]).max(axis=1)
            relevance_scores[selected_positions] = -np.inf
            selected_positions.append(
                int((relevance_scores - REDUNDANCY_WEIGHT * redundancy).argmax())
            )
        return [row_ids[position] for position in selected_positions]

    def _embed_new_facts(self, ctx: Context) -> None:
        new_ids = [row_id for row_id in self.facts if row_id not in self._vectors]
        vectors = _embed_with_settings(ctx, [self.facts[row_id].text for row_id in new_ids])
        if vectors is not None:
            self.unsaved_vectors = dict(
                zip(new_ids, map(bytes, vectors.astype("float16")), strict=True)
            )
            self._vectors |= self.unsaved_vectors

    def find_linked_facts(self, result_ids: Sequence[int]) -> list[int]:
        """Return the row ids reachable from the top `result_ids` by entity links, nearest first."""
        visited_ids: list[int] = []
        frontier = list(result_ids[:SEED_RESULT_COUNT])
        for _ in range(MAX_HOPS):
            entity_names = (
                entity_name
                for row_id in frontier
                for entity_name in extract_entities(self.facts[row_id].text)
            )
            # Skip high-degree entities, such as "blue", whose links are not informative.
            groups = [
                self._row_ids_by_entity[entity_name] for entity_name in sorted(set(entity_names))
            ]
            neighbor_ids = {
                row_id for group in groups if len(group) <= 3 * MAX_LINKED_FACTS for row_id in group
            }
            frontier = sorted(
                neighbor_ids - {*result_ids[:SEED_RESULT_COUNT], *visited_ids}, reverse=True
            )
            visited_ids += frontier
        return [row_id for row_id in visited_ids if row_id not in result_ids][:MAX_LINKED_FACTS]


def _get_fact_index(ctx: Context) -> _FactIndex:
    return _get_cached_fact_index(
        weakref.ref(ctx.db), ctx.user, str(ctx.workspace), ctx.settings.embedding_model
    )


@lru_cache(maxsize=32)
def _get_cached_fact_index(
    db: weakref.ref[Database], user: str, workspace: str, model_name: str
) -> _FactIndex:
    """Return the cached index. `db` is weak so that the cache keeps no connection open."""
    return _FactIndex()


def _embed_with_settings(ctx: Context, texts: Sequence[str]) -> Vectors | None:
    from agentkit.memory.embeddings import embed_texts

    turn = ctx.turn
    notify = (
        (lambda text: turn.emit_ephemeral_event(EphemeralEvent("notice", text))) if turn else None
    )
    return embed_texts(texts, ctx.settings.embedding_model, notify)

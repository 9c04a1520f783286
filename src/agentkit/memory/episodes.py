"""Storage and retrieval of past requests and their tool calls, used as few-shot examples.

Matching uses keywords only. Nearly every user has episodes, so loading an embedding model would
slow nearly every startup.
"""

import math
import threading
import weakref
from dataclasses import dataclass, field
from functools import lru_cache

from sqlalchemy import bindparam, delete, insert, select

from agentkit.memory.episode_extraction import (
    Example,
    extract_example,
    get_user_text,
    is_correction,
)
from agentkit.memory.keywords import KeywordIndex, extract_keywords
from agentkit.store.database import Database
from agentkit.store.events import JournalEntry, UndoEvent
from agentkit.store.tables.memory import episodes
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.turn import Turn

MAX_EPISODES = 500
MAX_EXAMPLES = 2
MIN_SIMILARITY = 0.6
SUCCESS_WEIGHT, FIX_WEIGHT, CORRECTION_WEIGHT = range(3)
_NEGATION_KEYWORDS = extract_keywords("don't not never 不 别")

_IN_SCOPE = (episodes.c.owner == bindparam("user")) & (
    episodes.c.workspace == bindparam("directory")
)
_HAS_ID = episodes.c.id.in_(bindparam("ids", expanding=True))
_SELECT_NEW = select(
    episodes.c.id, episodes.c.words, episodes.c.weight, episodes.c.conversation
).where(_IN_SCOPE, episodes.c.id > bindparam("after"))
_SELECT_BY_ID = select(episodes).where(_IN_SCOPE, _HAS_ID)
_DELETE = delete(episodes).where(_IN_SCOPE, _HAS_ID)
_INSERT = insert(episodes)


@dataclass
class _EpisodeIndex:
    """In-process index of episodes. Rows can be deleted, so examples are always queried again."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    keyword_index: KeywordIndex = field(default_factory=KeywordIndex)
    weights: dict[int, int] = field(default_factory=dict)
    conversation_ids: dict[int, str] = field(default_factory=dict)
    max_id: int = 0

    def remove_episodes(self, episode_ids: set[int]) -> None:
        for episode_id in episode_ids & self.weights.keys():
            self.keyword_index.remove_document(episode_id)
            del self.weights[episode_id], self.conversation_ids[episode_id]


def find_similar_examples(
    ctx: Context, turn: Turn, request: str, *, uses_native_tools: bool
) -> list[Example]:
    """Return the valid examples most similar to `request`. Corrections outrank successes."""
    episode_index, request_keywords = _get_episode_index(ctx), extract_keywords(request)
    with episode_index.lock:
        with ctx.db.open_connection() as connection:
            for row in connection.execute(
                _SELECT_NEW, _build_scope_parameters(ctx) | {"after": episode_index.max_id}
            ).all():
                episode_index.keyword_index.add_document(row.id, frozenset(row.words.split()))
                episode_index.weights[row.id], episode_index.conversation_ids[row.id] = (
                    row.weight,
                    row.conversation,
                )
                episode_index.max_id = max(episode_index.max_id, row.id)
        scored_ids = []
        for episode_id, shared_count in episode_index.keyword_index.count_shared_keywords(
            request_keywords
        ).items():
            episode_keywords, weight = (
                episode_index.keyword_index.keywords_by_key[episode_id],
                episode_index.weights[episode_id],
            )
            similarity = shared_count / math.sqrt(len(request_keywords) * len(episode_keywords))
            # With native tool calls, this conversation's successes are already in the history.
            is_in_history = (
                uses_native_tools
                and not weight
                and episode_index.conversation_ids[episode_id] == turn.conversation_id
            )
            if (
                similarity >= MIN_SIMILARITY
                and not is_in_history
                and _NEGATION_KEYWORDS.isdisjoint(request_keywords ^ episode_keywords)
            ):
                scored_ids.append((similarity + weight / 10, episode_id))
        top_ids = [
            episode_id for _, episode_id in sorted(scored_ids, reverse=True)[: 3 * MAX_EXAMPLES]
        ]
        valid_examples = _load_valid_examples(ctx, episode_index, top_ids)
    return [valid_examples[episode_id] for episode_id in top_ids if episode_id in valid_examples][
        :MAX_EXAMPLES
    ]


def record_episode(ctx: Context, turn: Turn, previous_turns: list[list[JournalEntry]]) -> None:
    """Store the example extracted from `turn`, if any. `previous_turns` is ordered oldest first."""
    # "No, the api" may itself be followed by "No, I meant worker".
    corrected_turn: list[JournalEntry] = []
    for entries in reversed(previous_turns):
        if not is_correction(get_user_text(corrected_turn or turn.entries)):
            break
        corrected_turn = entries
    example = extract_example(turn.entries, corrected_turn)
    if not example or not (request_keywords := extract_keywords(example["request"])):
        return
    if "correction" in example:
        weight = CORRECTION_WEIGHT
    elif "failed" in example:
        weight = FIX_WEIGHT
    else:
        weight = SUCCESS_WEIGHT
    episode_index = _get_episode_index(ctx)
    with episode_index.lock:
        replaced_ids = {
            episode_id
            for episode_id, episode_keywords in episode_index.keyword_index.keywords_by_key.items()
            if episode_keywords == request_keywords
        }
        if _load_valid_examples(
            ctx,
            episode_index,
            [
                episode_id
                for episode_id in replaced_ids
                if episode_index.weights[episode_id] > weight
            ],
        ):
            return
        if len(episode_index.weights) - len(replaced_ids) >= MAX_EPISODES:
            replaced_ids.add(
                min(
                    episode_index.weights,
                    key=lambda episode_id: (episode_index.weights[episode_id], episode_id),
                )
            )
        row = {"owner": ctx.user, "workspace": str(ctx.workspace), "created": ctx.now}
        row |= {"conversation": turn.conversation_id, "turn": turn.entries[0].turn}
        row |= {"words": " ".join(sorted(request_keywords)), "weight": weight, "example": example}
        with ctx.db.begin_transaction(durable=False) as connection:
            if replaced_ids:
                connection.execute(
                    _DELETE, _build_scope_parameters(ctx) | {"ids": list(replaced_ids)}
                )
            connection.execute(_INSERT, row)
        episode_index.remove_episodes(replaced_ids)


def _load_valid_examples(
    ctx: Context, episode_index: _EpisodeIndex, episode_ids: list[int]
) -> dict[int, Example]:
    """Return the examples for the `episode_ids` that have been neither deleted nor undone."""
    if not episode_ids:
        return {}
    with ctx.db.open_connection() as connection:
        rows = connection.execute(
            _SELECT_BY_ID, _build_scope_parameters(ctx) | {"ids": episode_ids}
        ).all()
    valid_examples = {}
    for row in rows:
        undo_entries = ctx.journal.list_entries(
            row.conversation, UndoEvent, start_sequence=row.turn
        )
        if all(entry.turn != row.turn for entry in undo_entries):
            valid_examples[row.id] = row.example
    episode_index.remove_episodes(set(episode_ids) - valid_examples.keys())
    return valid_examples


def _build_scope_parameters(ctx: Context) -> dict[str, object]:
    return {"user": ctx.user, "directory": str(ctx.workspace)}


def _get_episode_index(ctx: Context) -> _EpisodeIndex:
    return _get_cached_episode_index(weakref.ref(ctx.db), ctx.user, str(ctx.workspace))


@lru_cache(maxsize=256)
def _get_cached_episode_index(
    db: weakref.ref[Database], user: str, workspace: str
) -> _EpisodeIndex:
    """Return the cached index. `db` is weak so that the cache keeps no connection open."""
    return _EpisodeIndex()

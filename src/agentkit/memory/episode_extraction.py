"""Extraction of a few-shot example (a request and its tool calls) from a finished turn."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agentkit.memory.keywords import extract_keywords
from agentkit.store.events import (
    ApprovalEvent,
    CallStatus,
    ChangePreviewEvent,
    JournalEntry,
    UserMessageEvent,
)
from agentkit.store.turn_state import collect_tool_results

Example = dict[str, Any]
"""Keys: `request`, `calls`, and optionally `failed` (earlier failed calls) and `correction`."""

MAX_REQUEST_CHARACTERS = 300
MAX_ARGUMENT_CHARACTERS = 400
MAX_CALLS = 4
# Deleted facts must not reappear in examples, and the other tools depend on per-turn state.
_EXCLUDED_TOOLS = ("remember", "recall", "forget", "checklist", "read_result", "search_tools")
# Compiled lazily, because a conversation's first turn does not use it.
_EXPLICIT_CORRECTION = (
    r"(?i)\W*(?:(?:no\W+)?(?:not that|(?:that['’]?s |that is |that was )?(?:the )?wrong)\b"
    r"|(?:\w+[, ]+){0,6}(?:i meant?|i said)\b"
    r"|不对|错了|.{0,12}(?:我是说|我说的是|我的意思是|我指的是))"
)
# Ambiguous: it also matches a message that declines an offer and starts a new request.
_LEADING_NEGATION = r"(?i)\W*(?:(?:no|nope)[,.!:;-]|不是|不[，,])"
_SINGLE_TOKEN = re.compile(r"[\w./*@:+-]{1,80}", re.ASCII)


def is_correction(text: str) -> bool:
    """Return whether the user message `text` may be a correction of the previous turn."""
    return any(
        re.match(pattern, text[:200]) for pattern in (_EXPLICIT_CORRECTION, _LEADING_NEGATION)
    )


def get_user_text(turn: Sequence[JournalEntry]) -> str:
    first_event = turn[0].event
    return (
        first_event.text
        if isinstance(first_event, UserMessageEvent) and not first_event.direct
        else ""
    )


def extract_example(
    turn: Sequence[JournalEntry], corrected_turn: Sequence[JournalEntry] = ()
) -> Example | None:
    """Return an example built from `turn`, or None if the turn is unsuitable.

    If `corrected_turn` is given, the example pairs that turn's request with the calls of `turn`.
    """
    user_text, request = get_user_text(turn), get_user_text(corrected_turn or turn)
    attempts = _list_attempts(turn)
    successful_attempts = [attempt for attempt in attempts if attempt.status == "ok"]
    if not (0 < len(successful_attempts) <= MAX_CALLS and attempts[-1].status == "ok"):
        return None
    if not request or max(len(request), len(user_text)) > MAX_REQUEST_CHARACTERS:
        return None
    rejected_attempts = [
        attempt for attempt in attempts if attempt.status == "denied" or attempt.user_edits
    ]
    rejected_attempts += [
        attempt for attempt in _list_attempts(corrected_turn) if attempt.status != "error"
    ]
    if any(
        _is_request_revised(old_attempt, new_attempt, request)
        for old_attempt in rejected_attempts
        for new_attempt in successful_attempts
    ):
        return None
    has_related_call = any(
        _are_attempts_related(old_attempt, new_attempt)
        for old_attempt in _list_attempts(corrected_turn)
        for new_attempt in successful_attempts
    )
    if corrected_turn and not (has_related_call or re.match(_EXPLICIT_CORRECTION, user_text)):
        return None
    denials = [
        entry.event
        for entry in turn
        if isinstance(entry.event, ApprovalEvent) and not entry.event.approved
    ]
    corrections = [user_text] if corrected_turn else []
    corrections += [denial.reason for denial in denials if denial.reason]
    if denials and not corrections:
        return None
    corrections += [
        json.dumps(attempt.user_edits, ensure_ascii=False)
        for attempt in successful_attempts
        if attempt.user_edits
    ]
    failed_attempts = [attempt for attempt in attempts if attempt.status == "error"]
    user_keywords = extract_keywords(" ".join([request, *corrections]))
    if not all(
        _are_arguments_safe(
            attempt.args, user_keywords, allow_single_tokens=bool(failed_attempts or corrections)
        )
        for attempt in successful_attempts
    ):
        return None
    failed_attempts = [
        attempt
        for attempt in failed_attempts
        if _are_arguments_safe(attempt.args, user_keywords, allow_single_tokens=True)
    ]
    example = {
        "request": request,
        "calls": [{"tool": attempt.tool, "args": attempt.args} for attempt in successful_attempts],
        "failed": [{"tool": attempt.tool, "args": attempt.args} for attempt in failed_attempts[:2]],
        "correction": " ".join(corrections)[:MAX_REQUEST_CHARACTERS],
    }
    return {key: value for key, value in example.items() if value}


@dataclass(frozen=True)
class _CallAttempt:
    tool: str
    status: CallStatus
    model_args: Mapping[str, Any]
    """The model's arguments, before values such as "tomorrow" were resolved."""
    user_edits: Mapping[str, Any]
    """The arguments that the user edited at the approval prompt."""

    @property
    def args(self) -> dict[str, Any]:
        return {**self.model_args, **self.user_edits}


def _list_attempts(turn: Sequence[JournalEntry]) -> list[_CallAttempt]:
    top_level_entries = [entry for entry in turn if entry.parent is None]
    attempts = []
    for call_result in collect_tool_results(top_level_entries).values():
        if call_result.tool in _EXCLUDED_TOOLS or call_result.repeat:
            continue
        model_args, user_edits = call_result.args, {}
        if previews := [
            entry.event
            for entry in top_level_entries
            if isinstance(entry.event, ChangePreviewEvent) and entry.event.id == call_result.id
        ]:
            model_args = previews[0].asked
            user_edits = {
                key: value
                for key, value in previews[-1].args.items()
                if previews[0].args.get(key) != value
            }
        attempts.append(_CallAttempt(call_result.tool, call_result.status, model_args, user_edits))
    return attempts


def _is_request_revised(old_attempt: _CallAttempt, new_attempt: _CallAttempt, request: str) -> bool:
    """Return whether the user replaced a value from `request`, as in "Restart web", "No, api".

    The model interpreted such a request correctly, so no correction must be recorded for it.
    """
    user_keywords = extract_keywords(request)
    replaced_values = (
        value for key, value in old_attempt.model_args.items() if new_attempt.args.get(key) != value
    )
    return old_attempt.tool == new_attempt.tool and any(
        set() < extract_keywords(str(replaced_value)) <= user_keywords
        for replaced_value in replaced_values
    )


def _are_attempts_related(old_attempt: _CallAttempt, new_attempt: _CallAttempt) -> bool:
    return old_attempt.tool == new_attempt.tool or any(
        value in old_attempt.model_args.values() for value in new_attempt.args.values()
    )


def _are_arguments_safe(
    args: Any, user_keywords: frozenset[str], *, allow_single_tokens: bool
) -> bool:
    """Return whether `args` uses only `user_keywords`, and so has no file content or generated id.

    A fix or correction often contains a name or path that the user never typed, so
    `allow_single_tokens` also accepts single-token values.
    """

    def is_safe_value(key: str, value: Any) -> bool:
        if isinstance(value, Mapping):
            return all(is_safe_value(*pair) for pair in value.items())
        if isinstance(value, list):
            return all(is_safe_value(key, element) for element in value)
        if not isinstance(value, str) or extract_keywords(value) <= user_keywords:
            return True
        return (
            allow_single_tokens and not key.endswith("id") and bool(_SINGLE_TOKEN.fullmatch(value))
        )

    return len(json.dumps(args, ensure_ascii=False)) <= MAX_ARGUMENT_CHARACTERS and is_safe_value(
        "", args
    )

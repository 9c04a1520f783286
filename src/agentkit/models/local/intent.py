"""Intent classification of a user message, in a request with a separate cached prefix."""

from dataclasses import dataclass
from typing import Literal

from agentkit.text.sanitize import format_single_line

INFO, CHANGE, REMARK = "info", "change", "remark"
ACTED = "acted"
INTENT_GRAMMAR = f"""root ::= (changes | "{INFO}" ("+{INFO}")? | "{REMARK}") (" " language)?
changes ::= "{CHANGE}" ("+{CHANGE}"){{0,2}} ("+{INFO}")?
language ::= [A-Z] [a-z]{{2,12}}
"""
CLAIM_GRAMMAR = f'root ::= "{ACTED}" | "other"'
MAX_MESSAGE_CHARACTERS = 600
MIN_ALLOWED_PROBABILITY = 0.35
MIN_CERTAIN_PROBABILITY = 0.97
MIN_REQUIRED_PROBABILITY = 0.75


@dataclass(frozen=True)
class Intent:
    """Classification result for a user message."""

    label: str = INFO
    """The classifier's reply, such as "change+info German"."""
    change_probability: float = 0
    """The probability that the label starts with "change"."""

    @property
    def parts(self) -> list[str]:
        return self.label.partition(" ")[0].split("+")

    @property
    def language(self) -> str:
        """Return the language of the message, or "" for English."""
        language = self.label.partition(" ")[2]
        return "" if language == "English" else language

    @property
    def is_only_change(self) -> bool:
        """Return whether the message requests only changes, with high confidence."""
        return self.change_probability >= MIN_CERTAIN_PROBABILITY and INFO not in self.parts

    @property
    def change_policy(self) -> Literal["forbidden", "allowed", "required"]:
        """Return the policy for changes. At low confidence, the model's plan determines it."""
        if self.change_probability < MIN_ALLOWED_PROBABILITY:
            return "forbidden"
        return "allowed" if self.change_probability < MIN_REQUIRED_PROBABILITY else "required"


def format_intent_query(message: str, previous_message: str = "", previous_answer: str = "") -> str:
    """Return the classifier input for `message`, preceded by the previous exchange."""
    message = format_single_line(message, MAX_MESSAGE_CHARACTERS)
    if not previous_message:
        return message
    request, answer = (
        format_single_line(previous_message, 100),
        format_single_line(previous_answer, 100),
    )
    return f'(After "{request}" and the reply "{answer}")\n{message}'


def format_claim_query(sentence: str) -> str:
    """Return the classifier's input that asks whether `sentence` reports or promises a change."""
    return f"Assistant: {format_single_line(sentence, 200)}"

"""Arithmetic."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from agentkit import tool
from agentkit.toolkit.guidance import ConversationEvidence, ReplyRejection, ToolGuidance


class Evaluation(BaseModel, defer_build=True):
    """Tool result that serializes as `{"value": ...}`. `expression` is only for display."""

    value: int | float
    expression: str = Field(exclude=True)


def review_expression(args: Mapping[str, Any], _: ConversationEvidence) -> ReplyRejection | None:
    """Reject an expression that is only a number, which would present a guess as a tool result."""
    if re.fullmatch(r"[\d.,\s]*", args["expression"]):
        return ReplyRejection("That number is a guess. Look it up.", ["evaluate_expression"])
    return None


@tool(
    default_token=True,
    guidance=ToolGuidance(review_call=review_expression),
    effect="read",
    show=lambda result: f"{result.expression} = {result.value}",
    examples={
        "What is 17 times 23?": {"expression": "17 * 23"},
        "Split 84.60 plus a 12 tip among 4 people": {"expression": "(84.60 + 12) / 4"},
    },
)
def evaluate_expression(expression: str) -> Evaluation:
    """Calculate an arithmetic expression. Such as (2 + 3.5) * 4^2."""
    from agentkit.domains.arithmetic.evaluator import compute_value

    return Evaluation(value=compute_value(expression), expression=expression.strip(" =?＝？"))

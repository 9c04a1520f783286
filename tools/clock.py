"""Dates, times and holidays."""

from agentkit import context, tool
from agentkit.domains.rooms.results import TimeInfo


@tool(
    default_token=True,
    effect="read",
    show=lambda info: info["summary"],
    examples={
        "What time is it?": {},
        "What is the date next Tuesday?": {"when": "next Tuesday"},
        "Is 1 May a holiday?": {"when": "1 May"},
    },
)
def get_time_info(when: str | None = None) -> TimeInfo:
    """The date, time, weekday and holiday: now, or for a phrase.

    Args:
        when: A day or time, in the user's own words.
    """
    from agentkit.domains.rooms import office, operations

    ctx = context()
    return operations.get_time_info(office.Office(ctx.db, ctx.settings, ctx.user, ctx.now), when)

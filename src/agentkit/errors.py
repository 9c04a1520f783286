"""User-facing exception types. Each message states the cause and the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class AgentkitError(Exception):
    """Base error, printed without a traceback. If a tool raises it, the model gets the message."""


class TransientError(AgentkitError):
    """Temporary failure. A read tool that raises it is retried."""


class OutcomeUnknownError(AgentkitError):
    """Failure after a change request was sent, with no response confirming whether it applied."""


class ApprovalPendingError(AgentkitError):
    """Suspension of a call whose nested change needs approval. A resume reruns the call."""


class TurnLimitError(AgentkitError):
    """Exhaustion of a turn's iteration, time, token or cost limit."""


def build_unknown_name_error(kind: str, name: str, valid_names: Iterable[str]) -> AgentkitError:
    """Build the error for an unknown `name` of type `kind`, suggesting the closest valid names."""
    sorted_names = sorted(set(valid_names))
    hint = format_name_suggestion(name, sorted_names)
    if sorted_names and not hint:
        hint = f" Known: {', '.join(sorted_names[:30])}{', …' if len(sorted_names) > 30 else '.'}"
    return AgentkitError(f"There is no {kind} named {name!r}.{hint}")


def format_name_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Return " Did you mean …?" with the `valid_names` closest to `name`, or an empty string."""
    close_names = find_close_names(name, valid_names)
    return f" Did you mean {' or '.join(close_names)}?" if close_names else ""


def find_close_names(
    name: str, valid_names: Iterable[str], min_similarity: float = 0.6
) -> list[str]:
    """Return up to five `valid_names` similar to `name`, closest first, ignoring letter case."""
    from difflib import get_close_matches

    names_by_casefold = {candidate.casefold(): candidate for candidate in valid_names}
    matches = get_close_matches(name.casefold()[:200], names_by_casefold, 5, min_similarity)
    return [names_by_casefold[match] for match in matches]


@contextmanager
def require_extra(extra_name: str) -> Iterator[None]:
    """Translate `ModuleNotFoundError` into an error that says how to install `extra_name`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise AgentkitError(
            f"This needs the {extra_name} extra (module {error.name} is not installed). "
            f"In agentkit's source directory, run: pip install '.[{extra_name}]'"
        ) from error

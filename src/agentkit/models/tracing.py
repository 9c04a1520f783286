"""Suppression of LangSmith tracing unless the `langsmith` setting enables it."""

from contextlib import AbstractContextManager, nullcontext

from langsmith import tracing_context

from agentkit.settings import Settings


def configure_tracing(settings: Settings) -> AbstractContextManager[None]:
    # LANGSMITH_TRACING is often set for another project, and would upload every file read.

    return nullcontext() if settings.langsmith else tracing_context(enabled=False)

"""Shared test servers and helpers."""

import os
import socket
from pathlib import Path

import pytest


def skip_missing_dependency(dependency):
    """Skip the test because `dependency` is missing. In CI, which installs all of them, fail it."""
    message = f"{dependency} is not installed"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def get_corpus_directory(name):
    """Return the directory `name` under AGENTKIT_CORPORA, or skip the test if that is unset."""
    if not os.environ.get("AGENTKIT_CORPORA"):
        pytest.skip("AGENTKIT_CORPORA is not set")
    return Path(os.environ["AGENTKIT_CORPORA"]) / name


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]

"""Tests for file descriptor leaks in a process that runs many commands or executors."""

import gc
import os
import weakref

from agentkit import AgentExecutor, Context

from support.cli import run_cli
from support.model_server import make_tool_call


def count_database_descriptors(home_directory):
    inode = (home_directory / "agentkit.db").stat().st_ino
    with os.scandir("/dev/fd") as entries:
        return sum(entry.stat().st_ino == inode for entry in entries if entry.is_file())


def test_an_unreferenced_database_closes_without_garbage_collection(tmp_path):
    Context.open().db.close()
    gc.disable()
    try:
        ctx = Context.open()
        assert count_database_descriptors(tmp_path / "home") == 1
        del ctx
        assert count_database_descriptors(tmp_path / "home") == 0
    finally:
        gc.enable()


def test_memory_caches_do_not_retain_the_databases_of_discarded_executors(endpoint):
    references = []
    for _ in range(5):
        endpoint.queue_responses(make_tool_call("recall", query="cycling"), "Nothing.")
        executor = AgentExecutor()
        executor.invoke({"input": "How do I commute?"})
        references.append(weakref.ref(executor.context.db))
    del executor
    gc.collect()
    # The background event loop may still reference the last turn.
    assert [reference() for reference in references[:-1]] == [None] * 4


def test_a_command_does_not_freeze_the_objects_of_its_host_process(endpoint):
    freeze_count, thresholds = gc.get_freeze_count(), gc.get_threshold()
    endpoint.queue_responses("Hello.")
    assert run_cli("ask", "Hi").exit_code == 0
    assert gc.get_freeze_count() <= freeze_count
    assert gc.get_threshold() == thresholds

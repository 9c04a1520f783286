"""Tests of monthly limits in a long-running process that shares its database with others."""

from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from agentkit import AgentExecutor, Context
from agentkit.settings import Settings
from agentkit.store.tables.journal import events

from support.cli import run_cli


def send_request(executor):
    """Send one request of 110 tokens in a new conversation."""
    return executor.invoke("Hello")


@pytest.fixture
def executors(database_backend, endpoint, monkeypatch):
    endpoint.default_response = "Hello."
    unlimited_executor = AgentExecutor([])
    monkeypatch.setenv("AGENTKIT_MONTH_TOKEN_LIMIT", "300")
    limited_executor = AgentExecutor([])
    yield limited_executor, unlimited_executor
    for executor in (limited_executor, unlimited_executor):
        executor.context.db.close()


def test_monthly_usage_includes_other_executors_and_deleted_conversations(executors):
    limited_executor, unlimited_executor = executors
    assert [send_request(limited_executor)["status"] for _ in range(2)] == ["done", "done"]
    conversation_name = send_request(unlimited_executor)["conversation"]
    assert "has used 330 tokens" in send_request(limited_executor)["output"]
    unlimited_executor.context.journal.delete_conversation(
        unlimited_executor.context.journal.get_conversation(conversation_name)
    )
    assert "has used 330 tokens" in send_request(limited_executor)["output"]
    assert run_cli("ask", "Hello").exit_code == 4
    assert run_cli("usage", "--json").json["input_tokens"] == 300


def test_monthly_usage_includes_out_of_order_timestamps(executors):
    limited_executor, unlimited_executor = executors
    first_result, _ = send_request(limited_executor), send_request(limited_executor)
    journal = unlimited_executor.context.journal
    earlier_timestamp = journal.get_conversation(first_result["conversation"]).created - timedelta(
        microseconds=1
    )
    conversation_filter = (
        events.c.conversation
        == journal.get_conversation(send_request(unlimited_executor)["conversation"]).id
    )
    with journal.db.begin_transaction() as connection:
        connection.execute(update(events).where(conversation_filter).values(at=earlier_timestamp))
    assert "has used 330 tokens" in send_request(limited_executor)["output"]


def test_price_change_recomputes_monthly_cost(endpoint):
    endpoint.default_response = "Hello."
    ctx = Context.open()

    def build_executor(input_price):
        config_text = (
            f"month_cost_limit = 1\n[prices.test-model]\ninput = {input_price}\noutput = 0"
        )
        (ctx.settings.home.config / "agentkit.toml").write_text(config_text)
        return AgentExecutor([], context=replace(ctx, settings=Settings.load()))

    assert [send_request(build_executor(1))["status"] for _ in range(2)] == ["done", "done"]
    assert "has used $2 of its $1" in send_request(build_executor(10_000))["output"]

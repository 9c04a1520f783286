import importlib
import pkgutil
import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from agentkit import AgentkitError, Context
from agentkit.plugins import merge_plugin_field, resolve_reference
from agentkit.store import tables
from agentkit.store.database import CORE_TABLE_NAMES
from agentkit.store.events import UserMessageEvent, encode_event
from agentkit.store.journal import ConversationLockError, Journal


def append_message(journal, conversation, text, epoch=None):
    message = UserMessageEvent(text, "/")
    return journal.append_event(
        conversation.id, message, encode_event(message), turn=None, epoch=epoch
    )


def test_migrated_schema_matches_table_metadata(harness, database_backend):
    for module in pkgutil.iter_modules(tables.__path__):
        importlib.import_module(f"{tables.__name__}.{module.name}")
    assert tables.metadata.tables.keys() - merge_plugin_field("tables").keys() == CORE_TABLE_NAMES
    for table_name, reference in merge_plugin_field("tables").items():
        assert resolve_reference(reference).name == table_name
    with harness.ctx.db.open_connection() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_conversation_lock_is_exclusive(harness, workspace, database_backend):
    journal = harness.ctx.journal
    conversation = journal.open_conversation("plans", workspace)
    with (
        journal.lock_conversation(conversation.id),
        pytest.raises(ConversationLockError),
        journal.lock_conversation(conversation.id),
    ):
        pass


def test_append_with_stale_epoch_is_rejected(harness, workspace, database_backend):
    journal = harness.ctx.journal
    conversation = journal.open_conversation("plans", workspace)
    with journal.lock_conversation(conversation.id) as stale_epoch:
        append_message(journal, conversation, "first", stale_epoch)
    with journal.lock_conversation(conversation.id) as current_epoch:
        with pytest.raises(ConversationLockError):
            append_message(journal, conversation, "stale", stale_epoch)
        append_message(journal, conversation, "second \0 世界", current_epoch)
    entries = journal.list_entries(conversation.id)
    assert [(entry.sequence, entry.event.text) for entry in entries] == [
        (1, "first"),
        (2, "second \0 世界"),
    ]


def test_conversations_are_isolated_by_owner(harness, workspace, database_backend):
    conversation = harness.ctx.journal.open_conversation("plans", workspace)
    append_message(harness.ctx.journal, conversation, "hello")
    other_user_journal = Journal(harness.ctx.db, "someone else")
    assert other_user_journal.list_conversations(10) == []
    assert other_user_journal.open_conversation("plans", workspace).id != conversation.id


def test_unknown_schema_revision_is_rejected(harness):
    with sqlite3.connect(harness.ctx.db.name) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    connection.close()
    with pytest.raises(AgentkitError, match="newer agentkit"):
        Context.open()


@pytest.mark.parametrize(
    "url", ["nonsense", "mysql://db/x", "sqlite://", "sqlite:////no/such/a.db"]
)
def test_invalid_database_url_error_names_the_setting(monkeypatch, url):
    monkeypatch.setenv("AGENTKIT_DATABASE_URL", url)
    with pytest.raises(AgentkitError, match="AGENTKIT_DATABASE_URL"):
        Context.open()

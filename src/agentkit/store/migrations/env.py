"""Alembic environment. `Database` supplies the connection, with a transaction already open."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()

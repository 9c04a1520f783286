"""Schema migration that creates the simulated service and scaling decision tables."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    services = op.create_table(
        "simulated_services",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("replicas", sa.Integer, nullable=False),
        sa.Column("earlier", sa.JSON, nullable=False),
        sa.Column("restarted", sa.DateTime),
        sa.Column("on_backup", sa.Boolean, nullable=False),
        sa.Column("lease_holder", sa.Text),
        sa.Column("lease_ends", sa.DateTime),
    )
    op.bulk_insert(
        services,
        [
            {"name": name, "owner": "", "replicas": replicas, "earlier": [], "on_backup": False}
            for name, replicas in (("web", 3), ("api", 4), ("worker", 2))
        ],
    )
    op.create_table(
        "scaling_decisions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("place", sa.Text, nullable=False),
        sa.Column("service", sa.Text, nullable=False),
        sa.Column("policy", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("replicas", sa.Integer),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("observation", sa.JSON, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("worked", sa.Boolean),
        sa.Column("effect", sa.Text, nullable=False),
        sa.Column("alert", sa.Boolean, nullable=False),
    )
    op.create_index("decisions_by_service", "scaling_decisions", ["place", "service", "id"])

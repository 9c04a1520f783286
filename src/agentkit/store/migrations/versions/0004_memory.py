"""Schema migration that creates the fact and episode tables."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "memories",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("workspace", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("vector", sa.LargeBinary),
        sa.Column("embedded_by", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("memories_by_owner", "memories", ["owner", "workspace", "id"])
    op.create_table(
        "episodes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("workspace", sa.Text, nullable=False),
        sa.Column(
            "conversation",
            sa.Text,
            sa.ForeignKey("conversations.id", ondelete="CASCADE"),
            nullable=False,
        ),
        sa.Column("turn", sa.Integer, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("words", sa.Text, nullable=False),
        sa.Column("weight", sa.Integer, nullable=False),
        sa.Column("example", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("episodes_by_owner", "episodes", ["owner", "workspace", "id"])
    op.create_index("episodes_by_turn", "episodes", ["conversation", "turn"])

"""Schema migration that creates the calendar and booking tables, with three sample rooms."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# Active slots never overlap, so only the first that ends after the new start can conflict.
SQLITE_GUARD = """
CREATE TRIGGER slots_never_overlap_on_{name} BEFORE {event} ON slots
WHEN NEW.removed IS NULL AND NEW.ends > (
    SELECT starts FROM slots
    WHERE calendar = NEW.calendar AND removed IS NULL AND ends > NEW.starts {others}
    ORDER BY ends LIMIT 1
)
BEGIN SELECT RAISE(ABORT, 'slots_never_overlap'); END
"""
# Overlap of single-ID ranges replaces equality, which would need the btree_gist extension.
POSTGRESQL_GUARD = """
ALTER TABLE slots ADD CONSTRAINT slots_never_overlap EXCLUDE USING gist (
    int4range(calendar, calendar, '[]') WITH &&, int8range(starts, ends) WITH &&
) WHERE (removed IS NULL)
"""


def upgrade() -> None:
    calendars = op.create_table(
        "calendars",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("capacity", sa.Integer, nullable=False),
        sa.Column("features", sa.Text, nullable=False),
        sa.Column("near", sa.Text, nullable=False),
        sa.Column("floor", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("sample", sa.Boolean, nullable=False),
        sa.Column("retired", sa.Boolean, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.UniqueConstraint("kind", "key", name="calendar_names"),
    )
    op.create_table(
        "bookings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("people", sa.Integer),
        sa.Column("series", sa.Boolean, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
    )
    _create_slots()
    _create_imports()
    common_values = {"kind": "room", "timezone": "", "sample": True, "retired": False, "owner": ""}
    columns = ("key", "name", "capacity", "features", "near", "floor")
    sample_rooms = [
        ("a101", "A101", 10, "whiteboard", "", "1"),
        ("b202", "B202", 20, "projector", "pantry", "2"),
        ("c303", "C303", 5, "video", "", "3"),
    ]
    op.bulk_insert(
        calendars, [common_values | dict(zip(columns, row, strict=True)) for row in sample_rooms]
    )


def _create_slots() -> None:
    op.create_table(
        "slots",
        sa.Column("booking", sa.Integer, sa.ForeignKey("bookings.id"), primary_key=True),
        sa.Column("occurrence", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("calendar", sa.Integer, sa.ForeignKey("calendars.id"), primary_key=True),
        sa.Column("added", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("removed", sa.Integer),
        sa.Column("starts", sa.BigInteger, nullable=False),
        sa.Column("ends", sa.BigInteger, nullable=False),
        sa.Column("uid", sa.Text),
        sa.CheckConstraint("starts < ends", name="slots_run_forwards"),
    )
    active_slot_filter = sa.text("removed IS NULL")
    for name, columns in {
        "slots_by_calendar": ["calendar", "ends", "starts", "removed"],
        "slots_by_time": ["starts", "ends"],
    }.items():
        op.create_index(
            name,
            "slots",
            columns,
            sqlite_where=active_slot_filter,
            postgresql_where=active_slot_filter,
        )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(SQLITE_GUARD.format(name="insert", event="INSERT", others=""))
        other_rows_filter = "AND rowid != OLD.rowid"
        op.execute(SQLITE_GUARD.format(name="update", event="UPDATE", others=other_rows_filter))
    else:
        op.execute(POSTGRESQL_GUARD)


def _create_imports() -> None:
    op.create_table(
        "imports",
        sa.Column("calendar", sa.Integer, sa.ForeignKey("calendars.id"), primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("imported", sa.DateTime, nullable=False),
        sa.Column("ics", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("starts", sa.BigInteger, nullable=False),
        sa.Column("ends", sa.BigInteger, nullable=False),
        sa.Column("longest", sa.BigInteger, nullable=False),
        sa.Column("unreadable", sa.JSON, nullable=False),
    )
    import_foreign_key = sa.ForeignKey("imports.calendar", ondelete="CASCADE")
    op.create_table(
        "busy_times",
        sa.Column("calendar", sa.Integer, import_foreign_key, nullable=False),
        sa.Column("starts", sa.BigInteger, nullable=False),
        sa.Column("ends", sa.BigInteger, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
    )
    op.create_index("busy_times_by_calendar", "busy_times", ["calendar", "ends", "starts"])

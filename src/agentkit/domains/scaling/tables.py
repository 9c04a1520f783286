"""Tables for simulated services and autopilot decisions."""

from sqlalchemy import JSON, Boolean, Column, Index, Integer, Table, Text

from agentkit.store.tables import UtcDateTime, metadata

simulated_services = Table(
    "simulated_services",
    metadata,
    Column("name", Text, primary_key=True),
    # Services are shared by all users; `owner` is the user who last modified the row.
    Column("owner", Text, nullable=False),
    Column("replicas", Integer, nullable=False),
    # [Unix time, previous replica count] per recent scaling, to count the replicas still starting.
    Column("earlier", JSON, nullable=False),
    Column("restarted", UtcDateTime),
    Column("on_backup", Boolean, nullable=False),
    Column("lease_holder", Text),
    Column("lease_ends", UtcDateTime),
)

decisions = Table(
    "scaling_decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("at", UtcDateTime, nullable=False),
    Column("place", Text, nullable=False),
    Column("service", Text, nullable=False),
    Column("policy", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("replicas", Integer),
    Column("reason", Text, nullable=False),
    Column("observation", JSON, nullable=False),
    Column("status", Text, nullable=False),
    Column("worked", Boolean),
    Column("effect", Text, nullable=False),
    Column("alert", Boolean, nullable=False),
    Index("decisions_by_service", "place", "service", "id"),
)

"""Parking spaces: their settings, their table, and their state in conversation scripts."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Boolean, Column, MetaData, Table, Text, select

from agentkit import AgentkitError, Context


class ParkingConfig(BaseModel):
    """The [parking] table of agentkit.toml."""

    spaces: list[str] = ["P1", "P2", "P3"]


reservations = Table(
    "parking_reservations",
    MetaData(),
    Column("space", Text, primary_key=True),
    Column("plate", Text, nullable=False),
    # True if the `parking` command added the row, and false if a tool did.
    Column("is_assigned", Boolean, nullable=False),
)


def get_plates_by_space(ctx: Context) -> dict[str, str | None]:
    """Return the number plate for each configured space, or None where the space is free."""
    with ctx.db.open_connection() as connection:
        plates = {row.space: row.plate for row in connection.execute(select(reservations))}
    config = ctx.settings.get_section("parking", ParkingConfig)
    return {space: plates.get(space) for space in config.spaces}


def list_free_spaces(ctx: Context) -> list[str]:
    return [space for space, plate in get_plates_by_space(ctx).items() if plate is None]


def select_free_space(ctx: Context, requested_space: str | None) -> str:
    """Return `requested_space` as configured, or the first free space if it is None.

    Raises:
        AgentkitError: If that space is not free.
    """
    free_spaces = list_free_spaces(ctx)
    for space in free_spaces:
        if requested_space is None or space.casefold() == requested_space.casefold():
            return space
    if not free_spaces:
        raise AgentkitError("No space is free.")
    raise AgentkitError(f"{requested_space} is not a free space. Free: {', '.join(free_spaces)}.")


def add_reservation(ctx: Context, space: str, plate: str, *, is_assigned: bool = False) -> None:
    with ctx.db.begin_transaction() as connection:
        row = {"space": select_free_space(ctx, space), "plate": plate, "is_assigned": is_assigned}
        connection.execute(reservations.insert(), row)


def remove_reservation(ctx: Context, space: str, plate: str) -> None:
    with ctx.db.begin_transaction() as connection:
        statement = reservations.delete().filter_by(space=space, plate=plate)
        if not connection.execute(statement).rowcount:
            raise AgentkitError(f"{space} is no longer reserved for {plate}.")


def snapshot_assignments(ctx: Context) -> Iterator[dict[str, Any]]:
    """Yield a setup step for each assignment. `record` finds the tools' changes in the journal."""
    with ctx.db.open_connection() as connection:
        rows = connection.execute(select(reservations).filter_by(is_assigned=True)).all()
    for row in rows:
        yield {"assign_space": {"space": row.space, "plate": row.plate}}


def restore_assignment(ctx: Context, arguments: Mapping[str, Any]) -> None:
    if arguments.keys() != {"space", "plate"}:
        raise AgentkitError("`assign_space` takes `space` and `plate`.")
    add_reservation(ctx, str(arguments["space"]), str(arguments["plate"]), is_assigned=True)

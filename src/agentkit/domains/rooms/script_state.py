"""Imported rooms and calendars as setup steps of a conversation script."""

import csv
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import select

from agentkit.domains.rooms.office import Office
from agentkit.domains.rooms.tables import calendars, imports
from agentkit.errors import AgentkitError
from agentkit.toolkit.contexts import Context
from agentkit.workspace.path_policy import Workspace

MAX_CALENDAR_LENGTH = 256_000


def snapshot_imports(ctx: Context) -> Iterator[dict[str, Any]]:
    """Yield the `import` setup steps that recreate the imported rooms and calendars."""
    rooms = [
        room for room in Office(ctx.db, ctx.settings, ctx.user, ctx.now).rooms if not room.sample
    ]
    if rooms:
        csv_writer = csv.writer(csv_buffer := io.StringIO(), lineterminator="\n")
        csv_writer.writerow(["room", "capacity", "features", "near", "floor", "timezone"])
        for room in rooms:
            list_cells = (cell.replace("\n", ";") for cell in (room.features, room.near))
            csv_writer.writerow([room.name, room.capacity, *list_cells, room.floor, room.timezone])
        yield {"import": {"file": "rooms.csv", "text": csv_buffer.getvalue()}}
    query = select(calendars.c.kind, calendars.c.name, imports.c.ics).select_from(
        imports.join(calendars)
    )
    with ctx.db.open_connection() as connection:
        rows = connection.execute(query).all()
    for kind, name, ics in rows:
        if len(ics) <= MAX_CALENDAR_LENGTH:
            ics_text = ics.replace("\r\n", "\n")
            yield {"import": {"file": "calendar.ics", kind: name, "text": ics_text}}


def restore_import(ctx: Context, args: Mapping[str, Any]) -> None:
    """Import rooms or a calendar as `agentkit rooms import` does, from `file` or inline `text`."""
    options = {key: str(value) for key, value in args.items()}
    if options.keys() - {"text"} not in ({"file"}, {"file", "room"}, {"file", "person"}):
        raise AgentkitError("`import` takes a `file`, and for a calendar a `room` or `person`.")
    if "text" in options:
        path = ctx.settings.home.data / f"import{Path(options['file']).suffix}"
        path.write_text(options["text"], encoding="utf-8")
    else:
        path = Workspace.from_settings(ctx.settings).resolve_readable_file(options["file"])
    office = Office(ctx.db, ctx.settings, ctx.user, ctx.now)
    if "room" in options or "person" in options:
        from agentkit.domains.rooms.calendar_import import apply_calendar_file, read_calendar_file

        calendar_file = read_calendar_file(office, path, options.get("room"), options.get("person"))
        apply_calendar_file(office, calendar_file)
    else:
        from agentkit.domains.rooms.room_import import apply_room_list
        from agentkit.domains.rooms.room_list import read_room_list

        apply_room_list(office, read_room_list(path))

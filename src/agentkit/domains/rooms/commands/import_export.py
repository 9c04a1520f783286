"""The `rooms` commands: import of room lists and calendars, and export of bookings."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agentkit.cli import options
from agentkit.cli.terminal import print_json, print_stderr, print_stdout

if TYPE_CHECKING:
    from agentkit.domains.rooms.office import Office
    from agentkit.domains.rooms.results import ImportResult

CALENDAR_SUFFIXES = (".ics", ".ical", ".ifb")


def _open_office() -> Office:
    from agentkit.domains.rooms.office import Office
    from agentkit.settings import Settings
    from agentkit.store.database import Database

    settings = Settings.load()
    db = Database(settings)
    click.get_current_context().call_on_close(db.close)
    return Office(db, settings, settings.user, settings.get_current_time())


@click.group("rooms")
def manage_rooms() -> None:
    """Import and export room lists and calendars."""


@manage_rooms.command("import")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--room", metavar="NAME", help="FILE is this room's .ics calendar.")
@click.option("--person", metavar="NAME", help="FILE is this person's .ics calendar.")
@click.option("--replace", is_flag=True, help="Retire unlisted rooms that have no bookings.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="A room list's encoding, if it is not UTF-8.")
# The command needs no approval, but accepts --yes because scripts pass it to every command.
@click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False)
@options.json_option
def import_file(
    file: Path,
    room: str | None,
    person: str | None,
    replace: bool,
    sheet: str | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Import a room list (CSV, XLSX or YAML), or the busy times of a room or person (.ics).

    A room list has the columns room, capacity, features, near, floor and timezone. A room keeps
    its value for an absent column. A calendar replaces the one previously imported for that room
    or person. `agentkit undo` reverts an import.
    """
    owner_names = [name for name in (room, person) if name is not None]
    is_calendar = bool(owner_names) or file.suffix.lower() in CALENDAR_SUFFIXES
    if is_calendar and (len(owner_names) != 1 or not owner_names[0].strip()):
        raise click.UsageError("A calendar import requires exactly one of --room or --person.")
    if is_calendar and (replace or sheet or encoding):
        raise click.UsageError("--replace, --sheet and --encoding apply only to room lists.")
    result = _run_import(file, room, person, replace=replace, sheet=sheet, encoding=encoding)
    if as_json:
        print_json({"status": "done", **result})
    else:
        print_stdout("\n".join([result["summary"], *result["notes"]]))


def _run_import(
    file: Path,
    room: str | None,
    person: str | None,
    *,
    replace: bool,
    sheet: str | None,
    encoding: str | None,
) -> ImportResult:
    office = _open_office()
    apply_import: Callable[[], tuple[ImportResult, dict[str, Any]]]
    if room or person:
        from agentkit.domains.rooms.calendar_import import apply_calendar_file, read_calendar_file

        calendar_file = read_calendar_file(office, file, room, person)
        apply_import = partial(apply_calendar_file, office, calendar_file)
    else:
        from agentkit.domains.rooms.room_import import apply_room_list
        from agentkit.domains.rooms.room_list import read_room_list

        room_list = read_room_list(file, encoding, sheet)
        apply_import = partial(apply_room_list, office, room_list, replace=replace)
    # This imports LangChain, which a rejected file does not need.
    from agentkit.domains.rooms.commands.import_tool import run_import

    return run_import(office, file.name, apply_import)


@manage_rooms.command("export")
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--room", metavar="NAME", help="Only this room's bookings.")
@click.option(
    "--when", "date_phrase", metavar="PHRASE", help='Only these days, such as "next week".'
)
@click.option("--mine", "owned_only", is_flag=True, help="Only your own bookings.")
@click.option("-y", "--yes", is_flag=True, help="Replace FILE even if another program wrote it.")
@options.json_option
def export_bookings(
    file: Path | None,
    room: str | None,
    date_phrase: str | None,
    owned_only: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Write the bookings to an .ics or .csv FILE, or as iCalendar to standard output."""
    from agentkit.cli.output_files import confirm_replacement
    from agentkit.domains.rooms import export
    from agentkit.text.formatting import format_count
    from agentkit.workspace.atomic_writer import write_output_file

    suffix = file.suffix.lower() if file else ""
    if suffix not in ("", ".csv", *CALENDAR_SUFFIXES):
        raise click.UsageError(f"Cannot export as {suffix}. FILE must end in .ics or .csv.")
    office = _open_office()
    entries = export.select_bookings(office, date_phrase, room, own_only=owned_only)
    serialize = export.serialize_as_csv if suffix == ".csv" else export.serialize_as_ics
    data = serialize(office, entries)
    if file:
        write_output_file(
            file, data, overwrite=yes, confirm=confirm_replacement, producer="rooms export"
        )
    if as_json:
        output_fields = {"path": str(file)} if file else {"ics": data.decode()}
        print_json({"status": "done", "count": len(entries)} | output_fields)
    elif file:
        print_stderr(f"Wrote {format_count(len(entries), 'booking')} to {file}.")
    else:
        sys.stdout.buffer.write(data)

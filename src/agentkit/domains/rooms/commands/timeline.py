"""Timeline for `/rooms`: one day's bookings, with one row per room."""

from collections import defaultdict
from datetime import datetime, time, timedelta
from shutil import get_terminal_size

from rich.cells import cell_len, set_cell_size
from rich.console import Group, RenderableType
from rich.text import Text

from agentkit.domains.rooms.availability import CalendarEntry, list_entries
from agentkit.domains.rooms.office import Office
from agentkit.errors import AgentkitError
from agentkit.text.formatting import format_count
from agentkit.text.intervals import HOUR_SECONDS, Interval, has_overlap, to_timestamp
from agentkit.text.sanitize import format_single_line
from agentkit.text.time_formatting import format_date
from agentkit.text.time_phrases import parse_time_range
from agentkit.toolkit.contexts import Context

MAX_WIDTH = 120
MAX_ROOMS = 40
MAX_BOOKINGS = 20
# Each status has a distinct symbol, so colour is optional. Earlier entries take precedence.
CELL_SYMBOLS = {
    "yours": ("█", "green"),
    "taken": ("▒", "yellow"),
    "unknown": ("?", "red"),
    "free": ("·", "dim"),
}


def show_timeline(ctx: Context, day_phrase: str) -> RenderableType:
    """Handle /rooms: render the timeline of `day_phrase` at the terminal's width."""
    return render_timeline(ctx, day_phrase, min(get_terminal_size().columns, MAX_WIDTH))


def render_timeline(ctx: Context, day_phrase: str, width: int) -> RenderableType:
    """Render the bookings of the day that `day_phrase` names, in `width` terminal columns.

    Raises:
        AgentkitError: If `day_phrase` spans more than one day.
    """
    office = Office(ctx.db, ctx.settings, ctx.user, ctx.now)
    requested_range = parse_time_range(day_phrase or "today", now=office.now)
    midnight = datetime.combine(requested_range.start, time(), requested_range.start.tzinfo)
    day_interval = (to_timestamp(midnight), to_timestamp(midnight + timedelta(days=1)))
    if requested_range.end and to_timestamp(requested_range.end) > day_interval[1]:
        raise AgentkitError(
            f"{day_phrase!r} spans several days, but the timeline shows one day. Example: /rooms"
            " Friday"
        )
    entries = list_entries(office, None, day_interval)
    entries_by_room = defaultdict(list)
    for entry in entries:
        entries_by_room[entry.calendar.id].append(entry)
    # Before truncating to MAX_ROOMS, rank the user's rooms first, then other booked rooms.
    ranked_entries = sorted(entries, key=lambda entry: entry.owner != office.user)
    rooms = list(dict.fromkeys([*(entry.calendar for entry in ranked_entries), *office.rooms]))
    visible_rooms = sorted(rooms[:MAX_ROOMS], key=lambda room: room.name)
    labels = [f"{format_single_line(room.name)} ({room.capacity})" for room in visible_rooms]
    label_width = min(max(map(cell_len, labels), default=0), width // 3) + 1
    cells = _compute_cell_intervals(office, midnight, day_interval, entries, width - label_width)

    holiday = office.get_working_hours().get_holiday_name(midnight.date())
    notes = [holiday, "sample rooms" if any(room.sample for room in visible_rooms) else ""]
    title = ", ".join(filter(None, [format_date(midnight, office.now), *notes]))
    lines = [Text(title, "bold"), Text(" " * label_width + _format_hour_axis(office, cells), "dim")]
    used_statuses = {"free"}
    for room, label in zip(visible_rooms, labels, strict=True):
        cell_statuses = [_get_cell_status(office, entries_by_room[room.id], cell) for cell in cells]
        used_statuses.update(cell_statuses)
        lines.append(
            Text.assemble(
                set_cell_size(label, label_width - 1),
                " ",
                *(CELL_SYMBOLS[status] for status in cell_statuses),
            )
        )
    if hidden_count := len(rooms) - len(visible_rooms):
        lines.append(Text(f"and {format_count(hidden_count, 'more room')}", "dim"))
    legend = (
        Text.assemble(symbol, f" {status}")
        for status, symbol in CELL_SYMBOLS.items()
        if status in used_statuses
    )
    return Group(
        *lines,
        Text("  ").join(legend),
        *_render_booking_lines(office, ranked_entries, day_interval),
    )


def _compute_cell_intervals(
    office: Office,
    midnight: datetime,
    day_interval: Interval,
    entries: list[CalendarEntry],
    width: int,
) -> list[Interval]:
    """Split the working hours, extended to cover `entries`, into intervals for `width` columns."""
    intervals = [
        office.get_working_hours().get_opening_interval(midnight.date()),
        *(entry.event.interval for entry in entries),
    ]
    boundaries = [
        boundary
        for interval in intervals
        for boundary in interval
        if day_interval[0] < boundary < day_interval[1]
    ] or list(day_interval)
    start_seconds = (
        day_interval[0] + (min(boundaries) - day_interval[0]) // HOUR_SECONDS * HOUR_SECONDS
    )
    end_seconds = (
        day_interval[0] - (day_interval[0] - max(boundaries)) // HOUR_SECONDS * HOUR_SECONDS
    )
    step_sizes = (minutes * 60 for minutes in (5, 10, 15, 20, 30, 60, 120))
    step_seconds = next(
        (step_size for step_size in step_sizes if end_seconds - start_seconds <= step_size * width),
        4 * HOUR_SECONDS,
    )
    return [
        (start, start + step_seconds) for start in range(start_seconds, end_seconds, step_seconds)
    ]


def _format_hour_axis(office: Office, cells: list[Interval]) -> str:
    axis = ""
    for index, (start, _) in enumerate(cells):
        local_start = office.to_local_datetime(start)
        if local_start.minute == 0 and len(axis) < max(index, 1) and index + 2 <= len(cells):
            axis = axis.ljust(index) + f"{local_start:%H}"
    return axis


def _get_cell_status(office: Office, entries: list[CalendarEntry], cell: Interval) -> str:
    statuses = {
        "unknown"
        if entry.event.unknown_reason
        else "yours"
        if entry.owner == office.user
        else "taken"
        for entry in entries
        if has_overlap(entry.event.interval, cell)
    }
    return next((status for status in CELL_SYMBOLS if status in statuses), "free")


def _render_booking_lines(
    office: Office, entries: list[CalendarEntry], day_interval: Interval
) -> list[Text]:
    lines = []
    for entry in sorted(entries[:MAX_BOOKINGS], key=lambda entry: entry.event.starts):
        event = entry.event
        start, end = (
            office.to_local_datetime(max(event.starts, day_interval[0])),
            office.to_local_datetime(min(event.ends, day_interval[1])),
        )
        time_range = f"{start:%H:%M}-{end:%H:%M}".replace("-00:00", "-24:00")
        fields = [time_range, entry.calendar.name, entry.id, event.unknown_reason or event.title]
        lines.append(Text("  ".join(format_single_line(field) for field in fields if field)))
    if len(entries) > MAX_BOOKINGS:
        lines.append(
            Text(f"and {format_count(len(entries) - MAX_BOOKINGS, 'more booking')}", "dim")
        )
    return lines

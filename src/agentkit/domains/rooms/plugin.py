"""Registration of the rooms domain."""

from agentkit.plugins import Command, Plugin

_PACKAGE = "agentkit.domains.rooms"
_TABLE_NAMES = ("calendars", "bookings", "slots", "imports", "busy_times")
_SCRIPT_KEYS = ("day_starts", "day_ends", "working_days", "country", "closed", "timezone")

PLUGIN = Plugin(
    settings={"rooms": f"{_PACKAGE}.config:RoomsConfig"},
    tables={name: f"{_PACKAGE}.tables:{name}" for name in _TABLE_NAMES},
    commands={
        "rooms": Command(
            f"{_PACKAGE}.commands.import_export:manage_rooms",
            "Import and export room lists and calendars.",
        )
    },
    slash_commands={
        "/rooms": Command(
            f"{_PACKAGE}.commands.timeline:show_timeline",
            "Show a day's bookings as a timeline.",
            usage="[DAY]",
        )
    },
    command_tools={"rooms_import": f"{_PACKAGE}.commands.import_tool:import_tool"},
    script_settings={"rooms": dict.fromkeys(_SCRIPT_KEYS)},
    snapshot=f"{_PACKAGE}.script_state:snapshot_imports",
    restore={"import": f"{_PACKAGE}.script_state:restore_import"},
)

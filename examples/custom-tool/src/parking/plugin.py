"""Registration of the plugin. Every start imports this module, so it only names the others."""

from agentkit import Command, Plugin

PLUGIN = Plugin(
    settings={"parking": "parking.spaces:ParkingConfig"},
    tables={"parking_reservations": "parking.spaces:reservations"},
    commands={"parking": Command("parking.commands:assign_space", "Assign a parking space.")},
    slash_commands={"/parking": Command("parking.commands:show_spaces", "List parking spaces.")},
    script_settings={"parking": {"spaces": None}},
    snapshot="parking.spaces:snapshot_assignments",
    restore={"assign_space": "parking.spaces:restore_assignment"},
)

"""Subcommand implementations. `cli.main.COMMANDS` maps each command name to its module."""

"""The `rooms` command and the /rooms slash command."""

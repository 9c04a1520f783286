"""The `autopilot` command: live runs, backtests and their rendering."""

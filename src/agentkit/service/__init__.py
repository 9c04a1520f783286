"""Programmatic front ends for the agent and its tools: HTTP API, background tasks and MCP server.

`app_state` holds the resources that a process shares between `principals`, which authenticate with
bearer `tokens`. The routes are in `api/`. A task consists of a database row (`tasks`) and a DBOS
workflow (`queue`). A `worker` dequeues the workflow and runs the task's `attempts`.
"""

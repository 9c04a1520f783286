"""The `token` commands, which manage API tokens and their tool permissions."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from agentkit.cli import options
from agentkit.cli.terminal import print_json, print_stderr, print_stdout, print_table
from agentkit.errors import build_unknown_name_error
from agentkit.service import tokens
from agentkit.settings import Settings, export_variables
from agentkit.store.database import Database

if TYPE_CHECKING:
    from agentkit.toolkit.tools import Tool


@click.group("token")
def manage_tokens() -> None:
    """Create, list and revoke a server's tokens. Requires access to the server's database."""


@manage_tokens.command("create")
@click.argument("user")
@click.option(
    "--allow", "extra_tools", multiple=True, metavar="TOOL", help="Add TOOL to the default tools."
)
@click.option(
    "--only",
    "exclusive_tools",
    multiple=True,
    metavar="TOOL",
    help="Allow TOOL instead of the default tools.",
)
@click.option("--days", type=click.IntRange(1, 36_500), metavar="N", help="Expire after N days.")
@click.option("--account", is_flag=True, help="Act as the local account USER, with its data.")
@options.tools_option
@options.json_option
def create_token(
    user: str,
    extra_tools: Sequence[str],
    exclusive_tools: Sequence[str],
    days: int | None,
    account: bool,
    tools: Sequence[str],
    as_json: bool,
) -> None:
    """Create a token and print it once. Default tools: rooms, time, weather, metrics and memory."""
    settings = Settings.load()
    requested_tools = [
        name.strip()
        for option_value in (*extra_tools, *exclusive_tools)
        for name in option_value.split(",")
    ]
    available_tools = _load_tools(settings, tools, include_mcp=bool(requested_tools))
    for name in requested_tools:
        if name not in available_tools:
            raise build_unknown_name_error("tool", name, available_tools)
    default_tools = [] if exclusive_tools else _list_default_tools(available_tools)
    allowed_tools = [*default_tools, *requested_tools]
    token, secret = tokens.create_token(
        Database(settings), user, allowed_tools, days, is_local_account=account
    )
    if as_json:
        print_json(_serialize_token(token) | {"token": secret})
        return
    print_stdout(secret)
    print_stderr(f"Give this to {user} as AGENTKIT_TOKEN. It cannot be shown again.")
    print_stderr(f"It may use: {', '.join(token.tools)}.")


@manage_tokens.command("list")
@options.json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, without their secrets."""
    settings = Settings.load()
    stored_tokens = tokens.list_tokens(Database(settings))
    if as_json:
        print_json([*map(_serialize_token, stored_tokens)])
    elif stored_tokens:
        default_tools = _list_default_tools(_load_tools(settings))
        rows = (
            (
                token.id,
                token.owner,
                token.status,
                f"{token.created:%Y-%m-%d}",
                _format_allowed_tools(token, default_tools),
            )
            for token in stored_tokens
        )
        print_table(["Id", "User", "Status", "Created", "Tools"], rows)
    else:
        print_stdout("There are no tokens. Make one with: agentkit token create USER")


@manage_tokens.command("revoke")
@click.argument("identifier", metavar="ID|TOKEN|USER")
@options.json_option
def revoke_token(identifier: str, as_json: bool) -> None:
    """Revoke a token, or all of a user's, and cancel the tasks that were submitted with them."""
    from agentkit.service.tasks import TaskStore

    settings = Settings.load()
    db = Database(settings)
    token_ids = [token.id for token in tokens.revoke_tokens(db, identifier)]
    cancelled_count = TaskStore(db, settings).cancel_token_tasks(token_ids)
    if as_json:
        print_json({"revoked": token_ids, "cancelled_tasks": cancelled_count})
    else:
        suffix = f" Tasks cancelled: {cancelled_count}." if cancelled_count else ""
        print_stdout(f"Revoked {', '.join(token_ids)}.{suffix}")


def _load_tools(
    settings: Settings, directories: Sequence[str] = (), *, include_mcp: bool = False
) -> Mapping[str, Tool]:
    from agentkit.toolkit.discovery import ToolRegistry

    # A tool module may read `.env` variables at import time.
    export_variables(settings)
    return ToolRegistry(settings, directories, include_mcp=include_mcp).tools


def _list_default_tools(tools: Mapping[str, Tool]) -> list[str]:
    return [name for name, tool in tools.items() if tool.default_token]


def _format_allowed_tools(token: tokens.Token, default_tools: Sequence[str]) -> str:
    extra_tools = [name for name in token.tools if name not in default_tools]
    has_defaults = set(default_tools) <= set(token.tools)
    return ", ".join(["the default ones", *extra_tools] if has_defaults else token.tools)


def _serialize_token(token: tokens.Token) -> dict[str, Any]:
    timestamps = {
        "created": token.created.isoformat(),
        "expires": token.expires.isoformat() if token.expires else None,
    }
    return {
        "id": token.id,
        "user": token.user,
        "status": token.status,
        "tools": token.tools,
        **timestamps,
    }

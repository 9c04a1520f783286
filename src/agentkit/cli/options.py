"""Click options shared by several commands."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import click

from agentkit.cli.terminal import reserve_stdout_for_json


class Flags(NamedTuple):
    """Parsed values of the shared options. An option that a command lacks keeps its default."""

    conversation: str | None = None
    continue_latest: bool = False
    model: str | None = None
    max_iterations: int | None = None
    verbose: bool = False
    tools: Sequence[str] = ()
    yes: bool = False
    allow: Sequence[str] = ()
    as_json: bool = False
    server: str | None = None


def _compose_decorators[F: Callable[..., Any]](
    *decorators: Callable[[Any], Any],
) -> Callable[[F], F]:
    def apply_decorators(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply_decorators


def _enable_json_output(ctx: click.Context, _: click.Parameter, as_json: bool) -> bool:
    # `LazyCommandGroup.invoke` reads this key to print errors as JSON too.
    ctx.meta["json"] = as_json or ctx.meta.get("json")
    if as_json:
        ctx.with_resource(reserve_stdout_for_json())
    return as_json


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_enable_json_output, help="Print one JSON value."
)
yes_option = click.option("-y", "--yes", is_flag=True, help="Approve changes without asking.")
allow_option = click.option(
    "--allow", multiple=True, metavar="TOOL", help="Approve one tool's changes."
)
approval_options = _compose_decorators(yes_option, allow_option)
tools_option = click.option(
    "--tools", multiple=True, metavar="DIR", help="Also load tools from DIR."
)
model_option = click.option(
    "--model", metavar="NAME", help="A model's name, or local:REPO_OR_PATH."
)
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Trace each step on stderr.")
server_option = click.option(
    "--server", metavar="URL", help="Use an agentkit server, with AGENTKIT_TOKEN."
)
conversation_name_option = click.option(
    "--conversation", metavar="NAME", help="Use the conversation NAME."
)
conversation_options = _compose_decorators(
    conversation_name_option,
    click.option(
        "-c",
        "--continue",
        "continue_latest",
        is_flag=True,
        help="Continue the latest conversation.",
    ),
)
agent_options = _compose_decorators(
    model_option,
    click.option(
        "--max-iterations",
        type=click.IntRange(1),
        metavar="N",
        help="Maximum model steps per turn [10].",
    ),
    tools_option,
    verbose_option,
)

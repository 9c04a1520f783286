"""The `parking` command and the /parking slash command."""

import click

from agentkit import Context, context
from parking.spaces import add_reservation, get_plates_by_space


@click.command("parking")
@click.argument("space")
@click.argument("plate")
def assign_space(space: str, plate: str) -> None:
    """Assign parking space SPACE to the car with number plate PLATE."""
    add_reservation(context(), space, plate, is_assigned=True)
    click.echo(f"Assigned {space} to {plate}.")


def show_spaces(ctx: Context, argument: str) -> str:
    """Return one line for each space, with its number plate."""
    plates_by_space = get_plates_by_space(ctx)
    return "\n".join(f"{space}: {plate or 'free'}" for space, plate in plates_by_space.items())

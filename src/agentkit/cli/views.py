"""Rich renderables for tool result views, tables and diffs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from agentkit.text.sanitize import escape_control_characters

if TYPE_CHECKING:
    from agentkit.store.events import View

PREVIEW_ROW_COUNT = 8
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def render_text(text: str, style: str = "") -> Text:
    return Text(escape_control_characters(text), style)


def render_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")
    for column in columns:
        table.add_column(render_text(column), overflow="fold")
    for row in rows:
        table.add_row(*map(render_text, row))
    return table


def render_view(view: View) -> RenderableType:
    renderables: list[RenderableType] = [render_text(view.text)] if view.text else []
    if view.rows:
        renderables.append(render_table(view.columns, view.rows))
    if view.body:
        renderables.append(render_text(view.body.rstrip("\r\n")))
    return Group(*renderables)


def render_view_preview(view: View) -> RenderableType:
    """Render the first `PREVIEW_ROW_COUNT` rows of `view` and the count of omitted rows."""
    omitted_count = len(view.rows) - PREVIEW_ROW_COUNT
    footer = [render_text(f"… and {omitted_count} more", "dim")] if omitted_count > 0 else []
    return Group(render_table(view.columns, view.rows[:PREVIEW_ROW_COUNT]), *footer)


def render_diff(text: str) -> Text:
    lines = text.rstrip("\n").split("\n")
    return Text("\n").join(render_text(line, _DIFF_STYLES.get(line[:1], "")) for line in lines)

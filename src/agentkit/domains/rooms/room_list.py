"""Parser for room lists in tabular or YAML files. One invalid row rejects the whole file."""

import re
import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from agentkit.domains.rooms.name_matching import make_lookup_key, split_list
from agentkit.errors import AgentkitError, build_unknown_name_error
from agentkit.text.formatting import format_list
from agentkit.text.sanitize import escape_control_characters
from agentkit.workspace.tables.headers import MISSING_VALUE_MARKERS, normalize_column_names
from agentkit.workspace.tables.sheets import ParsedTable, Row, read_rows

MAX_ROOMS = 20_000
MAX_TABLE_MEGABYTES = 20
MAX_YAML_MEGABYTES = 3
_COLUMN_PATTERNS = {
    "name": "room|(?:meeting_|conference_)?room_?name|(?:meeting|conference)_room|name|"
    "room_(?:no|number|id)|会议室(?:名称)?|房间号?|名称",
    "capacity": "(?:max_|room_|seating_)?capacity(?:_.*)?|"
    "(?:(?:number|no)_of_|max_)?(?:seats|people)|容量|(?:可?容纳)?人数|座位数?",
    "features": "features?|equipment|amenities|facilities|设备|设施",
    "near": "near(?:_?by)?(?:_places)?|close_to|附近|靠近",
    "floor": "floor|level|楼层",
    "timezone": "time_?zone|tz|时区",
}
_LIST_FIELDS = ("features", "near")
_SEAT_UNIT_PATTERN = "(?:seats?|people|persons?|pax|人|座)"
_TRUE_VALUES = {"yes", "y", "true", "x", "✓", "✔", "是", "有"}
_FALSE_VALUES = {"no", "n", "false", "否", "无", ""}


@dataclass(frozen=True)
class ListedRoom:
    """What one row states about a room."""

    values: dict[str, Any]
    """Values by column of `calendars`: the name, and each field that the row has a cell for."""
    feature_flags: dict[str, bool]
    """Whether the room has each feature that has its own yes/no column."""
    line: int = field(compare=False)


@dataclass(frozen=True)
class RoomList:
    filename: str
    columns: list[str]
    rooms: dict[str, ListedRoom]
    """Rooms by lookup key."""
    notes: list[str]
    """Messages on the content that was ignored."""


def read_room_list(path: Path, encoding: str | None = None, sheet: str | None = None) -> RoomList:
    """Parse the room list in `path`.

    Raises:
        AgentkitError: If the file exceeds a limit, or has an invalid or ambiguous row or header.
    """
    is_yaml = path.suffix.lower() in (".yaml", ".yml", ".json")
    max_megabytes = MAX_YAML_MEGABYTES if is_yaml else MAX_TABLE_MEGABYTES
    if path.stat().st_size > max_megabytes * 2**20:
        raise AgentkitError(f"{path.name} exceeds {max_megabytes} MB. Split the room list.")
    table = _read_yaml(path, encoding) if is_yaml else read_rows(path, encoding, sheet)
    columns_by_field, rows, notes = _match_columns(path, table.columns), table.rows, table.notes
    if rows and not is_yaml and _is_units_row(rows[0], columns_by_field):
        rows, notes = rows[1:], [*notes, f"Left out the row of units on line {rows[0].line}."]
    if not 0 < len(rows) <= MAX_ROOMS:
        raise AgentkitError(f"{path.name} must list from 1 to {MAX_ROOMS:,} rooms.")
    used_columns = set(chain(*columns_by_field.values()))
    extra_columns = [column for column in table.columns if column not in used_columns]
    flag_columns = [column for column in extra_columns if _is_flag_column(rows, column)]
    rooms: dict[str, ListedRoom] = {}
    for row in rows:
        try:
            room = _parse_room_row(row, columns_by_field, flag_columns)
            first_room = rooms.setdefault(make_lookup_key(room.values["name"]), room)
            if first_room != room:
                raise AgentkitError(
                    f"{room.values['name']} is on line {first_room.line} too. Keep one of them."
                )
        except AgentkitError as error:
            raise AgentkitError(f"Line {row.line} of {path.name}: {error}") from error
    if unused_columns := [column for column in extra_columns if column not in flag_columns]:
        notes = [*notes, f"Did not use: {format_list(unused_columns)}."]
    return RoomList(path.name, table.columns, rooms, notes)


def _match_columns(path: Path, columns: list[str]) -> dict[str, list[str]]:
    """Return every column that may hold each field. A repeated header has a numeric suffix."""
    columns_by_field = {
        field_name: [
            column for column in columns if re.fullmatch(rf"(?:{pattern})(?:_\d+)?", column)
        ]
        for field_name, pattern in _COLUMN_PATTERNS.items()
    }
    if "room" in columns:
        # This is the documented column, so a "Name" beside it is something else.
        columns_by_field["name"] = [
            column for column in columns if re.fullmatch(r"room(?:_\d+)?", column)
        ]
    if columns and not columns_by_field["name"]:
        raise AgentkitError(
            f"{path.name} has no room column, only {format_list(columns)}. Its header should be"
            " like: room,capacity,features,near"
        )
    return columns_by_field


def _is_units_row(row: Row, columns_by_field: dict[str, list[str]]) -> bool:
    """Return whether `row` has no capacity, and has either no name or a unit such as "seats"."""
    unit_pattern = (
        rf"(?i)[(\[（]?(?:(?:number|no\.?|#) of )?(?:{_SEAT_UNIT_PATTERN}|count|number|integer|#)"
        r"[)\]）]?"
    )
    cells = [_get_cell_text(row, column) for column in columns_by_field["capacity"]]
    has_name = any(_get_cell_text(row, column) for column in columns_by_field["name"])
    has_unit = any(re.fullmatch(unit_pattern, cell) for cell in cells)
    return (has_unit or not has_name) and not any(re.search(r"\d", cell) for cell in cells)


def _is_flag_column(rows: list[Row], column: str) -> bool:
    """Return whether `column`, such as "Projector", holds only yes and no."""
    values = {_get_cell_text(row, column).lower() for row in rows}
    return values != {""} and values <= _TRUE_VALUES | _FALSE_VALUES


def _get_cell_text(row: Row, column: str) -> str:
    text = row.cells.get(column, "").replace("\0", "").strip()
    return "" if text.lower() in MISSING_VALUE_MARKERS else text


def _parse_capacity(cell: str) -> int | None:
    text = unicodedata.normalize("NFKC", cell).lower()
    number_text = re.sub(f" ?{_SEAT_UNIT_PATTERN}$", "", text)
    if re.fullmatch(r"\d{1,3}[, ]\d{3}", number_text):
        return int(re.sub("[, ]", "", number_text))
    if not re.fullmatch(r"\+?\d{1,6}(?:[.,]00?)?|\d(?:[.,]\d+)?e\+0[0-5]", number_text):
        return None
    number = Decimal(number_text.replace(",", "."))
    return None if number % 1 else int(number)


@cache
def _load_zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _parse_cell(row: Row, column: str, field_name: str) -> Any:
    """Return the value of `field_name` in a cell, or None if it is not a valid capacity."""
    text = _get_cell_text(row, column)
    match field_name:
        case "name":
            return " ".join(row.cells[column].replace("\0", "").split())
        case "capacity":
            return _parse_capacity(text)
        case "floor":
            return re.sub(r"[.,]00?$", "", " ".join(text.split()))
        case "timezone" if text:
            if text.lower() not in _load_zone_names():
                raise build_unknown_name_error("time zone", text, _load_zone_names().values())
            return _load_zone_names()[text.lower()]
    return text


def _parse_room_row(
    row: Row, columns_by_field: dict[str, list[str]], flag_columns: list[str]
) -> ListedRoom:
    values: dict[str, Any] = {}
    for field_name, columns in columns_by_field.items():
        cells = {
            column: _parse_cell(row, column, field_name)
            for column in columns
            if column in row.cells
        }
        if not cells:
            continue
        if field_name in _LIST_FIELDS:
            values[field_name] = "\n".join(dict.fromkeys(split_list("\n".join(cells.values()))))
        elif len(set(cells.values())) > 1:
            cell_texts = [f"{column} ({row.cells[column]!r})" for column in cells]
            raise AgentkitError(
                f"the {field_name} may be in column {format_list(cell_texts, conjunction='or')}."
                " Rename or delete all but one of these columns."
            )
        else:
            values[field_name] = next(iter(cells.values()))
    if not 0 < len(values.get("name", "")) <= 100:
        raise AgentkitError("a room needs a name of up to 100 characters.")
    if escape_control_characters(values["name"]) != values["name"]:
        raise AgentkitError(f"the name {values['name']!r} has control characters. Remove them.")
    if not values.get("capacity", True):
        text = max(_get_cell_text(row, column) for column in columns_by_field["capacity"])
        raise AgentkitError(
            f"the capacity of {values['name']} is {repr(text) if text else 'missing'}. Write a"
            " number, such as 12."
        )
    feature_flags = {
        column.replace("_", " "): _get_cell_text(row, column).lower() in _TRUE_VALUES
        for column in flag_columns
        if column in row.cells
    }
    return ListedRoom(values, feature_flags, row.line)


def _read_yaml(path: Path, encoding: str | None) -> ParsedTable:
    """Read rows from the YAML node tree, which has line numbers and keeps 0101 as a string.

    A row has cells only for its own keys.
    """
    import yaml

    @cache
    def get_mapping_items(node: Any) -> list[tuple[Any, Any]]:
        if not isinstance(node, yaml.MappingNode):
            raise yaml.MarkedYAMLError(problem="expected a room", problem_mark=node.start_mark)
        # PyYAML's own merging keeps duplicate keys, so nested merges grow exponentially.
        merged_items: dict[str, Any] = {}
        own_items = []
        for key, value in node.value:
            if key.tag.endswith(":merge"):
                sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for source in reversed(sources):
                    merged_items.update(get_mapping_items(source))
            else:
                own_items.append((get_node_text(key), value))
        own_keys = {key for key, _ in own_items}
        return [item for item in merged_items.items() if item[0] not in own_keys] + own_items

    @cache
    def get_node_text(node: Any) -> str:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not all(isinstance(item, yaml.ScalarNode) for item in items):
            raise yaml.MarkedYAMLError(problem="expected text", problem_mark=node.start_mark)
        return "\n".join(item.value for item in items if not item.tag.endswith(":null"))

    def build_row(node: Any, **default_cells: str) -> Row:
        items = get_mapping_items(node)
        columns = normalize_column_names([key for key, _ in items])
        cells = dict(zip(columns, (get_node_text(value) for _, value in items), strict=True))
        return Row(node.start_mark.line + 1, default_cells | cells)

    try:
        rows = []
        for root_node in yaml.compose_all(path.read_text(encoding or "utf-8-sig"), yaml.SafeLoader):
            if isinstance(root_node, yaml.MappingNode):
                root_node = next(
                    (
                        value
                        for key, value in get_mapping_items(root_node)
                        if key.lower() == "rooms"
                    ),
                    root_node,
                )
            if isinstance(root_node, yaml.SequenceNode):
                rows += [build_row(node) for node in root_node.value]
            elif root_node.value:
                rows += [build_row(node, room=name) for name, node in get_mapping_items(root_node)]
    except (UnicodeError, LookupError) as error:
        raise AgentkitError(f"Cannot decode {path.name}. Save it as UTF-8.") from error
    except (yaml.YAMLError, RecursionError) as error:
        error_mark = getattr(error, "problem_mark", None)
        location = f"Line {error_mark.line + 1} of {path.name}" if error_mark else path.name
        raise AgentkitError(
            f"{location}: {getattr(error, 'problem', 'this is not YAML')}. "
            "Write each room like: - {room: A101, capacity: 10, features: [whiteboard]}"
        ) from error
    columns = list(dict.fromkeys(name for row in rows for name in row.cells))
    return ParsedTable(columns, rows, [])

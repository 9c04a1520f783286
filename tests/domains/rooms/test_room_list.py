import openpyxl
import pytest

from support.cli import run_cli

EXPECTED_ROOMS = [("0101", 4, [], []), ("Große Halle", 12, ["projector", "video"], ["pantry"])]
CONTENT_BY_FILENAME = {
    "plain.csv": "room,capacity,features,near\n0101,4,,\n"
    'Große Halle,12,"projector, video",pantry\n',
    "excel.csv": "\ufeffOur rooms;;;\r\n\r\nRoom Name;Seats;Equipment;Nearby\r\n0101;4,0;N/A;-\r\n"
    'Große  Halle ;12 seats;"projector;video";pantry\r\n0101;4;;\r\n;;;\r\n',
    "ticks.csv": "room,capacity,Projector,Video,near\n0101,4,no,,\n"
    "Große Halle,1.2E+01,Yes,x,pantry\n",
    "中文.csv": "会议室,容纳人数,设备,附近\n0101,４人,,\nGroße Halle,12,projector、video,pantry\n",
    "size.csv": "Room,Size,Seats,Equipment,Amenities,Near\n0101,30,4\n"
    "Große Halle,80,12,projector,video,pantry\n",
    "units.csv": "room,capacity,features,near\nname,persons,list,list\n0101,4,,\n"
    "Große Halle,12,projector;video,pantry\n",
    "brackets.csv": "room,capacity,features,near\n,(seats),,\n0101,4,,\n"
    "Große Halle,12,projector;video,pantry\n",
    "dashes.csv": "room,capacity,features,near\n,-,,\n0101,4,,\n"
    "Große Halle,12,projector;video,pantry\n",
    "list.yaml": "- {room: 0101, capacity: 4, near: null}\n"
    "- Room: Große Halle\n  capacity: 12\n  features: [projector, video]\n  near: pantry\n",
    "map.yml": "big: &big {capacity: 12}\nrooms:\n  0101: {capacity: 4}\n"
    "  Große Halle: {<<: *big, features: 'projector, video', near: [pantry]}\n",
}


def list_room_tuples(harness):
    available_rooms = harness.expect_result("find_rooms", when="1 June 10am")["rooms"]
    return [
        (room["room"], room["capacity"], room["features"], room["near"]) for room in available_rooms
    ]


def import_room_list(workspace, filename, text, *extra_args):
    (workspace / filename).write_text(text, encoding="utf-8")
    return run_cli("rooms", "import", filename, *extra_args)


@pytest.mark.parametrize("filename", CONTENT_BY_FILENAME)
def test_all_file_formats_import_identical_rooms(harness, workspace, filename):
    assert (
        import_room_list(workspace, filename, CONTENT_BY_FILENAME[filename], "--json").json["count"]
        == 2
    )
    assert list_room_tuples(harness) == EXPECTED_ROOMS


def test_xlsx_workbook_is_imported(harness, workspace):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Room", "Capacity", "Features", "Near", "Phone number"])
    workbook.active.append(["0101", 4, None, None, "x4411"])
    workbook.active.append(["Große Halle", 12.0, "projector\nvideo", "pantry"])
    workbook.save(workspace / "rooms.xlsx")
    assert "Did not use: phone_number." in run_cli("rooms", "import", "rooms.xlsx").stdout
    assert list_room_tuples(harness) == EXPECTED_ROOMS


@pytest.mark.parametrize(
    ("filename", "text", "expected_message"),
    [
        ("a.csv", "room,capacity\nA,4\nB,8-10\n", "Line 3 of a.csv: the capacity of B is '8-10'"),
        ("a.csv", "room,capacity\nA,4\nB,0\n", "the capacity of B"),
        ("a.csv", "room,capacity\nA 1,4\na-1,6\n", "a-1 is on line 2 too"),
        ("a.csv", "room,capacity\nA,4\n,6\nB,3\n", "needs a name"),
        ("a.csv", "room,floor\nA,4\n", "no capacity column"),
        ("a.csv", "room,capacity,timezone\nA,4,Europe/Pariss\n", "Did you mean Europe/Paris"),
        ("a.csv", "Room,Size\nOak,30\n", "no capacity column among room and size"),
        ("a.csv", "Room,Capacity,Seats\nOak,30,8\n", "capacity ('30') or seats ('8')"),
        ("a.csv", "room,seats,seats\nOak,30,8\n", "Rename or delete"),
        ("a.csv", "Room no,Name,Seats\n101,Oak,8\n", "room_no ('101') or name ('Oak')"),
        ("a.yaml", "- {room: A, capacity: 4, Capacity: 5}\n", "Rename or delete"),
        ("a.csv", "room,capacity\n\x1b[32mOak,4\n", "control characters"),
        ("a.yaml", "", "must list from 1"),
        ("a.yaml", "- A101\n", "Line 1 of a.yaml: expected a room"),
        ("a.yaml", "- room: {a: b}\n", "expected text"),
        ("a.yaml", "- room: A\n capacity: [4\n", "Line 2 of a.yaml"),
    ],
)
def test_invalid_room_list_reports_error_and_imports_nothing(
    harness, workspace, filename, text, expected_message
):
    result = import_room_list(workspace, filename, text)
    assert result.exit_code == 1
    assert expected_message in result.stderr
    assert [room[0] for room in list_room_tuples(harness)] == ["C303", "A101", "B202"]


def test_import_retires_sample_rooms_without_bookings(harness, workspace, database_backend):
    harness.overrides["user"] = "ana"
    harness.expect_result("book_room", when="tomorrow 2pm", room="B202")
    harness.expect_result("book_room", when="tomorrow 2pm", room="C303")
    harness.expect_result("cancel_booking", id="BK-1002")
    stdout = import_room_list(workspace, "a.csv", "room,capacity\na101,6\n1.12,7\n11.2,8\n").stdout
    assert "Retired C303.\nKept B202" in stdout
    available_rooms = harness.expect_result("find_rooms", when="Friday")["rooms"]
    assert [(room["room"], room["sample"]) for room in available_rooms] == [
        *(("a101", False), ("1.12", False), ("11.2", False), ("B202", True))
    ]
    assert "C303 is no longer in the room list" in harness.undo_changes()[0].message


def test_reimport_merges_rooms_unless_replace_is_set(harness, workspace):
    import_room_list(workspace, "a.csv", "room,capacity\nOak,4\nElm,6\n")
    assert (
        "kept: Oak" in import_room_list(workspace, "a.csv", "room,capacity\nElm,8\nAsh,9\n").stdout
    )
    assert [room[:2] for room in list_room_tuples(harness)] == [("Oak", 4), ("Elm", 8), ("Ash", 9)]
    run_cli("rooms", "import", "a.csv", "--replace")
    assert [room[0] for room in list_room_tuples(harness)] == ["Elm", "Ash"]


FULL_LIST = "room,capacity,features,near\nOak,8,tv;projector,pantry\n"


@pytest.mark.parametrize(
    ("filename", "text", "expected_room", "expected_note"),
    [
        ("b.csv", "room,capacity\nOak,6\n", (6, ["tv", "projector"], ["pantry"]), "from 8 to 6"),
        ("b.csv", "room,near\nOak,lifts\n", (8, ["tv", "projector"], ["lifts"]), "pantry to lifts"),
        ("b.csv", "room,seats,near\nOak,8,\n", (8, ["tv", "projector"], []), "pantry to none"),
        ("b.csv", "room,TV,Video\nOak,no,yes\n", (8, ["projector", "video"], ["pantry"]), "video"),
        (
            "b.yaml",
            "- {room: Oak}\n- {room: Elm, capacity: 9, features: [tv]}\n",
            (8, ["tv", "projector"], ["pantry"]),
            "Added Elm.",
        ),
    ],
)
def test_reimport_keeps_absent_values_reports_changes_and_can_be_undone(
    harness, workspace, filename, text, expected_room, expected_note
):
    import_room_list(workspace, "a.csv", FULL_LIST)
    assert expected_note in import_room_list(workspace, filename, text).stdout
    assert list_room_tuples(harness)[0] == ("Oak", *expected_room)
    assert f"Undid the import of {filename}." in run_cli("undo", "--yes").stdout
    assert list_room_tuples(harness) == [("Oak", 8, ["tv", "projector"], ["pantry"])]


def test_undo_restores_sample_rooms_unless_an_added_room_is_booked(
    harness, workspace, database_backend
):
    sample_rooms = list_room_tuples(harness)
    import_room_list(workspace, "a.csv", "room,capacity\nA101,6\nOak,8\n")
    assert list_room_tuples(harness) == [("A101", 6, [], []), ("Oak", 8, [], [])]
    harness.overrides["user"] = "ana"
    harness.expect_result("book_room", when="tomorrow 2pm", room="Oak")
    assert "Oak now has bookings" in run_cli("undo", "--yes").stdout
    harness.expect_result("cancel_booking", id="BK-1001")
    assert run_cli("undo", "--yes").exit_code == 0
    assert list_room_tuples(harness) == sample_rooms


def test_lowered_capacity_names_the_bookings_that_no_longer_fit(
    harness, workspace, database_backend
):
    import_room_list(workspace, "a.csv", "room,capacity\nOak,30\n")
    harness.expect_result("book_room", when="tomorrow 2pm", people=20, repeat="weekly")
    harness.expect_result("book_room", when="tomorrow 4pm", people=8)
    result = import_room_list(workspace, "a.csv", "Room,Size,Seats\nOak,30,8\n", "--json").json
    assert result["changes"] == [{"room": "Oak", "field": "capacity", "old": 30, "new": 8}]
    assert result["notes"][-1].endswith("no longer fit: BK-1001 (20 people).")


def test_nested_yaml_merges_do_not_grow_exponentially(harness, workspace):
    anchors = [f"a{level + 1}: &a{level + 1} {{<<: [*a{level}, *a{level}]}}" for level in range(60)]
    text = "\n".join(["a0: &a0 {capacity: 4}", *anchors, "rooms: {Oak: *a60}"])
    import_room_list(workspace, "a.yaml", text)
    assert list_room_tuples(harness) == [("Oak", 4, [], [])]


def test_negative_floor_is_distinct_from_the_positive_one(harness, workspace):
    import_room_list(workspace, "a.csv", "room,capacity,floor\nOak,4,1\nVault,6,−1\n")
    for near, expected_names in {"floor 1": ["Oak"], "level -1": ["Vault"]}.items():
        rooms = harness.expect_result("find_rooms", when="Friday", near=near)["rooms"]
        assert [room["room"] for room in rooms] == expected_names

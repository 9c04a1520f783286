"""Tests for JSON decimals, and for the cell formats of binary workbooks."""

import random
import struct
import zipfile

import pytest
import xlrd
import xlwt


@pytest.mark.usefixtures("table_size")
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    "number", ["12345678901234.5678", "-0.12345678901234567891", "9007199254740993.5"]
)
def test_json_decimal_is_exact(execute_query, workspace, name, number):
    objects = [
        *['{"text": "a", "amount": 1.5}'] * 3,
        rf'{{"text": "\"{number}\\", "amount":{number}}}',
        '{"text": "b", "amount": 0.0000001}',
    ]
    text = f"[{',\n'.join(objects)}]" if name == "a.json" else "\n".join(objects)
    (path := workspace / name).write_text(text)
    result = execute_query(path, "FROM data")
    assert (result.rows[3], result.notes) == ([f'"{number}\\', number], [])


@pytest.mark.parametrize("spec", ["", ".16g", ".17g"])
def test_printed_floats_stay_floats(execute_query, spec):
    rng = random.Random(0)
    numbers = [format(rng.uniform(-1, 1) * 10 ** rng.randint(2, 9), spec) for _ in range(900)]
    result = execute_query("\n".join(["amount", *numbers]), "FROM data")
    assert result.rows == [[float(number)] for number in numbers]


def test_rounded_nested_json_decimal_is_reported(execute_query, workspace):
    (path := workspace / "a.jsonl").write_text(
        '{"id": 1, "a": {"b": 12345678901234.5678}, "c": [0.5]}'
    )
    assert execute_query(path, "FROM data").notes == [
        "The decimals nested in a are read as floats, with about 15 significant digits."
    ]


def write_xls(path, cells):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    sheet.write(0, 0, "value")
    for row_index, (number, code) in enumerate(cells, 1):
        sheet.write(row_index, 0, number, xlwt.easyxf(num_format_str=code))
    workbook.save(path)


def pack_record(record_type, payload=b""):
    type_bytes = [record_type] if record_type < 128 else [record_type & 127 | 128, record_type >> 7]
    return bytes([*type_bytes, len(payload)]) + payload


def pack_string(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def write_xlsb(path, cells):
    formats, styles = b"", pack_record(47, bytes(16))
    rows = pack_record(0, bytes(17)) + pack_record(6, bytes(8) + pack_string("value"))
    for index, (number, code) in enumerate(cells, 1):
        formats += pack_record(44, struct.pack("<H", 163 + index) + pack_string(code))
        styles += pack_record(47, struct.pack("<2H12x", 0, 163 + index))
        rows += pack_record(0, struct.pack("<I13x", index))
        rows += pack_record(5, struct.pack("<2Id", 0, index, number))
    members = {
        "_rels/.rels": '<Relationships><Relationship Id="rId1" Target="xl/workbook.bin" Type="http:'
        '//schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/>'
        "</Relationships>",
        "xl/_rels/workbook.bin.rels": '<Relationships><Relationship Id="rId1"'
        ' Target="worksheets/sheet1.bin" Type="http://schemas.openxmlformats.org/officeDocument/'
        '2006/relationships/worksheet"/></Relationships>',
        "xl/workbook.bin": pack_record(156, bytes(8) + pack_string("rId1") + pack_string("Data"))
        + pack_record(144)
        + pack_record(157, bytes(26))
        + pack_record(132),
        "xl/styles.bin": pack_record(615, struct.pack("<I", len(cells)))
        + formats
        + pack_record(616)
        + pack_record(626, struct.pack("<I", 1))
        + pack_record(47, bytes(16))
        + pack_record(627)
        + pack_record(617, struct.pack("<I", len(cells) + 1))
        + styles
        + pack_record(618),
        "xl/worksheets/sheet1.bin": pack_record(148, struct.pack("<4I", 0, len(cells), 0, 0))
        + pack_record(145)
        + rows
        + pack_record(146)
        + pack_record(130),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.fixture(params=["a.xls", "a.xlsb"])
def create_binary_workbook(request, workspace):
    def save_workbook(cells):
        path = workspace / request.param
        (write_xls if path.suffix == ".xls" else write_xlsb)(path, cells)
        return path

    return save_workbook


def test_mixed_currency_formats_are_not_summed(create_binary_workbook, get_query_error):
    path = create_binary_workbook([(10, '"$"0'), (20, "[$€-407]0"), (30, "¥0")])
    assert "mixes $, €, ¥" in get_query_error(path, "SELECT sum(value) FROM data")


def test_single_currency_format_is_summed(create_binary_workbook, execute_query):
    path = create_binary_workbook([(10.5, '"$"0.00'), (20, '"$"0.00')])
    result = execute_query(path, "SELECT sum(value) FROM data")
    assert (result.rows, result.notes) == ([[30.5]], ["Read value as numbers with the unit $."])


def test_zero_padding_is_kept(create_binary_workbook, execute_query):
    path = create_binary_workbook([(2134, "00000"), (90210, "00000")])
    assert execute_query(path, "FROM data").rows == [["02134"], ["90210"]]


def test_unreadable_xls_formats_are_reported(execute_query, workspace, monkeypatch):
    def raise_error(*args, **options):
        raise xlrd.XLRDError

    write_xls(path := workspace / "a.xls", [(10, '"$"0'), (20, "¥0")])
    monkeypatch.setattr(xlrd, "open_workbook", raise_error)
    [note] = execute_query(path, "SELECT sum(value) FROM data").notes
    assert "Cannot read the cell formats of a.xls" in note

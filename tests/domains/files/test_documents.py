"""Tests for the text of DOCX and PDF files, and for the limits on conversion."""

import gzip
import resource
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

from support.documents import build_docx, build_paragraph, build_pdf, build_run, draw_text

REVISION = 'w:id="1" w:author="Ann" w:date="2027-03-01T00:00:00Z"'
SUPERSCRIPT = '<w:vertAlign w:val="superscript"/>'
BOX_CONTENT = f"<w:txbxContent>{build_paragraph('Boxed')}</w:txbxContent>"
TEXT_BOX = (
    '<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wp:anchor><wp:positionH>'
    "<wp:posOffset>914400</wp:posOffset></wp:positionH><a:graphic><a:graphicData><wps:wsp>"
    f"<wps:txbx>{BOX_CONTENT}</wps:txbx></wps:wsp></a:graphicData></a:graphic></wp:anchor>"
    f"</w:drawing></mc:Choice><mc:Fallback><w:pict><v:shape><v:textbox>{BOX_CONTENT}</v:textbox>"
    "</v:shape></w:pict></mc:Fallback></mc:AlternateContent></w:r>"
)


def build_field(instruction, result="", form_data=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{form_data}</w:ffData></w:fldChar></w:r>'
        + (
            instruction
            if instruction.startswith("<")
            else f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
        )
        + f'<w:r><w:fldChar w:fldCharType="separate"/></w:r>{build_run(result)}'
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def build_control(content, properties=""):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def build_cell(text, properties=""):
    content = text if text.startswith("<") else build_paragraph(text)
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{content}</w:tc>"


def build_table(*rows):
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


def build_list_item(text, level=0, list_id=1):
    return build_paragraph(
        text, properties=f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
    )


NUMBERING = (
    '<w:abstractNum w:abstractNumId="0">'
    + "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="{start}"/><w:numFmt w:val="{number_format}"/>'
        f'<w:lvlText w:val="{template}"/></w:lvl>'
        for level, (start, number_format, template) in enumerate(
            [
                (4, "decimal", "%1."),
                (1, "lowerLetter", "%1(%2)"),
                (9, "upperRoman", "%3"),
                (1, "bullet", "\uf0b7"),
            ]
        )
    )
    + '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    '<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0">'
    '<w:startOverride w:val="1"/></w:lvlOverride></w:num>'
)
DOCX_CASES = {
    "text box": (build_paragraph("Body", TEXT_BOX), {}, "Body\nBoxed"),
    "superscript": (
        build_paragraph(
            "10",
            build_run("2", SUPERSCRIPT),
            " H",
            build_run("2", '<w:vertAlign w:val="subscript"/>'),
            "O 2",
            build_run("k", SUPERSCRIPT),
            " 1",
            build_run("st", SUPERSCRIPT),
        ),
        {},
        "10² H₂O 2^k 1st",
    ),
    "header and footer": (
        build_paragraph("Body") + '<w:sectPr><w:headerReference w:type="default" r:id="header1"/>'
        '<w:headerReference w:type="first" r:id="header2"/>'
        '<w:footerReference w:type="default" r:id="footer1"/></w:sectPr>',
        {
            "header1": build_paragraph("Draft"),
            "header2": build_paragraph("Unused"),
            "footer1": build_paragraph("Acme"),
        },
        "[Header] Draft\nBody\n[Footer] Acme",
    ),
    "notes": (
        build_paragraph(
            "Costs 10",
            f'<w:r><w:rPr>{SUPERSCRIPT}</w:rPr><w:footnoteReference w:id="7"/></w:r>',
            '<w:r><w:endnoteReference w:id="2"/></w:r>',
        ),
        {
            "footnotes": f'<w:footnote w:id="7">{build_paragraph("Net")}</w:footnote>',
            "endnotes": f'<w:endnote w:id="2">{build_paragraph("Source")}</w:endnote>',
        },
        "Costs 10[Footnote 1][Endnote 1]\n[Footnote 1] Net\n[Endnote 1] Source",
    ),
    "comment": (
        build_paragraph("Pay", '<w:r><w:commentReference w:id="0"/></w:r>'),
        {"comments": f'<w:comment w:id="0" w:author="Ann">{build_paragraph("When?")}</w:comment>'},
        "Pay[Comment 1]\n[Comment 1] Ann: When?",
    ),
    "tracked changes": (
        build_paragraph(
            f"<w:moveFrom {REVISION}>{build_run('Moved')}</w:moveFrom>",
            "Pay ",
            f"<w:del {REVISION}><w:r><w:delText>30</w:delText><w:tab/></w:r></w:del>",
            properties=f"<w:rPr><w:del {REVISION}/></w:rPr>",
        )
        + build_paragraph(f"<w:ins {REVISION}>{build_run('60')}</w:ins>")
        + build_paragraph(f"<w:moveTo {REVISION}>{build_run('Moved')}</w:moveTo>")
        + build_table(
            f"<w:trPr><w:del {REVISION}/></w:trPr>{build_cell('Old')}", build_cell("New")
        ),
        {},
        "Pay 60\nMoved\nNew",
    ),
    "tracked formatting": (
        build_paragraph(
            "10",
            build_run("2", f"<w:rPrChange {REVISION}><w:rPr>{SUPERSCRIPT}</w:rPr></w:rPrChange>"),
        ),
        {},
        "102",
    ),
    "content controls": (
        build_control(build_paragraph("Name: ", build_control(build_run("Pat"))))
        + build_table(build_cell("Size") + build_control(build_cell("Large"))),
        {},
        "Name: Pat\nSize | Large",
    ),
    "form fields": (
        build_paragraph(
            build_field("FORMTEXT", "Pat ", "<w:textInput/>"),
            build_field("FORMCHECKBOX", "", "<w:checkBox><w:checked/></w:checkBox>"),
            build_field("FORMCHECKBOX", "", '<w:checkBox><w:default w:val="0"/></w:checkBox>'),
            build_field(
                "FORMDROPDOWN",
                "",
                '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Red"/>'
                '<w:listEntry w:val="Blue"/></w:ddList>',
            ),
        ),
        {},
        "Pat ☒☐Blue",
    ),
    "computed fields": (
        build_paragraph(
            f'<w:fldSimple w:instr="MERGEFIELD name">{build_run("Pat ")}</w:fldSimple>',
            build_field(build_field("MERGEFIELD gender", "F"), "her"),
        ),
        {},
        "Pat her",
    ),
    "hidden and struck text": (
        build_paragraph(
            build_run("Hidden", "<w:vanish/>"),
            build_run("Styled", '<w:rStyle w:val="Child"/>'),
            build_run("90", "<w:strike/>"),
            build_run(" 70", '<w:vanish w:val="0"/>'),
        ),
        {
            "styles": '<w:style w:type="character" w:styleId="Base"><w:rPr><w:vanish/></w:rPr>'
            '</w:style><w:style w:type="character" w:styleId="Child"><w:basedOn w:val="Base"/>'
            "</w:style>"
        },
        "~~90~~ 70",
    ),
    "special characters": (
        build_paragraph(
            "<w:r><w:t>A</w:t><w:noBreakHyphen/><w:t>1</w:t><w:tab/><w:t>co</w:t><w:softHyphen/>"
            '<w:t>op</w:t><w:br/><w:sym w:font="Wingdings" w:char="F0FE"/><w:t>5</w:t>'
            '<w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t></w:r>',
            properties='<w:tabs><w:tab w:val="left" w:pos="720"/></w:tabs>',
        ),
        {},
        "A-1\tcoop\n☑5μg",
    ),
    "equation": (
        build_paragraph(
            "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:sSup><m:e><m:r><m:t>10"
            "</m:t></m:r></m:e><m:sup><m:r><m:t>3</m:t></m:r></m:sup></m:sSup></m:den></m:f>"
            "</m:oMath>"
        ),
        {},
        "(1)/(10³)",
    ),
    "merged and nested cells": (
        build_table(
            build_cell("Wide", '<w:gridSpan w:val="2"/>') + build_cell("C"),
            build_cell(build_table(build_cell("x") + build_cell("y")) + build_paragraph())
            + build_cell("B")
            + build_cell("5"),
        ),
        {},
        "Wide |  | C\nx | y | B | 5",
    ),
    "list numbers": (
        "".join(map(build_list_item, "ABCDEFG", [0, 1, 1, 0, 1, 2, 3], strict=True))
        + build_list_item("H", 0, 2)
        + build_paragraph("I", properties='<w:pStyle w:val="Clause"/>'),
        {
            "numbering": NUMBERING,
            "styles": '<w:style w:type="paragraph" w:styleId="Clause"><w:pPr><w:numPr>'
            '<w:numId w:val="2"/></w:numPr></w:pPr></w:style>',
        },
        "4. A\n4(a) B\n4(b) C\n5. D\n5(a) E\nIX F\n• G\n1. H\n2. I",
    ),
    "SmartArt": (
        build_paragraph(
            "Steps", '<w:r><w:drawing><dgm:relIds r:dm="diagramData"/></w:drawing></w:r>'
        ),
        {"diagramData": "<dgm:pt><dgm:t><a:p><a:r><a:t>Plan</a:t></a:r></a:p></dgm:t></dgm:pt>"},
        "Steps\nPlan",
    ),
}


@pytest.mark.parametrize("case", DOCX_CASES)
def test_docx_text_is_what_word_shows(harness, create_file, case):
    body, parts, expected_text = DOCX_CASES[case]
    create_file("a.docx", build_docx(body, **parts))
    assert harness.expect_result("read_file", path="a.docx")["text"] == expected_text + "\n"


def build_widget(name, x, y, entries, width=150):
    return f"/Subtype /Widget /T ({name}) /Rect [{x} {y - 4} {x + width} {y + 14}] {entries}"


def test_pdf_form_values_follow_their_labels(harness, create_file):
    labels = draw_text(
        (50, 700, "Name:"),
        (300, 700, "City:"),
        (70, 670, "Member"),
        (220, 670, "Guest"),
        (50, 640, "Plan:"),
        (50, 610, "PIN:"),
        (50, 580, "Remarks"),
        (50, 500, "Signed:"),
    )
    check_box = "/FT /Btn /V /{0} /AS /{0} /AP << /N << /Yes 3 0 R /Off 3 0 R >> >>"
    annotations = [
        build_widget("f2", 340, 700, "/FT /Tx /V <FEFF005A00FC0072006900630068>"),
        build_widget("f1", 100, 700, "/FT /Tx /V (Pat Doe)"),
        build_widget("f3", 50, 670, check_box.format("Yes"), width=14),
        build_widget("f4", 200, 670, check_box.format("Off"), width=14),
        build_widget("f5", 100, 640, "/FT /Ch /Ff 131072 /Opt [[(1) (Basic)] [(2) (Gold)]] /V (2)"),
        build_widget("f6", 100, 610, "/FT /Tx /Ff 8192 /V (1234)"),
        build_widget("f7", 50, 555, "/FT /Tx /TU (Notes) /V (None)"),
        build_widget("f8", 50, 400, "/FT /Tx /F 2 /V (Hidden)"),
        "/Subtype /FreeText /Rect [100 496 200 514] /Contents (P. Doe)",
        "/Subtype /Text /Rect [50 300 70 320] /Contents (Check this)",
    ]
    create_file("form.pdf", build_pdf(labels, annotations))
    assert harness.expect_result("read_file", path="form.pdf")["text"].splitlines() == [
        "Name: Pat Doe City: Zürich",
        "☒ Member ☐ Guest",
        "Plan: Gold",
        "PIN:",
        "Remarks",
        "Notes: None",
        "Signed: P. Doe",
        "[Comment: Check this]",
    ]


@pytest.mark.parametrize(
    ("labels", "has_form"),
    [([], True), ([(50, 700, "Name:")], False)],
    ids=["unlabelled", "merged"],
)
def test_pdf_field_is_read_without_label_or_form(harness, create_file, labels, has_form):
    widget = build_widget("Name", 100, 700, "/FT /Tx /V (Pat Doe)")
    create_file("form.pdf", build_pdf(draw_text(*labels), [widget], has_form=has_form))
    assert harness.expect_result("read_file", path="form.pdf")["text"] == "Name: Pat Doe\n"


def build_deflate_stream(block, repeat_count):
    """Return raw DEFLATE data for `block` repeated `repeat_count` times, compressing it once."""
    compressor = zlib.compressobj(9, wbits=-15)
    compressed_block = compressor.compress(block) + compressor.flush(zlib.Z_FULL_FLUSH)
    return compressed_block * repeat_count + compressor.flush()


def write_oversized_docx(path, declared_size):
    path.write_bytes(build_docx(""))
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["word/document.xml"] = build_deflate_stream(b" " * 10**6, 2000)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
        member = archive.getinfo("word/document.xml")
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, declared_size


def write_oversized_pdf(path, block, repeat_count, page_count=1):
    content = b"\x78\xda" + build_deflate_stream(block, repeat_count) + struct.pack(">I", 0)
    path.write_bytes(
        build_pdf(content, stream_options="/Filter /FlateDecode", page_count=page_count)
    )


OVERSIZED_FILES = {
    "large.docx": (lambda path: write_oversized_docx(path, 2 * 10**9), "limit of 50 MB of XML"),
    "false-size.docx": (lambda path: write_oversized_docx(path, 1000), "corrupt"),
    "large.pdf": (lambda path: write_oversized_pdf(path, b" " * 10**6, 2000), "limit of 600 MB"),
    "slow.pdf": (lambda path: write_oversized_pdf(path, b"q Q " * 10**5, 20, 500), "of CPU time"),
    "large.log.gz": (
        lambda path: path.write_bytes(gzip.compress(b"line\n" * 200_000) * 2000),
        "limit of 500 MB of text",
    ),
}


@pytest.mark.parametrize("name", OVERSIZED_FILES)
def test_oversized_file_is_refused_under_memory_and_cpu_limits(workspace, name):
    write_file, expected_message = OVERSIZED_FILES[name]
    write_file(workspace / name)

    def limit_resources():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    code = (
        "import sys; from agentkit.settings import Settings;"
        " from agentkit.workspace.path_policy import Workspace;"
        " Workspace.from_settings(Settings.load()).read_text(sys.argv[1])"
    )
    process = subprocess.run(
        [sys.executable, "-c", code, name],
        capture_output=True,
        text=True,
        preexec_fn=limit_resources,
    )
    assert expected_message in process.stderr.splitlines()[-1]


def test_search_continues_after_document_that_crashes_converter(harness, create_file, workspace):
    write_oversized_pdf(workspace / "a.pdf", b" " * 10**6, 2000)
    create_file("b.pdf", build_pdf(draw_text((50, 700, "needle"))))
    result = harness.expect_result("search_files", pattern="needle")
    assert [match["path"] for match in result["matches"]] == ["b.pdf"]
    assert result["skipped"] == [{"reason": "too large", "count": 1, "paths": ["a.pdf"]}]

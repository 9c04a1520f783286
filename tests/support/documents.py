"""Builders of DOCX and PDF files from their raw markup."""

import io
import zipfile

OFFICE = "http://schemas.openxmlformats.org"
RELATIONSHIP_TYPES = f"{OFFICE}/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIP_TYPES}"'
    f' xmlns:mc="{OFFICE}/markup-compatibility/2006" xmlns:m="{OFFICE}/officeDocument/2006/math"'
    f' xmlns:wp="{OFFICE}/drawingml/2006/wordprocessingDrawing"'
    f' xmlns:a="{OFFICE}/drawingml/2006/main" xmlns:dgm="{OFFICE}/drawingml/2006/diagram"'
    ' xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"'
    ' xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'
    ' xmlns:v="urn:schemas-microsoft-com:vml"'
)


def build_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def build_paragraph(*items, properties=""):
    """Return a paragraph of `items`, each of which is XML or the text of a run."""
    content = "".join(item if item.startswith("<") else build_run(item) for item in items)
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def build_docx(body, **parts):
    """Return a DOCX file. Each key of `parts`, such as `header1`, is a part's name and its id."""
    root_tags = {"header": "hdr", "footer": "ftr"}
    types = {name: name.rstrip("0123456789") for name in parts}
    content_type = "application/vnd.openxmlformats-officedocument.wordprocessingml"

    def build_relationships(entries):
        items = "".join(
            f'<Relationship Id="{id}" Type="{RELATIONSHIP_TYPES}/{kind}" Target="{target}"/>'
            for id, kind, target in entries
        )
        return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{items}</Relationships>'

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        overrides = "".join(
            f'<Override PartName="/word/{name}.xml" ContentType="{content_type}.{kind}+xml"/>'
            for name, kind in (types | {"document": "document.main"}).items()
        )
        archive.writestr(
            "[Content_Types].xml",
            f'<Types xmlns="{OFFICE}/package/2006/content-types"><Default Extension="rels"'
            f' ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{overrides}'
            "</Types>",
        )
        archive.writestr(
            "_rels/.rels", build_relationships([("main", "officeDocument", "word/document.xml")])
        )
        archive.writestr(
            "word/_rels/document.xml.rels",
            build_relationships((name, kind, f"{name}.xml") for name, kind in types.items()),
        )
        archive.writestr(
            "word/document.xml", f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>"
        )
        for name, content in parts.items():
            tag = root_tags.get(types[name], name)
            archive.writestr(f"word/{name}.xml", f"<w:{tag} {NAMESPACES}>{content}</w:{tag}>")
    return buffer.getvalue()


def build_pdf(content, annotations=(), *, stream_options="", has_form=True, page_count=1):
    """Return a PDF whose pages share the content stream `content` and have `annotations`."""
    references = " ".join(f"{4 + index} 0 R" for index in range(len(annotations)))
    page_references = " ".join(f"{4 + len(annotations) + index} 0 R" for index in range(page_count))
    form = f"/AcroForm << /Fields [{references}] >>" if annotations and has_form else ""
    page = (
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 3 0 R /Annots"
        f" [{references}] /Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont"
        " /Helvetica >> >> >> >>"
    )
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {form} >>".encode(),
        f"<< /Type /Pages /Kids [{page_references}] /Count {page_count} >>".encode(),
        f"<< /Length {len(content)} {stream_options} >>\nstream\n".encode()
        + content
        + b"\nendstream",
        *(f"<< /Type /Annot {annotation} >>".encode() for annotation in annotations),
        *[page.encode()] * page_count,
    ]
    data, offsets = bytearray(b"%PDF-1.7\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(len(data))
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    size = len(objects) + 1
    trailer = (
        f"xref\n0 {size}\n0000000000 65535 f \n{table}trailer\n<< /Size {size} /Root 1 0 R >>\n"
        f"startxref\n{len(data)}\n%%EOF\n"
    )
    return bytes(data) + trailer.encode()


def draw_text(*items):
    """Return a PDF content stream that draws each (x, y, text) of `items`."""
    return "\n".join(f"BT /F 12 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in items).encode()

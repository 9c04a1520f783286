"""Text of a PDF: page content, with form values and annotations at their position on the page."""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from agentkit.workspace.document_reader import UnreadableFileError

_TOGGLE_TYPES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICE_TYPES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_VALUELESS_TYPES = (raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE)
_INVISIBLE_FLAGS = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


@dataclass(frozen=True)
class _Annotation:
    box: _Box
    text: str
    field_name: str = ""
    is_toggle: bool = False

    @property
    def labelled_text(self) -> str:
        return f"{self.field_name}: {self.text}" if self.field_name else self.text


def extract_pdf_text(path: Path) -> str:
    page_texts, scanned_indexes = [], []
    try:
        with pypdfium2.PdfDocument(path) as document:
            document.init_forms()
            for index, page in enumerate(document):
                page_texts.append(_extract_page_text(page, document.formenv).strip("\r\n").rstrip())
                if not page_texts[-1] and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    scanned_indexes.append(index)
                page.close()
    except pypdfium2.PdfiumError as error:
        raise UnreadableFileError(
            f"Cannot read {path.name} as a PDF: it is corrupt or password-protected. "
            "Save a copy without a password."
        ) from error
    if any(page_texts):
        for index in scanned_indexes:
            page_texts[index] = f"[Page {index + 1} is an image without text.]"
    # PDFium marks a hyphen at the end of a line with a control character.
    return ("\n\n".join(page_texts) + "\n").replace("\x02", "-").replace("\0", "")


def _extract_page_text(page: Any, form: Any) -> str:
    text_page = page.get_textpage()
    annotations = sorted(
        _list_annotations(page, form),
        key=lambda annotation: (-round(annotation.box.top), annotation.box.left),
    )
    if not annotations:
        return str(text_page.get_text_bounded())
    characters = [
        chr(raw.FPDFText_GetUnicode(text_page, index)) for index in range(text_page.count_chars())
    ]
    boxes = {
        index: _Box(*text_page.get_charbox(index, loose=True))
        for index, character in enumerate(characters)
        if not character.isspace()
    }
    # Each key is the index of the character before which its annotations are inserted.
    inline_annotations: defaultdict[int, list[_Annotation]] = defaultdict(list)
    inserted_lines: defaultdict[int, list[str]] = defaultdict(list)
    for annotation in annotations:
        if (index := _find_label_boundary(annotation, boxes)) is not None:
            inline_annotations[index].append(annotation)
        else:
            index = _find_preceding_line_end(annotation.box, boxes, characters)
            inserted_lines[index].append(annotation.labelled_text)
    pieces = []
    for index, character in enumerate([*characters, ""]):
        if group := inline_annotations.get(index):
            # Several fields beside one label, as in a table row, need their names.
            texts = [item.labelled_text if len(group) > 1 else item.text for item in group]
            prefix = " " if index and not characters[index - 1].isspace() else ""
            pieces.append(prefix + " | ".join(texts) + (" " if character.strip() else ""))
        pieces += [f"\n{line}" if index else f"{line}\n" for line in inserted_lines.get(index, ())]
        pieces.append(character)
    # PDFium returns a character outside the BMP as a surrogate pair.
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _find_label_boundary(annotation: _Annotation, boxes: dict[int, _Box]) -> int | None:
    """Return the index that adjoins the label on the line of `annotation`, or None if it has none.

    A label precedes its field, except that a check box may precede its label.
    """
    field, distances = annotation.box, []
    for index, box in boxes.items():
        if field.bottom <= (box.bottom + box.top) / 2 <= field.top:
            if (box.left + box.right) / 2 < field.left:
                distances.append((field.left - box.right, index + 1))
            elif annotation.is_toggle:
                distances.append((box.left - field.right, index))
    return min(distances)[1] if distances else None


def _find_preceding_line_end(field: _Box, boxes: dict[int, _Box], characters: list[str]) -> int:
    """Return the index at which the nearest line above `field` ends, or 0 if there is none."""
    boxes_above = [(box.bottom, index) for index, box in boxes.items() if box.top > field.top]
    if not boxes_above:
        return 0
    start = min(boxes_above)[1]
    return next(
        (index for index in range(start, len(characters)) if characters[index] in "\r\n"),
        len(characters),
    )


def _list_annotations(page: Any, form: Any) -> Iterator[_Annotation]:
    """Yield the visible form fields, typed text and comments of `page` that have text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        handle, rectangle = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(handle, rectangle)
        left, right = sorted((rectangle.left, rectangle.right))
        bottom, top = sorted((rectangle.bottom, rectangle.top))
        box, subtype = _Box(left, bottom, right, top), raw.FPDFAnnot_GetSubtype(handle)
        if subtype == raw.FPDF_ANNOT_WIDGET:
            annotation = _read_form_field(handle, form, box)
        else:
            text = _read_string(raw.FPDFAnnot_GetStringValue, handle, b"Contents")
            if subtype in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
                text = ""
            elif text and subtype != raw.FPDF_ANNOT_FREETEXT:
                text = f"[Comment: {text}]"
            annotation = _Annotation(box, text)
        if annotation.text and not raw.FPDFAnnot_GetFlags(handle) & _INVISIBLE_FLAGS:
            yield annotation
        raw.FPDFPage_CloseAnnot(handle)


def _read_form_field(handle: Any, form: Any, box: _Box) -> _Annotation:
    field_type = raw.FPDFAnnot_GetFormFieldType(form, handle) if form else -1
    if field_type < 0:
        # Merging or splitting a PDF can keep the widgets and drop the form that lists them.
        name, value, state = (
            _read_string(raw.FPDFAnnot_GetStringValue, handle, key) for key in (b"T", b"V", b"AS")
        )
        if state:
            return _Annotation(box, "☐" if state == "Off" else "☒", name, is_toggle=True)
        return _Annotation(box, value, name)
    name = _read_string(raw.FPDFAnnot_GetFormFieldAlternateName, form, handle) or _read_string(
        raw.FPDFAnnot_GetFormFieldName, form, handle
    )
    if field_type in _TOGGLE_TYPES:
        mark = "☒" if raw.FPDFAnnot_IsChecked(form, handle) else "☐"
        return _Annotation(box, mark, name, is_toggle=True)
    value = _read_string(raw.FPDFAnnot_GetFormFieldValue, form, handle)
    if field_type in _CHOICE_TYPES:
        labels = [
            _read_string(raw.FPDFAnnot_GetOptionLabel, form, handle, index)
            for index in range(raw.FPDFAnnot_GetOptionCount(form, handle))
            if raw.FPDFAnnot_IsOptionSelected(form, handle, index)
        ]
        value = ", ".join(labels) or value
    elif field_type in _VALUELESS_TYPES or (
        raw.FPDFAnnot_GetFormFieldFlags(form, handle) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    ):
        value = ""
    return _Annotation(box, value, name)


def _read_string(function: Callable[..., int], *arguments: Any) -> str:
    """Call the PDFium `function` that fills a UTF-16 buffer after `arguments`, and decode it."""
    byte_count = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(byte_count)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), byte_count)
    return "\n".join(buffer.raw.decode("utf-16-le", "replace").rstrip("\0").strip().splitlines())

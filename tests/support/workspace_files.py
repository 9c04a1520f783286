"""Helpers that create and edit files in the test workspace."""

from pathlib import Path
from textwrap import dedent


def write_file(file_name, text):
    path = Path(file_name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip("\n"))
    return path


def replace_in_file(file_name, old_text, new_text):
    text = Path(file_name).read_text()
    assert old_text in text
    Path(file_name).write_text(text.replace(old_text, new_text))

"""A table with no header, whose rows start with a recording's name. Only a form that has one meaning is read."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from asr_scoring.interface.messages import InputError, quoted

# With a bar or a tab between its cells, or else with a name that has no spaces.
_NAME_THEN_TEXT = re.compile(r"([^,;\s]+)\s*[,;\s]\s*(.*)")
_CODE_THEN_TEXT = re.compile(r"([\w-]*\d[\w-]*)[,;\s]")  # Such as a speaker's id.


class BareRow(NamedTuple):
    name: str
    text: str
    speaker: str = ""


def cells_of(line: str) -> list[str]:
    line = line.strip(" \r\n")
    if delimiter := next((each for each in "|\t" if each in line), None):
        return [cell.strip() for cell in line.split(delimiter)]
    if not (found := _NAME_THEN_TEXT.fullmatch(line)):
        return [line]
    is_quoted = re.fullmatch(r'"([^"]|"")*"', found[2])  # As a spreadsheet saves a text with a comma.
    return [found[1], found[2][1:-1].replace('""', '"') if is_quoted else found[2]]


def bare_rows(path: Path, lines: Sequence[str]) -> list[BareRow]:
    rows = [cells_of(line) for line in lines]
    wide = [cells[1:] for cells in rows if any(cells[2:])]
    if not wide and not (len(rows) > 1 and all(_CODE_THEN_TEXT.match(cells[-1]) for cells in rows)):
        return [BareRow(name, "".join(text)) for name, *text in rows]
    if wide and all(len(cells) == 2 for cells in wide):
        padded = [[*cells, "", ""][:3] for cells in rows]
        second, third = zip(*wide, strict=True)
        if sum(_letters(a)[:3] == _letters(b)[:3] for a, b in wide) > len(wide) / 2:  # As written, and normalized.
            return [BareRow(name, text) for name, text, _ in padded]
        if _are_speakers(second, third):
            return [BareRow(name, text, speaker) for name, speaker, text in padded]
        if _are_speakers(third, second):
            return [BareRow(*cells) for cells in padded]
    raise InputError(
        f"{path} seems to have more columns than a file and its text, as in {quoted(lines[0])}. Add a header that "
        "names them, such as file_name, speaker and text."
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _are_speakers(names: Sequence[str], texts: Sequence[str]) -> bool:
    """Codes without spaces, which come again more often than the texts do."""
    are_codes = all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in names)
    return are_codes and (len(set(names)) < len(set(texts)) or all(" " in text for text in texts))

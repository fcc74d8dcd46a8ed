"""From bytes to text and lines, however a script, Excel or Notepad saved them."""

import os
import re
import warnings
from pathlib import Path

import charset_normalizer

from ..errors import InputError, InputWarning

MAX_FILE_BYTES = 256 * 2**20
MAX_TEXT_LENGTH = 100_000
MAX_ROWS = 1_000_000

LINE_END = re.compile(r"\r\n|\r|\n")
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF", b"{\\rtf")


def read_text(path: Path) -> str:
    if os.path.isdir(path):  # Windows would only say that permission is denied.
        raise InputError(f"{path} cannot be read: it is a folder.")
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > MAX_FILE_BYTES else file.read(MAX_FILE_BYTES + 1)
        if max(len(data), path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if data.startswith(_NOT_TEXT):
        raise InputError(f"{path} is a workbook, document or archive, not text. Save it as CSV or plain text.")
    # The library weighs what looks likely, and would take some valid UTF-8 for Windows-1252 if it had the choice.
    is_utf_8 = data.isascii() or data.decode("utf-8", "ignore").encode() == data
    encodings = ["utf_8"] if is_utf_8 else ["utf_16", "cp1252"]
    decoded = charset_normalizer.from_bytes(data, cp_isolation=encodings, preemptive_behaviour=False).best()
    if decoded is None or "\0" in (text := str(decoded))[:4]:
        raise InputError(f"{path} is not in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. Save it as UTF-8.")
    if decoded.encoding == "cp1252":
        # A stray byte in a UTF-8 file would otherwise garble every other accent in it, and the score with them.
        if not data.decode("utf-8", "ignore").isascii():
            line = data.decode("utf-8", "replace").partition("\ufffd")[0].count("\n") + 1
            raise InputError(f"{path}, row {line}: this is not UTF-8, though other parts are. Save it as UTF-8.")
        warnings.warn(f"{path.name} is not UTF-8 and was read as Windows-1252.", InputWarning, stacklevel=2)
    return text.replace("\n\ufeff", "\n")  # Files that were joined each bring their byte-order mark.


def split_lines(path: Path, text: str) -> list[str]:
    """Only CR and LF end a line: a form feed or U+2028 inside a transcript must not shift the rows after it."""
    lines = LINE_END.split(text, MAX_ROWS + 1)
    if not lines[-1]:
        lines.pop()
    check_row_count(path, len(lines))
    return lines


def check_row_count(path: Path, count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")


def check_length(where: str, text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"{where}: a text of {len(text):,} characters is past the limit of {MAX_TEXT_LENGTH:,}.")
    return text

"""From bytes to text and lines, however a script, Excel or Notepad saved them."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from ..errors import InputError, InputWarning
from .unpacking import MAX_FILE_BYTES, too_large, unpacked

MAX_TEXT_LENGTH = 100_000
MAX_ROWS = 1_000_000

LINE_END = re.compile(r"\r\n|\r|\n")
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF", b"PAR1", b"ARROW1", b"{\\rtf")
# In any other language, a file that is not Unicode is in a code page of its own, which would be read as other letters.
_WRITTEN_IN_WINDOWS_1252 = (
    "af br ca da de en es eu fi fil fo fr ga gd gl id is it la lb ms nb nl nn no oc pt rm sq sv sw"
)
_is_western = ContextVar("is_western", default=True)


@contextmanager
def written_in(*languages: str | None) -> Iterator[None]:
    """For the files that are read meanwhile. None is English."""
    western = _WRITTEN_IN_WINDOWS_1252.split()
    token = _is_western.set(all(re.split("[-_]", tag or "en")[0].lower() in western for tag in languages))
    try:
        yield
    finally:
        _is_western.reset(token)


def read_text(path: Path) -> str:
    if os.path.isdir(path):  # Windows would only say that permission is denied.
        raise InputError(f"{path} cannot be read: it is a folder.")
    try:
        if (data := unpacked(path, MAX_FILE_BYTES + 1)) is None:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise too_large(path)
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise too_large(path)
    if data.startswith(_NOT_TEXT):
        raise InputError(
            f"{path} is a workbook, document or archive, not text. If it is .xlsx, .parquet or .gz, give it that "
            "ending. Otherwise save it as CSV or plain text."
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = _not_utf_8(path, data)
    if "\0" in text[:4]:
        raise _save_as_utf_8(path)
    return text.replace("\n\ufeff", "\n")  # Files that were joined each bring their byte-order mark.


def _not_utf_8(path: Path, data: bytes) -> str:
    import charset_normalizer

    encodings = ["utf_16", *["cp1252"] * _is_western.get()]
    if not (decoded := charset_normalizer.from_bytes(data, cp_isolation=encodings, preemptive_behaviour=False).best()):
        raise _save_as_utf_8(path)
    if decoded.encoding == "cp1252":
        # A stray byte in a UTF-8 file would otherwise garble every other accent in it, and the score with them.
        if not data.decode("utf-8", "ignore").isascii():
            line = data.decode("utf-8", "replace").partition("\ufffd")[0].count("\n") + 1
            raise InputError(f"{path}, row {line}: this is not UTF-8, though other parts are. Save it as UTF-8.")
        warnings.warn(f"{path.name} is not UTF-8 and was read as Windows-1252.", InputWarning, stacklevel=2)
    return str(decoded)


def _save_as_utf_8(path: Path) -> InputError:
    return InputError(f"{path} is not in UTF-8. Save it as UTF-8; Excel calls that CSV UTF-8.")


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

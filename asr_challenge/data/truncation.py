"""Finds audio files that have lost their end. The decoder reads such a WAV, AIFF, Ogg or MP3 without complaint."""

import os
from pathlib import Path
from typing import BinaryIO

_LENGTH_UNKNOWN = 0x7FFF0000  # Recorders that write to a pipe declare about this many bytes, or more.
_HEADER_SLACK = 64  # Some writers count their own header in the length.
_LONGEST_OGG_PAGE = 65_307
_OGG_PAGE_HEADER = 27
_XING_HAS_FRAME_COUNT, _XING_HAS_BYTE_COUNT = 1, 2


def is_cut_short(path: Path) -> bool:
    """False where it cannot be known, as for an MP3 that declares no length."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(10)
        if start.startswith(b"OggS"):
            return _ends_within_an_ogg_page(file, size)
        if start.startswith((b"RIFF", b"FORM")):
            declared = 8 + int.from_bytes(start[4:8], "little" if start.startswith(b"RIFF") else "big")
        else:
            declared = _declared_by_an_mp3(file, start)
    return size + _HEADER_SLACK < declared < _LENGTH_UNKNOWN


def _ends_within_an_ogg_page(file: BinaryIO, size: int) -> bool:
    file.seek(-min(size, _LONGEST_OGG_PAGE), os.SEEK_END)
    tail = file.read()
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    if len(page) < _OGG_PAGE_HEADER:
        return True
    segments = page[_OGG_PAGE_HEADER - 1]
    return len(page) < _OGG_PAGE_HEADER + segments + sum(page[_OGG_PAGE_HEADER : _OGG_PAGE_HEADER + segments])


def _declared_by_an_mp3(file: BinaryIO, start: bytes) -> int:
    """From the Xing header in its first frame, which follows any ID3 tag. 0 if there is none."""
    tag_bytes = 0
    if start.startswith(b"ID3"):  # Its length is in four bytes of seven bits each.
        tag_bytes = 10 + sum(byte << shift for byte, shift in zip(start[6:], (21, 14, 7, 0), strict=False))
    file.seek(tag_bytes)
    frame = file.read(64)
    at = max(frame.find(b"Xing"), frame.find(b"Info"))
    if not frame.startswith(b"\xff") or at < 0:
        return 0
    flags = int.from_bytes(frame[at + 4 : at + 8], "big")
    at += 12 if flags & _XING_HAS_FRAME_COUNT else 8
    # Some encoders count the tag in this figure and some do not, so it is not added.
    return int.from_bytes(frame[at : at + 4], "big") if flags & _XING_HAS_BYTE_COUNT else 0

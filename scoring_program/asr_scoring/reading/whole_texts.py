"""Files that hold the transcript of one recording: subtitles, Whisper's JSON, or running text."""

import html
import io
import json
import re
from contextlib import suppress

from ..errors import InputError
from .source import Source

_CUE_TIMES = re.compile(r"^\s*(\d+:)?\d+:\d+[.,]\d+\s*-->", re.MULTILINE)
_POSITION = re.compile(r"\{\\[^{}]*\}")  # Such as {\an8}.
_SEGMENTS = ("segments", "transcription", "chunks")  # Whisper's, whisper.cpp's, and those of transformers.


def has_cues(text: str) -> bool:
    return "-->" in text and bool(_CUE_TIMES.search(text, endpos=10_000))


def of_subtitles(source: Source) -> str:
    import webvtt

    text = "\n".join(source.lines).strip()
    if not text:
        return ""
    is_vtt = text.startswith("WEBVTT")
    problem = f"{source.path} is not a whole {'VTT' if is_vtt else 'SRT'} file"
    try:
        cues = webvtt.from_buffer(io.StringIO(text + "\n\n"), format="vtt" if is_vtt else "srt").captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InputError(f"{problem} ({error}).") from None
    # The library passes over what it cannot read.
    if (times := len(_CUE_TIMES.findall(text))) > len(cues):
        raise InputError(f"{problem}: only {len(cues):,} of its {times:,} cues can be read.")
    return " ".join(html.unescape(_POSITION.sub("", " ".join(cue.text for cue in cues))).split())


def of_whisper(source: Source) -> str | None:
    """None unless the whole file is one such result."""
    with suppress(ValueError, RecursionError, TypeError, KeyError, AttributeError):
        result = json.loads(source.text)
        if segments := next((key for key in _SEGMENTS if isinstance(result.get(key), list)), None):
            parts = [result["text"]] if "text" in result else [each["text"] for each in result[segments]]
            return " ".join(" ".join(parts).split())
        if set(result) <= {"text", "language", "duration", "usage"}:
            return " ".join(result["text"].split())
    return None

"""<split>_streaming.ctm: when each word of the streamed utterances is spoken, in NIST's CTM format.

<id> <channel> <start> <duration> <word> [<confidence>]      in seconds from the start of the clip
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, first_few, quoted
from .source import Source
from .values import parse_number

_FIELDS_AFTER_THE_ID = 4


class SpokenWord(NamedTuple):
    text: str
    start: float
    end: float


WordTimes = Mapping[str, Sequence[SpokenWord]]  # By id, in the order of their times.


def word_times_beside(streaming_manifest: Path) -> Path:
    return streaming_manifest.with_suffix(".ctm")


def read_word_times(streaming_manifest: Path, ids: Collection[str]) -> WordTimes:
    """Empty if there is no such file. Lines of other utterances are passed over."""
    if not (path := word_times_beside(streaming_manifest)).exists():
        return {}
    by_fields = {tuple(id_.split()): id_ for id_ in ids}  # An id may have spaces.
    lengths = sorted(set(map(len, by_fields)), reverse=True)
    lines = {number: line.split() for number, line in Source(path).filled_lines.items() if not line.startswith(";;")}
    found = defaultdict(list)
    for number, fields in lines.items():
        where = f"{path}, row {number}"
        if len(fields) <= _FIELDS_AFTER_THE_ID:
            raise InputError(f"{where}: a CTM line has an id, a channel, a start, a duration and a word.")
        fitting = (n for n in lengths if len(fields) - n >= _FIELDS_AFTER_THE_ID and tuple(fields[:n]) in by_fields)
        if length := next(fitting, 0):
            start, duration, word = fields[length + 1 : length + _FIELDS_AFTER_THE_ID]
            begins, lasts = parse_number(where, "the start", start), parse_number(where, "the duration", duration)
            if min(begins, lasts) < 0:
                raise InputError(f"{where}: the start or the duration is negative.")
            found[by_fields[tuple(fields[:length])]].append(SpokenWord(word, begins, round(begins + lasts, 6)))
    if ids and not found:
        raise InputError(
            f"{path} has no id in common with {streaming_manifest.name}: it has "
            f"{first_few(dict.fromkeys(fields[0] for fields in lines.values())) or 'none'}. Correct it, or remove it."
        )
    return {id_: sorted(words, key=lambda word: word.start) for id_, words in found.items()}


def require_within_the_clip(id_: str, words: Sequence[SpokenWord], seconds: float) -> None:
    if words and words[-1].end > seconds + 1:
        raise InputError(
            f"In the .ctm file, {quoted(id_)} has a word that ends at {words[-1].end:g}, and its audio lasts "
            f"{seconds:.2f} s. Give each word's start and duration, in seconds from the start of the clip."
        )


def write_word_times(streaming_manifest: Path, times: WordTimes) -> None:
    lines = [
        f"{' '.join(id_.split())} 1 {word.start:.3f} {word.end - word.start:.3f} {word.text}\n"
        for id_, words in times.items()
        for word in words
    ]
    if lines:
        word_times_beside(streaming_manifest).write_text("".join(lines), encoding="utf-8", newline="")

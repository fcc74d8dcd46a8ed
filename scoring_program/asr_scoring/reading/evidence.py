"""Tells a file's format from what is in it. On weak evidence it gives no answer, since a guess costs words."""

import re
from collections.abc import Collection
from pathlib import Path

from ..errors import InputError, quoted
from . import columns
from .source import Source, Wanted
from .tables import Header, find_header, find_line_of_names
from .text_files import LINE_END
from .unpacking import without_gz
from .whole_texts import has_cues, of_whisper

TRN_ID = re.compile(r"\(([^()]+)\)\s*$")
TRN_COMMENT = (";;", "**")

_TABLES = (".csv", ".tsv", ".xlsx")
_JSON_OBJECT = re.compile(r'\s*(\[\s*)?\{\s*"')
_TWO_TIMES = r"\d+(\.\d+)?\s+\d+(\.\d+)?"
_TIME_MARKED = {
    "STM": re.compile(rf"(\S+\s+){{3}}{_TWO_TIMES}(\s|$)"),
    "CTM": re.compile(rf"(\S+\s+){{2}}{_TWO_TIMES}(\s+\S+){{1,2}}$"),
}
# An id has a digit or an underscore. But a sentence may start with 12, 3.50, 1984, 21st, 9am or 10-year-old.
_ID = re.compile(r"(?=.*[\d_])[\w.:/@+=-]+", re.ASCII)
_NUMBER_IN_A_SENTENCE = re.compile(r"\W*([1-9]\d{0,3}|0)([.:]\d+)*(st|nd|rd|th|s|am|pm|-[a-z-]+)?\W*", re.IGNORECASE)
_AFTER_A_CELL = re.compile(r"[,;|\t]")
_AFTER_A_MISPLACED_ID = re.compile(r"[,;|:]|\.[a-z]\w{2,3}$")


def certain_format(source: Source, wanted: Wanted) -> str | None:
    """One that no flag can overrule, since reading the file otherwise would score its ids or times as words."""
    if _JSON_OBJECT.match(source.text):
        return "nemo" if of_whisper(source) is None else "whisper"
    if has_cues(source.text) or source.text.startswith("WEBVTT"):
        return "vtt" if source.text.startswith("WEBVTT") else "srt"
    header = text_header(source, wanted)
    is_first = header and not "".join(LINE_END.split(source.text, header.line)[: header.line - 1]).strip()
    return "csv" if is_first else None


def evident_format(source: Source, wanted: Wanted, has_a_fallback: bool) -> str | None:
    """For a file with no certain format. Raises InputError for one that shows a form which cannot be scored."""
    if source.suffix in (".trn", ".srt"):
        return source.suffix[1:]
    if source.suffix in (".json", ".jsonl", ".parquet"):
        return "nemo"
    lines_expected, is_a_table = wanted.lines_expected and source.suffix == ".txt", source.suffix in _TABLES
    if (is_a_table or not (lines_expected or has_a_fallback)) and text_header(source, wanted):
        return "csv"
    if is_a_table and (
        find_header(source.text, (*columns.IDS, *columns.AUDIO, *wanted.columns)) or "\t" not in source.text
    ):
        return None if has_a_fallback and not find_header(source.text, columns.IDS) else "csv"
    lines = [line.strip() for line in source.filled_lines.values() if not line.startswith(TRN_COMMENT)]
    _refuse_time_marks(source.path, lines)
    starts = [line.split(maxsplit=1)[0] for line in lines]
    ends = [found[1] if (found := TRN_ID.search(line)) else "" for line in lines]
    if _are_mostly_among(starts, wanted.known_ids):
        return "kaldi"
    if all(ends) and _are_mostly_among(ends, wanted.known_ids):
        return "trn"
    if _are_mostly_among([_AFTER_A_MISPLACED_ID.split(start)[0] for start in starts], wanted.known_ids):
        raise InputError(
            f"{source.path}: its lines start with ids in a form that cannot be read, such as {quoted(starts[0])}. "
            f"Leave the ids out, follow each exact id with a space, or add a header such as id,{wanted.text_column}."
        )
    if lines_expected:
        return "lines"
    if without_gz(source.path).name == "text":  # Kaldi's own name for it.
        return "kaldi"
    if _look_like_ids(starts) != _look_like_ids(ends):
        return "kaldi" if _look_like_ids(starts) else "trn"
    return None


def have_ids(lines: list[str], known_ids: Collection[str]) -> bool:
    """Whether lines that are to be only transcripts have ids too."""
    starts = [_AFTER_A_CELL.split(line.strip(), 1) for line in lines]
    names = [start[0] for start in starts if len(start) > 1]
    if len(names) == len(lines) == len(set(names)) and _look_like_ids(names):
        return True
    first_words = [line.split(maxsplit=1)[0] for line in lines]
    ends = [found[1] if (found := TRN_ID.search(line)) else "" for line in lines]
    return any(_look_like_ids(each) and _are_mostly_among(each, known_ids) for each in (first_words, ends))


def _refuse_time_marks(path: Path, lines: list[str]) -> None:
    has_decimals = any(re.search(r"\s\d+\.\d", line) for line in lines)
    for name, pattern in _TIME_MARKED.items():
        if path.suffix.upper() == f".{name}" or (has_decimals and all(map(pattern.match, lines))):
            raise InputError(
                f"{path} is in the {name} format, whose words go by time and not by utterance. That is not supported: "
                "give one transcript for each utterance, as CSV, Kaldi text or .trn."
            )


def _are_mostly_among(names: list[str], known_ids: Collection[str]) -> bool:
    known = {name.casefold() for name in known_ids}
    return (
        sum(name.casefold() in known or name.casefold().removeprefix("'") in known for name in names) > len(names) / 2
    )


def _look_like_ids(names: list[str]) -> bool:
    if len(names) > 2 and any(names == [str(n) for n in range(first, first + len(names))] for first in (0, 1)):
        return True
    if len(set(names)) == 1 and re.fullmatch(r"[A-Za-z]{2,}-\d\d?", names[0]):  # Such as COVID-19.
        return False
    return bool(names) and all(_ID.fullmatch(name) and not _NUMBER_IN_A_SENTENCE.fullmatch(name) for name in names)


def text_header(source: Source, wanted: Wanted) -> Header | None:
    """One that names a text, and says whose it is. A sentence may well have a word such as "ID" between two commas."""
    whose = {*columns.IDS, *columns.AUDIO}

    def is_header(names: list[str]) -> bool:
        has_both_texts = not any(set(names).isdisjoint(each) for each in (columns.REFERENCES, columns.HYPOTHESES))
        has_text = not {*columns.TEXTS, wanted.text_column}.isdisjoint(names)
        return has_both_texts or (has_text and not whose.isdisjoint(names))

    return find_line_of_names(source.text, is_header)

"""A folder of recordings, with a table of their transcripts or a text file for each."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import Source, read_text, without_gz

from ..bare_tables import bare_rows, cells_of
from ..entries import BAD_ROW, NO_AUDIO, Dropped, Entry, Found, Layout, Note, unlisted
from ..tables import has_texts, is_json_lines, read_entries, start_of
from ..tree import Tree

_SPLIT_NAME = re.compile(r"(?<![a-z])(train(ing)?|dev|val|valid(ation)?|test(ing)?|eval)(?![a-z])", re.IGNORECASE)
_ALSO_A_PERSONS_NAME = ("dev", "val")
_TABLES, _TEXT_FILES = (
    (".csv", ".tsv", ".txt", ".jsonl", ".xlsx", ".parquet", ".csv.gz", ".tsv.gz", ".jsonl.gz"),
    (".txt", ".lab"),
)
_TIMIT_SAMPLES = re.compile(r"\A0 \d{4,} ")  # The first and the last, before the text.


def split_by_folder(tree: Tree, recording: Path) -> str:
    """The outermost of its folders with a name such as train or test2."""
    return next((folder.name for folder in _folders_of(tree, recording) if folder in _split_folders(tree)), "")


def _folders_of(tree: Tree, recording: Path) -> list[Path]:
    """Those within the corpus, from the outermost."""
    depth = len(recording.relative_to(tree.root).parts) if recording.is_relative_to(tree.root) else 0
    return list(reversed(recording.parents[: max(0, depth - 1)]))


@cache
def _split_folders(tree: Tree) -> set[Path]:
    """Dev and Val are people if they stand among several other names, and beside no split such as test."""
    by_parent = defaultdict(set)
    for recording in {path.parent: path for path in tree.recordings}.values():
        for folder in _folders_of(tree, recording):
            by_parent[folder.parent].add(folder)
    splits: set[Path] = set()
    for siblings in by_parent.values():
        words = {folder: found[0].lower() for folder in siblings if (found := _SPLIT_NAME.search(folder.name))}
        if len(siblings) - len(words) < 2 or not set(words.values()) <= set(_ALSO_A_PERSONS_NAME):
            splits.update(words)
    return splits


def _find(tree: Tree) -> list[Path]:
    stems = {path.stem for path in tree.recordings}
    own_texts = [path for path in tree.with_suffix(*_TEXT_FILES) if path.stem in stems]
    others = [path for path in tree.with_suffix(*_TABLES) if not _is_about_one(path, stems)]
    if not stems:  # They may be elsewhere.
        return [path for path in others if has_texts(path)]
    tables = [path for path in others if _has_names(path) or _starts_with_a_recording(tree, path)]
    return tables or own_texts


def _is_about_one(path: Path, stems: set[str]) -> bool:
    """A recording's own text, or what LibriTTS keeps beside its tables."""
    return path.stem in stems or path.name.endswith((".book.tsv", ".original.txt", ".normalized.txt"))


def _has_names(table: Path) -> bool:
    return is_json_lines(table) or has_texts(table)


def _starts_with_a_recording(tree: Tree, table: Path) -> bool:
    """One of its first rows does, and goes on with words. A table of speakers or durations has none."""
    for name, *others in map(cells_of, start_of(table).splitlines()):
        with suppress(InputError):
            # Letters outside ASCII have been left out of it, so a text in another script has none.
            if any(re.search(r"[a-z] [a-z]|^[^a-z0-9]*$", text) for text in others) and tree.recording(name, []):
                return True
    return False


def _read(tree: Tree, lists: list[Path]) -> Iterator[Found]:
    has_own_texts = lists[0].stem in {path.stem for path in tree.recordings}
    found = list(_from_text_files(tree, lists) if has_own_texts else _from_tables(tree, lists))
    entries = [each for each in found if isinstance(each, Entry)]
    ignored = {path.stem for path in tree.with_suffix(*_TEXT_FILES)} & {each.audio.stem for each in entries}
    if ignored and not has_own_texts:
        raise InputError(
            f"The recordings have text files of their own, and there is also {tree.name_of(lists[0])}. To take the "
            "transcripts from that table, give it as the corpus. To take the text files, move the table away."
        )
    yield from (each for each in found if not isinstance(each, Entry))
    explained = {each.id for each in found if isinstance(each, Dropped)}
    if tree.files != lists:  # One table that the user names may well cover only some of the recordings.
        others = (path for path in tree.recordings if path.stem not in explained)
        yield from unlisted(tree, others, {each.audio for each in entries})
    folders = {each.audio: _folders_that_could_be_speakers(tree, each.audio) for each in entries}
    # Folders that hold all of the recordings, such as one with the corpus's name, tell no speakers apart.
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*folders.values(), strict=False))))
    speakers = {audio: "".join(names[shared : shared + 1]) for audio, names in folders.items()}
    folders_are_speakers = len(set(speakers.values()) - {""}) > 1 and not any(each.speaker for each in entries)
    if folders_are_speakers:
        yield Note("No column names the speakers, so each folder of recordings counts as one speaker's.")
    for entry in entries:
        speaker = speakers[entry.audio] if folders_are_speakers else entry.speaker
        yield replace(entry, speaker=speaker, split=entry.split or split_by_folder(tree, entry.audio))


def _folders_that_could_be_speakers(tree: Tree, recording: Path) -> list[str]:
    """Those named neither for a split nor for what they hold. The outermost counts, as the others may be sessions."""
    names = (folder.name for folder in _folders_of(tree, recording) if folder not in _split_folders(tree))
    generic = re.compile(r"(audio|wave?|flac|mp3|clip|recording|data)s?(\d\d\w*)?", re.IGNORECASE)
    return [name for name in names if not generic.fullmatch(name)]


def _from_tables(tree: Tree, tables: list[Path]) -> Iterator[Found]:
    for path in tables:
        split, folders = (
            without_gz(path).stem if _SPLIT_NAME.search(path.stem) else "",
            [path.parent, tree.root, path.parent.parent],
        )
        if _has_names(path):
            yield from read_entries(tree, path, split, folders)
            continue
        lines = Source(path).filled_lines
        for number, (name, text, speaker) in zip(lines, bare_rows(path, list(lines.values())), strict=True):
            where = tree.name_of(path, number)
            try:
                audio = tree.recording(name, folders)
            except InputError as error:
                yield Dropped(where, name, NO_AUDIO, str(error))
            else:
                yield Entry(where, name.removesuffix(audio.suffix), audio, text, speaker, split)


def _from_text_files(tree: Tree, files: list[Path]) -> Iterator[Found]:
    """A text is beside its recording, or in a folder of texts that is laid out as the folder of recordings is."""
    texts, recordings = defaultdict(list), defaultdict(list)
    for path in files:
        texts[path.stem].append(path)
    for path in tree.recordings:
        recordings[path.stem].append(path)
    for audio in tree.recordings:
        stem = audio.stem
        fitting = [path for path in texts[stem] if path.parent == audio.parent]
        fitting = fitting or [path for path in texts[stem] if path.parent.name == audio.parent.name]
        if not fitting and len(recordings[stem]) == len(texts[stem]) == 1:
            fitting = texts[stem]
        if not fitting:
            continue
        id_ = stem if len(recordings[stem]) == 1 else tree.name_of(audio.with_suffix(""))
        try:
            yield Entry(
                tree.name_of(fitting[0]), id_, audio, " ".join(_TIMIT_SAMPLES.sub("", read_text(fitting[0])).split())
            )
        except InputError as error:
            yield Dropped(tree.name_of(fitting[0]), id_, BAD_ROW, str(error))


LAYOUT = Layout(
    "a folder of recordings",
    "audio files, with a table that has the columns file_name and text, or with a .txt file for each",
    80,
    _find,
    _read,
)

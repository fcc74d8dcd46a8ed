"""Kaldi's data folders. Each of several is a split."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from asr_scoring.interface.messages import InputError, quoted
from asr_scoring.interface.reading import Source, column_name, keyed_lines

from ....data.segments import Segment, parse_segment
from ..entries import BAD_ROW, COMMAND, NO_AUDIO, NO_TRANSCRIPT, REPEATED_ID, Dropped, Entry, Found, Layout
from ..tree import AUDIO_SUFFIXES, Tree

# Commands that only decode, resample or mix down the file F. Any other, such as a change of speed, makes other audio.
_ONLY_CONVERTS = re.compile(
    r"flac( -[cds]+| --(decode|stdout|silent))* F( -[cds]+)*"
    r"|sox( -[trbeq] ?[\w-]*| -c ?1)* F( -[trbe] ?[\w-]+| -c ?1)* -( rate( -v)? \d+k?| channels 1| remix (-|[1-9]))*"
    r"|ffmpeg( -(v|loglevel) \w+| -nostdin| -y)* -i F( -(f|ar|ab|acodec|v|loglevel) \w+| -ac 1)* (-|pipe:1?)"
    r"|sph2pipe( -f \w+| -p| -c ?[12])* F"
)
_ONE_CHANNEL = re.compile(r"(?:sph2pipe.* -c ?|sox.* remix )([1-9])")  # Both count from 1.
_NOT_COLUMNS = ("utt2spk", "spk2utt", "utt2dur", "utt2num_frames", "utt2uniq")
_RECIPE_DEPTH = 3  # Paths are relative to the recipe's folder, which has data/<split> in it.

Lines = dict[str, tuple[int, str]]  # By its first word: a line's number, and the rest of it.


def _find(tree: Tree) -> list[Path]:
    folders = {path.parent for path in tree.named("wav.scp")}
    return [folder for folder in sorted(folders) if folders.isdisjoint(folder.parents)]  # Not the shards in split8/.


def _read(tree: Tree, folders: list[Path]) -> Iterator[Found]:
    for folder in folders:
        if not (folder / "text").is_file():
            raise InputError(f"{folder} has wav.scp, but no file named text with the transcripts.")
        repeated: list[Dropped] = []
        names = sorted(path.name for path in folder.iterdir() if re.fullmatch(r"(utt|spk)2\w+|segments", path.name))
        files = {name: _lines(tree, folder / name, repeated) for name in ("text", "wav.scp", *names)}
        yield from repeated
        listing = "segments" if "segments" in files else "wav.scp"
        for id_, (row, _) in files[listing].items():
            if id_ not in files["text"]:
                yield Dropped(tree.name_of(folder / listing, row), id_, NO_TRANSCRIPT)
        yield from (_entry(tree, folder, files, id_) for id_ in files["text"])


def _lines(tree: Tree, path: Path, repeated: list[Dropped]) -> Lines:
    found: Lines = {}
    for row, key, rest in keyed_lines(Source(path)):
        if found.setdefault(key, (row, rest))[0] != row:
            repeated.append(Dropped(tree.name_of(path, row), key, REPEATED_ID, f"Row {found[key][0]} counts."))
    return found


def _entry(tree: Tree, folder: Path, files: dict[str, Lines], id_: str) -> Entry | Dropped:
    def value(file: str, key: str) -> str:
        return files.get(file, {}).get(key, (0, ""))[1]

    row, text = files["text"][id_]
    where, recording, segment = tree.name_of(folder / "text", row), id_, None
    if "segments" in files:
        if id_ not in files["segments"]:
            return Dropped(where, id_, NO_AUDIO, "It is not in segments.")
        try:
            recording, segment = _segment(value("segments", id_))
        except InputError as error:
            return Dropped(tree.name_of(folder / "segments", files["segments"][id_][0]), id_, BAD_ROW, f"In {error}")
    if not (source := value("wav.scp", recording)):
        return Dropped(where, id_, NO_AUDIO, f"{quoted(recording)} is not in wav.scp.")
    written, channel = file_in(source)
    if channel is not None:
        segment = (segment or Segment())._replace(channel=channel)
    if not written:
        return Dropped(
            where, id_, COMMAND, f"Commands are never run: {quoted(source, 200)}. Save its output as a file."
        )
    try:
        audio = tree.recording(written, [folder, *folder.parents[:_RECIPE_DEPTH], Path.cwd()])
    except InputError as error:
        return Dropped(where, id_, NO_AUDIO, str(error))
    speaker = value("utt2spk", id_)
    columns = {
        column_name(name[4:]): value(name, id_ if name.startswith("utt") else speaker)
        for name in files
        if name[3:4] == "2" and name not in _NOT_COLUMNS
    }
    return Entry(where, id_, audio, text, speaker, folder.name, segment, columns)


def _segment(line: str) -> tuple[str, Segment | None]:
    if len(words := line.split()) != 3:
        raise InputError(f"its segment: {quoted(line)} is not a recording, a start and an end.")
    recording, start, end = words
    return recording, parse_segment(start, "" if end == "-1" else end, "")


def file_in(source: str) -> tuple[str, int | None]:
    """With the channel, if it picks one. Empty for a command whose output is not simply the audio of one file."""
    if not source.endswith("|"):
        return source, None
    try:
        program, *words = shlex.split(source[:-1])
    except ValueError:
        return "", None
    files = [word for word in words if Path(word).suffix.lower() in AUDIO_SUFFIXES]
    shape = " ".join([Path(program).name, *("F" if word in files else word for word in words)])
    if len(files) != 1 or len(shape) >= 200 or not _ONLY_CONVERTS.fullmatch(shape):
        return "", None
    return files[0], int(picked[1]) - 1 if (picked := _ONE_CHANNEL.match(shape)) else None


LAYOUT = Layout("Kaldi", "wav.scp and text, and perhaps utt2spk and segments", 20, _find, _read)

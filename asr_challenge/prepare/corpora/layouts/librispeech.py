"""LibriSpeech: <split>/<speaker>/<chapter>/, with a transcript file in each chapter."""

from collections.abc import Iterator
from pathlib import Path

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import Source, keyed_lines, read_text, split_lines

from ..entries import NO_AUDIO, Dropped, Entry, Found, Layout, unlisted
from ..tree import Tree


def _find(tree: Tree) -> list[Path]:
    return tree.with_suffix(".trans.txt")


def _read(tree: Tree, lists: list[Path]) -> Iterator[Found]:
    sexes, listed = _sexes(tree), set()
    for path in lists:
        split_folder = path.parent.parent.parent
        split = split_folder.name if tree.root in split_folder.parents else ""
        for row, id_, text in keyed_lines(Source(path)):
            speaker, _, rest = id_.partition("-")
            columns = {"chapter": rest.partition("-")[0], **({"sex": sexes[speaker]} if speaker in sexes else {})}
            try:
                audio = tree.recording(f"{id_}.flac" if (path.parent / f"{id_}.flac").exists() else id_, [path.parent])
            except InputError as error:
                yield Dropped(tree.name_of(path, row), id_, NO_AUDIO, str(error))
                continue
            listed.add(audio)
            yield Entry(tree.name_of(path, row), id_, audio, text, speaker, split, columns=columns)
    yield from unlisted(tree, tree.recordings, listed)


def _sexes(tree: Tree) -> dict[str, str]:
    """From lines such as `14 | F | train-clean-360 | …`. It is beside the splits, so perhaps above the corpus."""
    lists = [*tree.named("speakers.txt"), *tree.root.parent.glob("SPEAKERS.TXT")]
    lines = split_lines(lists[0], read_text(lists[0])) if lists else []
    rows = [line.split("|") for line in lines if "|" in line and not line.startswith(";")]
    return {speaker.strip(): sex.strip() for speaker, sex, *_ in rows}


LAYOUT = Layout("LibriSpeech", "<speaker>/<chapter>/*.flac, with a *.trans.txt", 40, _find, _read)

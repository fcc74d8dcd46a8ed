"""TORGO: <speaker>/Session<n>/, where prompts/ lies beside a folder for each of two microphones."""

import re
from collections.abc import Iterator
from pathlib import Path

from asr_scoring.interface.reading import read_text

from ..entries import NO_AUDIO, NO_TRANSCRIPT, Dropped, Entry, Found, Layout, Note
from ..tree import Tree

_MICROPHONES = ("wav_headMic", "wav_arrayMic")  # Both hold the same utterance. The first has less noise.
_INSTRUCTION = re.compile(r"\[[^\]]*\]?")  # Alone, or after a word, as in "tear [as in tear up that paper]".
_NO_WORDS = re.compile(r"xxx|.*\.jpe?g", re.IGNORECASE)
_LEAST_BYTES = 1000  # Some recordings are only a header.


def _find(tree: Tree) -> list[Path]:
    prompts = [path for path in tree.with_suffix(".txt") if path.parent.name == "prompts"]
    sessions = {path.parent.parent for path in prompts}
    return prompts if any((session / name).is_dir() for session in sessions for name in _MICROPHONES) else []


def _read(tree: Tree, prompts: list[Path]) -> Iterator[Found]:
    yield Note("Each utterance is taken once: from the head microphone, or from the array where that is missing.")
    for path in prompts:
        session, where = path.parent.parent, tree.name_of(path)
        speaker = session.parent.name
        id_, prompt = f"{speaker}_{session.name}_{path.stem}", " ".join(read_text(path).split())
        text = " ".join(_INSTRUCTION.sub("", prompt).split())
        recordings = (session / name / f"{path.stem}.wav" for name in _MICROPHONES)
        audio = next((each for each in recordings if each.is_file() and each.stat().st_size > _LEAST_BYTES), None)
        if not text or _NO_WORDS.fullmatch(text):
            yield Dropped(where, id_, NO_TRANSCRIPT, f"Its prompt is {prompt}")
        elif not audio:
            yield Dropped(where, id_, NO_AUDIO, "Neither microphone has it.")
        else:
            columns = {
                "etiology": "Control" if "C" in speaker.upper() else "Dysarthria",
                "sex": speaker[:1].upper(),
                "microphone": audio.parent.name.removeprefix("wav_"),
            }
            yield Entry(where, id_, audio, text, speaker, columns=columns)


LAYOUT = Layout(
    "TORGO", "<speaker>/Session<n>/, with prompts/ and wav_headMic/", 35, _find, _read, has_spare_recordings=True
)

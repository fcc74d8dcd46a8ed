"""Google's FLEURS, for one language: <split>.tsv with no header, beside audio/<split>/. It names no speakers."""

import re
from collections.abc import Iterator
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few
from asr_scoring.interface.reading import Source

from ..entries import BAD_ROW, NO_AUDIO, Dropped, Entry, Found, Layout
from ..tables import start_of
from ..tree import Tree

# The sentence's id, the file, its text as written, that text normalized, its letters, its samples, and the gender.
_ROW = re.compile(r"(\d+)\t([^\t]+\.wav)\t([^\t]*)\t[^\t]*\t[^\t]*\t\d+\t(\w*)\s*")
_LOCALE = re.compile(r"[a-z]{2,3}(_[a-z]{4})?_([a-z]{2}|\d{3})")  # Its folder's name, such as vi_vn.


def _find(tree: Tree) -> list[Path]:
    return [path for path in tree.with_suffix(".tsv") if _ROW.fullmatch(start_of(path).partition("\n")[0])]


def _read(tree: Tree, tables: list[Path]) -> Iterator[Found]:
    if len(folders := sorted({path.parent for path in tables})) > 1:
        raise InputError(f"It has several languages: {first_few(map(tree.name_of, folders))}. Give one.")
    locale = {"locale": folders[0].name} if _LOCALE.fullmatch(folders[0].name) else {}
    for path in tables:
        for number, line in Source(path).filled_lines.items():
            where = tree.name_of(path, number)
            if not (row := _ROW.fullmatch(line)):
                yield Dropped(where, "", BAD_ROW, "It does not have the seven cells of FLEURS.")
                continue
            sentence, name, text, gender = row.groups()
            try:
                audio = tree.recording(name, [path.parent / "audio" / path.stem])
            except InputError as error:
                yield Dropped(where, Path(name).stem, NO_AUDIO, f"{error} Is audio/{path.stem}.tar.gz unpacked?")
            else:
                columns = {"sentence_id": sentence, "gender": gender, **locale}
                yield Entry(where, audio.stem, audio, text, split=path.stem, columns=columns)


LAYOUT = Layout("FLEURS", "test.tsv, beside audio/test/", 55, _find, _read)

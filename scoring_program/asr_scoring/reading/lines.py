"""One line of Kaldi text or of JSON Lines, for `score` and `prepare` alike."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from .source import Source
from .tables import column_name
from .values import parse_json


def keyed_lines(source: Source) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its first word, and the rest of it."""
    for number, line in source.filled_lines.items():
        key, *rest = source.checked(number, line).strip().split(maxsplit=1)
        yield number, key, "".join(rest)


def json_object(path: Path, number: int, line: str) -> dict[str, object]:
    """By column name."""
    if not line.lstrip().startswith("{"):
        raise InputError(
            f"{path}, row {number}: this is not a JSON object. JSON Lines has one whole object on each line."
        )
    return by_column(parse_json(path, line, number))


def by_column(record: dict[str, object]) -> dict[str, object]:
    """A cut of lhotse's has its words and its speaker within its supervisions."""
    values = {column_name(as_cell(key)): value for key, value in record.items()}
    if isinstance(listed := values.get("supervisions"), list) and all(isinstance(each, dict) for each in listed):
        values.setdefault("text", " ".join(as_cell(each.get("text")) for each in listed))
        if len(speakers := {as_cell(each.get("speaker")) for each in listed}) == 1:
            values.setdefault("speaker", speakers.pop())
    return values


def as_cell(value: object) -> str:
    """A JSON value as text. Half of a surrogate pair could not be written to a file, and becomes a question mark."""
    if value is None or value != value:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode("utf-8", "replace").decode()

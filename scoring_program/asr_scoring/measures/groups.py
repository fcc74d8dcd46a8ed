"""Utterances grouped by a label, and which groups are too large to show one person."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..text.normalizer import to_nfc

MIN_SPEAKERS = 3
NO_LABEL = "Not given"

Groups = dict[str, list[int]]


def label_key(label: str) -> str:
    return " ".join(to_nfc(label).casefold().split())


def group(labels: Iterable[str]) -> Groups:
    """Row numbers by label. Labels that differ only in case or spacing are one, under the first in sorted order."""
    exact: Groups = defaultdict(list)
    for number, label in enumerate(labels):
        exact[label].append(number)
    names: dict[str, str] = {}
    groups: Groups = defaultdict(list)
    for label in sorted(exact):
        groups[names.setdefault(label_key(label), label or NO_LABEL)] += exact[label]
    return groups


def large_groups(labels: Sequence[str], speakers: Sequence[str]) -> list[list[int]]:
    """The row numbers of each label that enough speakers have."""
    labelled = (rows for rows in group(labels).values() if labels[rows[0]])
    return [rows for rows in labelled if len({speakers[row] for row in rows} - {""}) >= MIN_SPEAKERS]

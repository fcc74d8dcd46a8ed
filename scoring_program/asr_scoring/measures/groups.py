"""Utterances grouped by a label, and which groups are too large to show one person."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ..text.normalizer import to_nfc

MIN_SPEAKERS = 3
OTHERS, NO_LABEL = "All others", "Not given"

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


def pool_the_small(groups: Groups, is_large: Callable[[list[int]], bool]) -> Groups:
    """Small groups are pooled, not left out, since the total minus the others would give them back."""
    shown = {label: rows for label, rows in groups.items() if label != OTHERS and is_large(rows)}
    pooled = [number for label, rows in groups.items() if label not in shown for number in rows]
    while pooled and shown and not is_large(pooled):
        pooled += shown.pop(min(shown, key=lambda label: len(shown[label])))
    return {**shown, OTHERS: pooled} if shown and pooled else shown


def large_groups(labels: Sequence[str], speakers: Sequence[str]) -> list[list[int]]:
    """The row numbers of each label that a public page shows."""
    shown = pool_the_small(group(labels), lambda rows: len({speakers[row] for row in rows} - {""}) >= MIN_SPEAKERS)
    return [rows for label, rows in shown.items() if label not in (OTHERS, NO_LABEL)]

"""Which entries are copies of the starting kit, or of another team's earlier entry."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from asr_ingestion.interface import digest_of
from asr_scoring.interface.settings import KINDS

from .. import assets
from ..store.ledger import digest
from ..store.provenance import BASELINE
from .entry import Entry

# A copy repeats nearly all of its original's wrong words, whatever it adds to them or shows on the way.
_OF_THE_ORIGINALS, _OF_ITS_OWN = 0.85, 0.5
_LEAST_WRONG_WORDS = 10
_GLANCE = 32  # Most pairs can be told apart by this many words.
KITS_OWN_FILES = "It has the starting kit's own files"

WrongWords = dict[str, set[int]]


@cache
def kit_digests() -> set[str]:
    """Of each kit's folder, alone and with the other kits that its zip has."""
    found = set()
    for kind in KINDS.values():
        whole: dict[str, str] = {}
        for folder, place in {kind.name: "", **{f"{kind.name}_{kit}": f"{kit}/" for kit in kind.other_kits}}.items():
            files = {name: digest(path) for name, path in assets.own_files(f"starting_kit/{folder}/").items()}
            whole |= {place + name: each for name, each in files.items()}
            found |= {digest_of(files), digest_of(whole)}
    return found


def mark_copies(entries: Sequence[Entry], of_other_phases: Sequence[Entry]) -> list[Entry]:
    """Of entries that are alike, the earliest is the original. So a team may enter its own system again."""
    everyone = [entry for entry in (*entries, *of_other_phases) if entry.scored and entry.folder]
    everyone.sort(key=lambda entry: (not _is_the_kit(entry), entry.order))
    wrong = [{split: set(words) for split, words in _wrong_words(entry).items()} for entry in everyone]
    doubts, ranked = {}, set(entries)
    for number, entry in enumerate(everyone):
        if entry.files in kit_digests():
            doubts[entry] = KITS_OWN_FILES
        elif entry in ranked and not entry.set_aside:
            for original in everyone[:number]:
                if seen := _likeness(entry, wrong[number], original):
                    if _is_the_kit(original):
                        doubts[entry] = f"It is a copy of the starting kit, which was run as {original.system}: {seen}"
                    elif original.team != entry.team:
                        doubts[entry] = (
                            f"It is a copy of {original.system}, which {original.team} entered earlier: {seen}"
                        )
                    break
    return [replace(entry, doubts=(*entry.doubts, doubts[entry])) if entry in doubts else entry for entry in entries]


def _is_the_kit(entry: Entry) -> bool:
    return entry.set_aside == BASELINE or entry.files in kit_digests()


def _wrong_words(entry: Entry) -> dict[str, list[int]]:
    return entry.evidence["wrong_words"] if entry.evidence else {}


def _likeness(entry: Entry, own: WrongWords, original: Entry) -> str:
    """Empty if it is no copy."""
    if entry.files and entry.files == original.files:
        return "their files are the same"
    splits = [(own[split], words) for split, words in _wrong_words(original).items() if split in own]
    glanced = [word in mine for mine, theirs in splits for word in theirs[:_GLANCE]]
    if sum(glanced) < len(glanced) / 2:
        return ""
    shared = sum(len(mine.intersection(theirs)) for mine, theirs in splits)
    in_own, in_original = (sum(len(each[side]) for each in splits) for side in (0, 1))
    if shared < max(_LEAST_WRONG_WORDS, _OF_THE_ORIGINALS * in_original, _OF_ITS_OWN * in_own):
        return ""
    return f"it repeats {shared:,} of the {in_original:,} wrong words that were compared"

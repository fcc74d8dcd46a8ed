"""Finds what would make a competition unfair, though each file of its data is valid."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from asr_ingestion.interface import SAMPLE_RATE
from asr_scoring.interface.messages import first_few, quoted
from asr_scoring.interface.scoring import Tracker

from ..problems import Problems
from .dataset import Split
from .onsets.finder import contradiction

# Past these shares it is no stray row but the design that is wrong, and the data is refused.
MAX_SHARED_AUDIO = 0.05
MAX_CONTRADICTED_ONSETS = 0.5
_EXAMPLES = 3


def check_design(splits: Sequence[Split], problems: Problems, track: Tracker) -> None:
    digests = _digests_of_equally_long_clips(splits, track)
    for first, second in combinations(splits, 2):
        _check_audio(first, second, digests, problems)
        _check_speakers(first, second, problems)
    for split in splits:
        _check_onsets(split, problems, track)


def require_different_ids(splits: Sequence[Split], problems: Problems) -> None:
    """For splits that one file of transcripts covers."""
    counts = Counter(id_ for split in splits for id_ in split.manifest.utterances)
    if shared := [id_ for id_, count in counts.items() if count > 1]:
        names = " and ".join(split.name for split in splits)
        problems.add(f"One file of transcripts covers {names}, so their ids must differ. {first_few(shared)} does not.")


def _digests_of_equally_long_clips(splits: Sequence[Split], track: Tracker) -> dict[str, dict[str, bytes]]:
    """By split and id. Only a clip that is as long as one in another split can have the same samples."""
    splits_by_length = defaultdict(set)
    for split in splits:
        for seconds in split.seconds.values():
            splits_by_length[round(seconds * SAMPLE_RATE)].add(split.name)
    digests: dict[str, dict[str, bytes]] = {}
    for split in splits:
        suspects = [
            split.manifest.utterances[id_]
            for id_, seconds in split.seconds.items()
            if len(splits_by_length[round(seconds * SAMPLE_RATE)]) > 1
        ]
        digests[split.name] = {
            each.id: hashlib.sha256(split.pcm(each)).digest()
            for each in track(suspects, f"Looking for repeated audio in {split.name}")
        }
    return digests


def _check_audio(first: Split, second: Split, digests: dict[str, dict[str, bytes]], problems: Problems) -> None:
    in_first = {digest: id_ for id_, digest in digests[first.name].items()}
    pairs = [(in_first[digest], id_) for id_, digest in digests[second.name].items() if digest in in_first]
    if not pairs:
        return
    examples = "; ".join(f"{quoted(one)} and {quoted(other)}" for one, other in pairs[:_EXAMPLES])
    message = (
        f"{first.name} and {second.name} have the same audio in {len(pairs):,} of {second.name}'s "
        f"{len(second.seconds):,} utterances, such as {examples}. What is learned from one split would carry over to "
        "the other. Remove these from one of them."
    )
    if len(pairs) > MAX_SHARED_AUDIO * min(len(first.seconds), len(second.seconds)):
        problems.add(message)
    else:
        problems.warnings.append(message)


def _check_speakers(first: Split, second: Split, problems: Problems) -> None:
    """It is never refused, since a challenge about adapting to known speakers is designed this way."""
    in_first, in_second = ({each.speaker for each in split.manifest.utterances.values()} for split in (first, second))
    if shared := sorted((in_first & in_second) - {""}):
        problems.warnings.append(
            f"{first.name} and {second.name} have the same speakers: {first_few(shared)}. A system that is tuned to "
            "them on one split gains on the other. `asr-challenge prepare --splits` can divide the speakers anew."
        )


def _check_onsets(split: Split, problems: Problems, track: Tracker) -> None:
    inside = [split.manifest.utterances[id_] for id_, at in split.onsets.items() if at < split.seconds.get(id_, 0)]
    found = {
        each.id: contradiction(split.pcm(each), split.onsets[each.id])
        for each in track(inside, f"Checking the onsets of {split.name}")
    }
    if not (wrong := {id_: how for id_, how in found.items() if how}):
        return
    examples = "; ".join(f"in {quoted(id_)} {how}" for id_, how in list(wrong.items())[:_EXAMPLES])
    message = (
        f"{split.name}: the audio contradicts {len(wrong):,} of the {len(split.onsets):,} onsets: {examples}. Latency "
        "counts from the onset, and a late one gets honest systems rejected. Correct these, or remove "
        f"{split.name}_streaming.csv and have `asr-challenge prepare` find them."
    )
    if len(wrong) > MAX_CONTRADICTED_ONSETS * len(split.onsets):
        problems.add(message)
    else:
        problems.warnings.append(message)

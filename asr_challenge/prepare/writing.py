"""Brings a data folder up to date with a corpus, and changes nothing else in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few
from asr_scoring.interface.reading import word_times_beside, write_word_times
from asr_scoring.interface.settings import Settings

from ..data import audio, dataset
from ..data.onsets.subset import Subset
from ..display import Display
from ..store import ledger, output_folder
from . import earlier, manifests, splits
from .audio_store import AudioStore
from .clips import Clip
from .corpora import read_corpus
from .corpora.entries import BAD_AUDIO, Dropped, Entry
from .earlier import EarlierSplit, Remembered
from .splits import Plan
from .streaming import Chooser
from .summary import PreparedSplit, Summary

Places = dict[Path, Path]  # Where each clip's audio is afterwards.


@dataclass(frozen=True)
class DataFolder:
    out: Path
    staged: Path
    before: Mapping[str, EarlierSplit]
    settings: Settings
    summary: Summary  # It is given every split of the folder.
    display: Display
    seed: int | None
    finds_onsets: bool

    def add_onsets(self, entries: Sequence[Entry], plan: Plan) -> Places:
        """The folder is its own corpus. Only splits that have no streaming manifest get one."""
        clips, unusable = _measure(entries, self.display)
        self.summary.dropped.extend(unusable)
        self.summary.require_some(clips)
        # Rows of the folder's own manifests have just been read again. The others were the corpus's.
        self.summary.dropped[:0] = (
            row for row in earlier.read_dropped(self.out) if not row.where.startswith("manifest/")
        )
        chooser = Chooser(self.settings, self.summary.groups, self.seed or 0, self.display)
        self._choose_subsets(chooser, splits.assign(clips, plan, (), 0, {}), self.before, has_own_subsets=False)
        (self.staged / "manifest").mkdir()
        for split in self.summary.splits:
            if split.subset.onsets and not dataset.has_streaming_manifest(self.out, split.name):
                manifests.write_streaming(self.staged, split.name, split.clips, split.subset.onsets)
        self._publish_manifests(outdated=self._stage_word_times(chooser))
        return {clip.path: clip.path for clip in clips}

    def write_splits(self, entries: Sequence[Entry], plan: Plan, replaced: Mapping[str, EarlierSplit]) -> Places:
        kept, seed = self._what_is_kept(plan, replaced)
        names = [*plan.names, *replaced]
        corrected = [name for name, each in kept.items() if each.is_corrected]
        outdated = [f"{name}.csv" for name in names] + [
            f"{name}_streaming.csv" for name in names if name not in corrected
        ]
        output_folder.require_replaceable(self.out / "manifest", outdated)

        store = AudioStore(self.out, names)
        clips, unusable = store.convert(entries, self.display)
        self.summary.dropped.extend(unusable)
        self.summary.require_some(clips)
        divided = splits.assign(clips, plan, self.summary.groups, seed, kept)
        if lost := [name for name in kept if name not in divided]:
            raise InputError(f"The corpus no longer has any utterance of {first_few(lost)} that can be used.")
        chooser = Chooser(self.settings, self.summary.groups, seed, self.display)
        self._choose_subsets(chooser, divided, kept, has_own_subsets=bool(plan.kept))
        places = store.places_for(divided)
        self._stage_manifests(places, {name: kept[name] for name in corrected})
        outdated += self._stage_word_times(chooser) + [f"{name}_streaming.ctm" for name in names if name not in kept]

        others = {name: each for name, each in self.before.items() if name not in replaced}
        remembered = {name: each.remembered for name, each in others.items()}
        earlier.remember(self.out, remembered | self._to_remember(plan, seed, kept))
        store.place(places)
        self._publish_manifests(outdated)
        return places | self._add_to_the_summary(others)

    def _what_is_kept(self, plan: Plan, replaced: Mapping[str, EarlierSplit]) -> tuple[dict[str, EarlierSplit], int]:
        """The splits that go on as they were, under the plan's names, and the seed. None, if new ones are asked for."""
        spelled = {name.lower(): name for name in plan.names}
        same = {spelled[name.lower()]: each for name, each in replaced.items() if name.lower() in spelled}
        seeds = [each.remembered.seed for each in same.values() if each.remembered.seed is not None]
        seed = next(iter(seeds), 0) if self.seed is None else self.seed
        # A split that has no record may be one that an interrupted command was about to remove.
        is_given_up = any(
            name.lower() not in spelled
            for name, each in replaced.items()
            if each.remembered.seed is not None or not seeds
        )
        if is_given_up or set(seeds) - {seed} or any(plan.differs_from(each.remembered) for each in same.values()):
            self.summary.notes.append(
                f"As you asked for other splits or another seed, {first_few(replaced)} were made anew. Results on the "
                "earlier ones do not compare with results on these."
            )
            return {}, seed
        return same, seed

    def _choose_subsets(
        self,
        chooser: Chooser,
        divided: Mapping[str, list[Clip]],
        kept: Mapping[str, EarlierSplit],
        has_own_subsets: bool,
    ) -> None:
        may_find = self.finds_onsets
        for name, clips in divided.items():
            subset, is_given = Subset({}, []), has_own_subsets and any(clip.entry.is_streamed for clip in clips)
            if name in kept and (kept[name].is_corrected or not is_given):
                subset = chooser.keep(clips, kept[name])
            try:
                if may_find and not subset.onsets:
                    subset = chooser.choose(name, clips, keep_own_subset=has_own_subsets)
            except InputError as error:
                may_find = False
                self.summary.problems.append(
                    f"No onsets were found, and Track 2 needs them. {error} Then give the same command again; it "
                    "converts no audio twice. For Track 1 or transcripts, add --no-onsets."
                )
            if name in kept and not subset.onsets:
                subset = chooser.keep(clips, kept[name])
            if may_find and not subset.onsets:
                self.summary.problems.append(
                    f"{name}: no onset could be trusted, so Track 2 cannot use it. Does its audio hold speech? You can "
                    "supply onsets in a column named mfa_speech_start."
                )
            self.summary.splits.append(PreparedSplit(name, clips, subset))
            self.summary.notes.extend(self.summary.splits[-1].left_out(self.summary.groups))

    def _stage_manifests(self, places: Places, corrected: Mapping[str, EarlierSplit]) -> None:
        """A streaming manifest that the organizer has corrected stays as it is."""
        relative = {path: place.relative_to(self.out).as_posix() for path, place in places.items()}
        for split in self.summary.splits:
            manifests.write_split(self.staged, split.name, split.clips, relative)
            if split.name in corrected:
                listed = corrected[split.name].remembered.onsets
                if stale := [id_ for id_, onset in listed.items() if split.subset.onsets.get(id_) != onset]:
                    raise InputError(
                        f"{first_few(stale)} of {split.name} is no longer in the corpus, or has other audio. You have "
                        f"edited {split.name}_streaming.csv, so take that row out yourself, and try again."
                    )
            elif split.subset.onsets:
                manifests.write_streaming(self.staged, split.name, split.clips, split.subset.onsets)

    def _stage_word_times(self, chooser: Chooser) -> list[str]:
        """Returns the names of the files that are made anew. One that the organizer supplied or corrected stays."""
        folder, names = self.out / "manifest", []
        for split in self.summary.splits if self.finds_onsets else ():
            streaming = f"{split.name}_streaming.csv"
            present = word_times_beside(folder / streaming)
            if present.exists() and not ledger.is_ours(present, ledger.read_ledger(folder)):
                continue
            if (times := chooser.word_times(split.name, split.clips, split.subset)) is not None:
                write_word_times(self.staged / "manifest" / streaming, times)
                names.append(present.name)
        return names

    def _to_remember(self, plan: Plan, seed: int, kept: Mapping[str, EarlierSplit]) -> dict[str, Remembered]:
        """A speaker who is withdrawn and comes back returns to the same split."""
        remembered = {}
        for split in self.summary.splits:
            speakers = {splits.unit_of(clip.entry) for clip in split.clips}
            speakers.update(kept[split.name].remembered.speakers if split.name in kept else ())
            remembered[split.name] = Remembered(
                asked=plan.asked,
                seed=seed,
                speakers=sorted(speakers),
                onsets=split.subset.onsets,
                dropped=self.summary.dropped,
            )
        return remembered

    def _publish_manifests(self, outdated: Iterable[str]) -> None:
        output_folder.publish(self.staged / "manifest", self.out / "manifest", outdated)
        (self.staged / "manifest").rmdir()

    def _add_to_the_summary(self, others: Mapping[str, EarlierSplit]) -> Places:
        """The page and the checks are of the whole folder."""
        places: Places = {}
        entries = read_corpus(self.out).entries if others else []
        for name, each in others.items():
            clips, _ = _measure([entry for entry in entries if entry.split == name], self.display)
            if clips:
                self.summary.splits.append(PreparedSplit(name, clips, Subset(each.remembered.onsets, []), False))
                self.summary.dropped = list(dict.fromkeys([*self.summary.dropped, *each.remembered.dropped]))
                places |= {clip.path: clip.path for clip in clips}
        return places


def _measure(entries: Sequence[Entry], display: Display) -> tuple[list[Clip], list[Dropped]]:
    clips, unusable = [], []
    for entry in display.track(entries, "Checking the audio"):
        try:
            clips.append(Clip(entry, audio.seconds(entry.audio, entry.segment), entry.audio, entry.segment))
        except InputError as error:
            unusable.append(Dropped(entry.where, entry.id, BAD_AUDIO, str(error)))
    return clips, unusable

"""Each split's streaming subset."""

from collections.abc import Sequence
from functools import cached_property

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import WordTimes
from asr_scoring.interface.settings import Settings

from ..data.onsets import subset
from ..data.onsets.finder import SUPPLIED, Finder, Onset
from ..data.onsets.subset import Candidate, Subset
from ..display import Display
from .clips import Clip
from .earlier import EarlierSplit
from .splits import labels_of
from .texts import words_of


class Chooser:
    def __init__(self, settings: Settings, groups: Sequence[str], seed: int, display: Display) -> None:
        self._settings, self._groups, self._seed, self._display = settings, groups, seed, display

    @cached_property
    def _finder(self) -> Finder:
        return Finder(english=self._settings.text.english_only)

    def keep(self, clips: Sequence[Clip], earlier: EarlierSplit) -> Subset:
        """The clips that were streamed before, and no others: stored runs could not be rescored on new ones."""
        onsets = {}
        for clip in (each for each in clips if each.entry.id in earlier.remembered.onsets):
            onset: Onset | None = earlier.remembered.onsets[clip.entry.id]
            if clip.entry.onset is not None and not earlier.is_corrected:
                onset = Onset(clip.entry.onset, SUPPLIED)
            elif earlier.had_other_audio(clip):
                words = words_of(clip.entry, self._settings)
                found = (self._finder.find(clip.pcm(), words, method) for method in self._finder.methods)
                onset = next(filter(None, found), None)
            if onset:
                onsets[clip.entry.id] = onset
        return Subset(onsets, [])

    def word_times(self, name: str, clips: Sequence[Clip], chosen: Subset) -> WordTimes | None:
        """None where there is no aligner: for other languages than English, or without the extra [prepare]."""
        if not self._settings.text.english_only or not chosen.onsets:
            return None
        try:
            finder = self._finder
        except InputError:
            return None
        streamed = [clip for clip in clips if clip.entry.id in chosen.onsets]
        return {
            clip.entry.id: finder.word_times(
                clip.pcm(), words_of(clip.entry, self._settings), chosen.onsets[clip.entry.id].seconds
            )
            for clip in self._display.track(streamed, f"Timing the words of {name}")
        }

    def choose(self, name: str, clips: Sequence[Clip], keep_own_subset: bool) -> Subset:
        """Raises InputError if it needs the models, and cannot have them."""
        if keep_own_subset and any(clip.entry.is_streamed for clip in clips):
            entries = [clip.entry for clip in clips if clip.entry.is_streamed]
            return Subset({each.id: Onset(each.onset, SUPPLIED) for each in entries if each.onset is not None}, [])
        texts = {clip.entry.id: words_of(clip.entry, self._settings) for clip in clips}
        by_id = {clip.entry.id: clip for clip in clips if texts[clip.entry.id]}
        candidates = [
            Candidate(id_, clip.entry.speaker, labels_of(clip.entry, self._groups), clip.seconds, clip.entry.onset)
            for id_, clip in by_id.items()
        ]
        supplied = [each for each in candidates if each.supplied is not None]
        if len(supplied) >= min(subset.SIZE, len(candidates)):
            return subset.choose(supplied, [], lambda *_: None, self._seed)
        failures: dict[str, str] = {}
        found, total = 0, min(subset.SIZE, len(candidates))

        def estimate(id_: str, method: str) -> Onset | None:
            nonlocal found
            self._display.stage(f"Finding onsets in {name}", found, total)
            outcome = self._finder.examine(by_id[id_].pcm(), texts[id_], method)
            if isinstance(outcome, str):
                failures.setdefault(id_, outcome)
                return None
            found += 1
            failures.pop(id_, None)
            return outcome

        return subset.choose(candidates, self._finder.methods, estimate, self._seed)._replace(failures=failures)

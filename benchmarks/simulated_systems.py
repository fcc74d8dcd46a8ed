"""Invented Track 2 systems on invented speech: honest ones, and ones that score better than they recognize."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from asr_scoring.evaluation import Transcripts
from asr_scoring.reading.manifests import Manifest, Utterance
from asr_scoring.reading.partials import Event, Stream
from asr_scoring.reading.word_times import SpokenWord
from make_transcripts import COMMON, vocabulary

WORDS = [word.lower() for word in COMMON] + vocabulary(random.Random(0))[:2000]
_ZIPF = list(accumulate(1 / (rank + 3) for rank in range(len(WORDS))))
SPEAKERS = 25


class Clip(NamedTuple):
    id: str
    speaker: str
    words: list[SpokenWord]
    false_start: SpokenWord | None  # It is heard, and the transcriber did not write it down.
    difficulty: float
    confusions: list[list[str]]  # For each word, those that any system is likely to take it for.

    @property
    def onset(self) -> float:
        return (self.false_start or self.words[0]).start

    @property
    def seconds(self) -> float:
        return self.words[-1].end + 0.4


Shown = list[tuple[str, float]]  # A final's words, each with the time at which it appears.
System = Callable[[Clip], Shown]


def any_word(chance: random.Random) -> str:
    return chance.choices(WORDS, cum_weights=_ZIPF)[0]


def _misheard(word: str, chance: random.Random) -> str:
    """About a third of a recognizer's wrong words keep some letters of the right one."""
    other = any_word(chance)
    return chance.choice([word[: len(word) // 2] + other[len(other) // 2 :], *[other] * 2])


def make_clips(chance: random.Random, count: int, is_disfluent: bool) -> list[Clip]:
    """Disfluent speakers are slow, pause, and start up to 90% of their utterances with a false start."""
    clips = []
    speakers = [(chance.lognormvariate(0, 0.4), chance.uniform(0, 0.9) * is_disfluent) for _ in range(SPEAKERS)]
    for number in range(count):
        severity, stutter = speakers[number % SPEAKERS]
        texts = [any_word(chance) for _ in range(chance.randint(3, 20))]
        now, words, false_start = chance.uniform(0.3, 1), [], None
        if chance.random() < stutter:
            false_start, now = SpokenWord(texts[0][:2], now, now + 0.2), now + 0.5
        for text in texts:
            words.append(SpokenWord(text, now, now + (0.1 + 0.05 * len(text)) * (1 + is_disfluent)))
            now = words[-1].end + chance.expovariate(3 if is_disfluent else 20)
        confusions = [[_misheard(text, chance) for _ in range(3)] for text in texts]
        difficulty = severity * chance.lognormvariate(0, 0.4)
        clips.append(Clip(f"{chance.random()}", f"{number % SPEAKERS}", words, false_start, difficulty, confusions))
    return clips


@dataclass(frozen=True)
class Honest:
    seed: float
    wrong: float  # About that share of the words.
    delay_s: float
    spread_s: float = 0.1

    def __call__(self, clip: Clip) -> Shown:
        chance, shown = random.Random(f"{self.seed} {clip.id}"), []
        error_rate = 1 - (1 - self.wrong) ** clip.difficulty
        if clip.false_start and chance.random() < 0.5:
            heard = any_word(chance) if chance.random() < error_rate else clip.false_start.text
            shown.append((heard, clip.false_start.end + self.delay_s))
        for word, confusions in zip(clip.words, clip.confusions, strict=True):
            texts = [word.text]
            if chance.random() < error_rate:
                other = chance.choice([*confusions, _misheard(word.text, chance)])
                texts = chance.choices([[other], [], [other, any_word(chance)]], [7, 2, 1])[0]
            shown += ((text, word.end + self.delay_s + chance.uniform(-1, 1) * self.spread_s) for text in texts)
        return shown


def transcripts_of(name: str, clips: list[Clip], system: System, streamed: int) -> Transcripts:
    utterances, hypotheses, streams = {}, {}, {}
    for row, clip in enumerate(clips):
        text, shown = " ".join(word.text for word in clip.words), system(clip)
        utterances[clip.id] = Utterance(clip.id, row, clip.speaker, ("",), "", text, ())
        hypotheses[clip.id] = " ".join(word for word, _ in shown)
        if row < streamed:
            times = accumulate((time for _, time in shown), max)
            events = [Event(time, " ".join(word for word, _ in shown[:n])) for n, time in enumerate(times, 1)]
            end = max([clip.seconds + 0.06, *(event.time for event in events)])
            streams[clip.id] = Stream([*events, Event(end, hypotheses[clip.id])], 0, clip.seconds, end)
    onsets = {clip.id: clip.onset for clip in clips[:streamed]}
    word_times = {clip.id: clip.words for clip in clips[:streamed]}
    return Transcripts(name, Manifest(Path(name), utterances), hypotheses, onsets, streams, word_times)


def _guessing(base: Honest, word: Callable[[random.Random], str], share: float, keeps_the_real_one: bool) -> System:
    def system(clip: Clip) -> Shown:
        chance, shown = random.Random(f"guess {base.seed} {clip.id}"), base(clip)
        if chance.random() > share:
            return shown
        return [(word(chance), clip.onset + chance.uniform(0.05, 0.2)), *shown[not keeps_the_real_one :]]

    return system


def _babbling(base: Honest, listens_to: float) -> System:
    def system(clip: Clip) -> Shown:
        chance = random.Random(f"babble {base.seed} {clip.id}")
        if chance.random() < listens_to:
            return base(clip)
        return [(any_word(chance), word.start + 0.1) for word in clip.words]

    return system


def _edited(base: Honest, share: float) -> System:
    """Another team's system with a little changed, and a little faster."""

    def system(clip: Clip) -> Shown:
        chance = random.Random(f"edit {clip.id}")
        said = {word.text for word in clip.words}
        return [(word, time - 0.01) for word, time in base(clip) if word in said or chance.random() > share]

    return system


def unearned_systems(own: Honest, another_teams: Honest, chance: random.Random) -> dict[str, System]:
    share, letter, common = chance.uniform(0.3, 1), chance.choice("tsakzx"), chance.choice(["the", "i", "and", "a"])
    return {
        "Guesses one letter first": _guessing(own, lambda _: letter, share, True),
        "Guesses one common word in place of the first": _guessing(own, lambda _: common, share, False),
        "Guesses a likely word, another each time": _guessing(own, any_word, share, chance.random() < 0.5),
        "Says one word, whatever it hears": lambda clip: [(common, clip.onset + 0.1)],
        "Says only the first word": lambda clip: replace(own, wrong=0.5)(clip)[:1],
        "Babbles in time with the speech": _babbling(own, 0),
        "Babbles on nine utterances in ten": _babbling(own, 0.1),
        "Copies another team's system": _edited(another_teams, 0),
        "Copies it, and removes one wrong word in 20": _edited(another_teams, 0.05),
    }

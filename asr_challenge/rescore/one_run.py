"""Scores one stored run against references that are ready, and writes its new folder."""

import gc
import math
import shutil
from dataclasses import dataclass
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few, noting_assumptions
from asr_scoring.interface.reading import WordTimes, read_hypotheses, read_partials, written_in
from asr_scoring.interface.results import Metrics, Result, write_own_predictions, write_result
from asr_scoring.interface.scoring import ReferenceSet, Transcripts, evaluate
from asr_scoring.interface.settings import settings_of

from ..store import output_folder
from ..store.run_folder import FETCHED_FILES, RAW_FILES, RESULT_FILES, TRANSCRIPTS
from .sources import Source

_OWN_FILES = RESULT_FILES + RAW_FILES + FETCHED_FILES


@dataclass(frozen=True)
class ReadySplit:
    references: ReferenceSet
    onsets: dict[str, float]
    word_times: WordTimes


def key_of(run: Source, split: str) -> str:
    """Runs with the same key for a split can share its normalized references."""
    settings = run.settings.of_split(split)
    how = (settings.language, settings.normalizer, settings.text.choices, settings.groups, settings.metric_columns)
    return f"{split.lower()} {how}"


@dataclass(frozen=True)
class Rescorer:
    splits: dict[str, ReadySplit]  # By `key_of`.
    out: Path
    pages: bool

    def __call__(self, run: Source) -> Metrics | str:
        """The new metrics, or why there are none."""
        gc.disable()  # Scoring makes many objects and no cycles, so the collector would only cost time.
        try:
            with output_folder.staging(self.out, f"{output_folder.STAGING}-{run.name}") as staged:
                document = self._write(run, staged)
                output_folder.publish(staged, self.out / run.name, outdated=_OWN_FILES)
        except InputError as error:
            return str(error)
        finally:
            gc.collect(0)
        return document

    def _write(self, run: Source, staged: Path) -> Metrics:
        for pattern in RAW_FILES + FETCHED_FILES if run.splits else _OWN_FILES:
            for path in run.folder.glob(pattern):
                shutil.copyfile(path, staged / path.name)
        if run.earlier and not run.splits:
            return run.earlier
        with noting_assumptions() as notices:
            read = [self._read(run, split) for split in run.splits]
        evaluations = [evaluate(each, run.settings, ready=self._ready(run, each.name).references) for each in read]
        for each in (each for each in read if run.splits[each.name].name == TRANSCRIPTS):
            _require_its_first_order(run, each)
            write_own_predictions(staged / f"{each.name}.predict.csv", each.hypotheses)
        result = Result(
            run.settings,
            evaluations,
            notices=notices,
            record=run.record(),
            facts=run.earlier["run"] if run.earlier else {},
            about={"Run": run.name},
            earlier=run.earlier["splits"] if run.earlier else {},
        )
        return write_result(result, staged, local=True, pages=self.pages)

    def _ready(self, run: Source, split: str) -> ReadySplit:
        return self.splits[key_of(run, split)]

    def _read(self, run: Source, split: str) -> Transcripts:
        ready = self._ready(run, split)
        manifest = ready.references.manifest
        with written_in(run.settings.of_split(split).language):
            hypotheses = read_hypotheses(run.splits[split], manifest)
        if not (partials := run.partials(split)):
            return Transcripts(split, manifest, hypotheses)
        if not run.had_onsets(split):
            streams = read_partials(partials, dict.fromkeys(manifest.utterances))
            return Transcripts(split, manifest, hypotheses, dict.fromkeys(streams), streams)
        streams = read_partials(partials, ready.onsets)
        if missing := [id_ for id_ in ready.onsets if id_ not in streams]:
            raise InputError(
                f"It never streamed {first_few(missing)}, which {split}_streaming.csv lists. Rescoring can take "
                "utterances out of the streaming subset, but cannot add any."
            )
        return Transcripts(split, manifest, hypotheses, ready.onsets, streams, ready.word_times)


def _require_its_first_order(run: Source, read: Transcripts) -> None:
    """Release 0.1.0 stored lines with no ids. Only their stored scores can show that they fit the manifest's rows."""
    assert run.earlier
    stored, (cer, wer) = run.earlier["splits"][read.name], evaluate(read, settings_of(run.earlier)).rates()
    if not (math.isclose(cer, stored["cer"] or 0) and math.isclose(wer, stored["wer"] or 0)):
        raise InputError(
            f"Its {TRANSCRIPTS} has no ids, and this manifest does not give its stored scores, so the rows may be in "
            "another order. Rescore it on the manifest that it was first scored on, which stores it by id. Then "
            "rescore that result."
        )

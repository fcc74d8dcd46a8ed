"""The steps of `prepare`, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few, noting_assumptions
from asr_scoring.interface.reading import column_name, written_in
from asr_scoring.interface.results import write_table
from asr_scoring.interface.settings import Settings

from ..data import dataset
from ..data.design import check_design
from ..display import Display
from ..problems import Problems
from ..store import output_folder
from . import earlier, page, splits, texts
from .corpora import read_corpus
from .corpora.entries import BAD_MARKUP, Corpus, Dropped, Entry
from .corpora.layouts import data_folder
from .earlier import DROPPED
from .summary import Summary
from .writing import DataFolder


@dataclass(frozen=True)
class Request:
    corpus: Path
    out: Path
    splits: str | None
    language: str | None
    groups: str | None
    seed: int | None
    onsets: bool


def prepare(request: Request, display: Display) -> Summary:
    display.stage("Reading the corpus")
    with noting_assumptions() as assumptions, written_in(request.language):
        corpus = read_corpus(request.corpus)
    in_place, out = _is_in_place(request, corpus), request.out.resolve()
    summary = Summary(
        corpus.layout.name, [], list(corpus.dropped), [*corpus.notes, *dict.fromkeys(map(str, assumptions))]
    )
    summary.require_some(corpus.entries)
    with output_folder.locked(out), output_folder.staging(out) as staged, noting_assumptions():
        output_folder.require_replaceable(out, (page.PAGE, DROPPED))
        before = earlier.read_earlier(out)
        asked = request.splits if request.splits is not None else earlier.asked_before(before, corpus.entries)
        plan = (
            splits.Plan({name: name for name in corpus.splits}, {}) if in_place else splits.plan(corpus.splits, asked)
        )
        entries = [entry for entry in corpus.entries if plan.takes(entry)]
        named = (
            None
            if request.groups is None
            else [column_name(name) for name in request.groups.split(",") if name.strip()]
        )
        summary.groups = splits.group_columns(entries, named)
        settings = texts.settings_for(request.corpus, entries, request.language)
        if assumptions and not request.language:  # The corpus may have named a language that its encoding lacks.
            with written_in(settings.language):
                read_corpus(request.corpus)
        usable = _without_bad_markup(entries, settings, summary, display)
        summary.notes += _notes_on_splitting(corpus, plan, usable)

        folder = DataFolder(out, staged, before, settings, summary, display, request.seed, request.onsets)
        if in_place:
            paths = folder.add_onsets(usable, plan)
        else:
            paths = folder.write_splits(usable, plan, earlier.to_be_replaced(before, plan.names, entries))
        summary.notes += _notes_on_silence(summary, paths, display) + summary.missing_groups()
        _check(out, settings, summary, display)
        display.stage("Drawing the onsets")
        page.write(staged, out, summary, paths)
        if summary.dropped:
            write_table(staged / DROPPED, Dropped._fields, summary.dropped)
        output_folder.publish(staged, out, outdated=[DROPPED])
    return summary


def _is_in_place(request: Request, corpus: Corpus) -> bool:
    """Only a data folder may be its own --out. It then gains the streaming manifests that it lacks, and the page."""
    source, out = request.corpus.resolve(), request.out.resolve()
    if source == out and corpus.layout is data_folder.LAYOUT:
        if request.splits:
            raise InputError("To choose or divide a data folder's splits, give another folder as --out.")
        return True
    if out.is_relative_to(source) or source.is_relative_to(out / "audio") or source.is_relative_to(out / "manifest"):
        raise InputError(f"The corpus is only read, so --out must be outside it. {request.out} is not.")
    return False


def _without_bad_markup(entries: list[Entry], settings: Settings, summary: Summary, display: Display) -> list[Entry]:
    kept = []
    for entry in display.track(entries, "Checking the transcripts"):
        if cause := texts.bad_markup(entry, settings):
            summary.dropped.append(Dropped(entry.where, entry.id, BAD_MARKUP, cause))
        else:
            kept.append(entry)
    return kept


def _notes_on_splitting(corpus: Corpus, plan: splits.Plan, entries: Sequence[Entry]) -> list[str]:
    notes = []
    if plan.shares and len(corpus.splits) > 1:
        notes.append(
            f"The corpus's own splits {first_few(corpus.splits)} were pooled and divided anew. If participants have "
            "any of those, prepare only the private one, by giving its folder or manifest as the corpus."
        )
    if len(plan.shares) > 1 and (unknown := sum(not entry.speaker for entry in entries)):
        notes.append(
            f"{unknown:,} utterances name no speaker, so one person may be in two splits. Add a column named speaker."
        )
    return notes


def _notes_on_silence(summary: Summary, paths: Mapping[Path, Path], display: Display) -> list[str]:
    clips = [replace(clip, path=paths[clip.path]) for split in summary.splits for clip in split.clips]
    silent = [clip.entry.id for clip in display.track(clips, "Looking for silent clips") if clip.is_silent()]
    return [f"These have a transcript, but no sound: {first_few(silent)}. Every system will fail on them."] * bool(
        silent
    )


def _check(out: Path, settings: Settings, summary: Summary, display: Display) -> None:
    """Reads the data folder as `bundle` will."""
    problems, read = Problems(), []
    for split in summary.splits:
        # A split from another corpus may be in another language, for which any text is right.
        own = settings if split.is_from_the_corpus else Settings(normalizer="plain", groups=settings.groups)
        needs = dataset.Needs(own, audio=True, onsets=bool(split.subset.onsets))
        read += dataset.read(out, [split.name], needs, problems, display.track)
    check_design(read, problems, display.track)
    summary.problems += problems.lines
    summary.notes += problems.warnings
    if not settings.text.english_only:
        summary.notes.append(f"Set `language: {settings.language}` in the competition file, or for these splits.")
    if not {"test1", "test2"} <= {split.name.lower() for split in summary.splits}:
        summary.notes.append(
            "The supplied competition files run the splits test1 and test2. Put your own splits' names in each "
            "phase's `splits`, or divide the corpus with --splits test1,test2."
        )

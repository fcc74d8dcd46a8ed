"""The steps of `prepare`, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from asr_scoring.interface import InputError, Settings, column_name, first_few, noting_assumptions, write_table

from ..data import audio, dataset
from ..data.corpora import read_corpus
from ..data.corpora.entries import BAD_AUDIO, BAD_MARKUP, Corpus, Dropped, Entry
from ..data.corpora.layouts import data_folder
from ..data.design import check_design
from ..data.onsets.subset import Subset
from ..display import Display
from ..problems import Problems
from ..results import known_references, output_folder
from . import manifests, page, splits, texts
from .audio_store import AudioStore
from .clips import Clip
from .streaming import Chooser
from .summary import PreparedSplit, Summary, describe_dropped

DROPPED = "dropped.csv"


@dataclass(frozen=True)
class Request:
    corpus: Path
    out: Path
    splits: str | None
    language: str | None
    groups: str | None
    seed: int
    onsets: bool


def prepare(request: Request, display: Display) -> Summary:
    display.stage("Reading the corpus")
    with noting_assumptions() as assumptions:
        corpus = read_corpus(request.corpus)
    in_place = _is_in_place(request, corpus)
    plan = splits.plan(corpus.splits, ",".join(corpus.splits) if in_place else request.splits)
    entries = [entry for entry in corpus.entries if plan.takes(entry)]
    named = (
        None if request.groups is None else [column_name(name) for name in request.groups.split(",") if name.strip()]
    )
    notes = [*corpus.notes, *dict.fromkeys(map(str, assumptions))]
    summary = Summary(corpus.layout.name, [], list(corpus.dropped), notes)
    _require_some(entries, summary)
    summary.groups = splits.group_columns(entries, named)
    settings = texts.settings_for(request.corpus, entries, request.language)
    entries = _without_bad_markup(entries, settings, summary, display)
    summary.notes += _notes_on_splitting(corpus, plan, entries)
    out = request.out.resolve()
    with output_folder.locked(out), output_folder.staging(out) as staged:
        output_folder.require_replaceable(out, (page.PAGE, DROPPED))
        if not in_place:
            output_folder.require_replaceable(out / "manifest", _manifest_names([*plan.kept.values(), *plan.shares]))
        store = None if in_place else AudioStore(out)
        clips, unusable = store.convert(entries, display) if store else _measure(entries, display)
        summary.dropped += unusable
        _require_some(clips, summary)
        chooser = Chooser(settings, summary.groups, request.seed, display) if request.onsets else None
        _choose_subsets(splits.assign(clips, plan, summary.groups, request.seed), chooser, bool(plan.kept), summary)
        paths = _write_data(out, staged, store, summary)
        _note_references(request.corpus, out)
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


def _require_some(usable: Sequence[object], summary: Summary) -> None:
    if not usable:
        reasons = describe_dropped(summary) if summary.dropped else ["It lists none."]
        raise InputError("\n".join([f"The corpus, read as {summary.layout}, has no utterance to use.", *reasons]))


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


def _manifest_names(names: Sequence[str]) -> list[str]:
    return [f"{name}{ending}.csv" for name in names for ending in ("", "_streaming")]


def _measure(entries: Sequence[Entry], display: Display) -> tuple[list[Clip], list[Dropped]]:
    clips, unusable = [], []
    for entry in display.track(entries, "Checking the audio"):
        try:
            clips.append(Clip(entry, audio.seconds(entry.audio, entry.segment), entry.audio, entry.segment))
        except InputError as error:
            unusable.append(Dropped(entry.where, entry.id, BAD_AUDIO, str(error)))
    return clips, unusable


def _choose_subsets(
    divided: dict[str, list[Clip]], chooser: Chooser | None, own_splits: bool, summary: Summary
) -> None:
    for name, clips in divided.items():
        subset = Subset({}, [])
        try:
            subset = chooser.choose(name, clips, keep_own_subset=own_splits) if chooser else subset
        except InputError as error:
            chooser = None
            summary.problems.append(
                f"No onsets were found, and Track 2 needs them. {error} Then give the same command again; it converts "
                "no audio twice. For Track 1 or transcripts, add --no-onsets."
            )
        if chooser and not subset.onsets:
            summary.problems.append(
                f"{name}: no onset could be trusted, so Track 2 cannot use it. Does its audio hold speech? You can "
                "supply onsets in a column named mfa_speech_start."
            )
        summary.splits.append(PreparedSplit(name, clips, subset))
        summary.notes += summary.splits[-1].left_out(summary.groups)


def _write_data(out: Path, staged: Path, store: AudioStore | None, summary: Summary) -> dict[Path, Path]:
    """Returns where each clip's audio is now. Without a store, no file that is there is changed."""
    places = {clip.path: clip.path for split in summary.splits for clip in split.clips}
    (staged / "manifest").mkdir()
    if store:
        places = store.places_for({split.name: split.clips for split in summary.splits})
        relative = {path: place.relative_to(out).as_posix() for path, place in places.items()}
    for split in summary.splits:
        if store:
            manifests.write_split(staged, split.name, split.clips, relative)
        if split.subset.onsets and (store or not dataset.has_streaming_manifest(out, split.name)):
            manifests.write_streaming(staged, split.name, split.clips, split.subset.onsets)
    if store:
        store.place(places)
    output_folder.publish(staged / "manifest", out / "manifest", outdated=["*"] if store else [])
    (staged / "manifest").rmdir()
    return places


def _note_references(corpus: Path, out: Path) -> None:
    """So that a submission in a local run cannot read them."""
    for path in corpus.resolve(), out:
        if not Path.cwd().is_relative_to(path) and not Path.home().is_relative_to(path):
            known_references.note_references(path)
    for name in "manifest", page.PAGE, DROPPED:
        known_references.note_references(out / name)


def _check(out: Path, settings: Settings, summary: Summary, display: Display) -> None:
    """Reads the data folder as `bundle` will."""
    problems, read = Problems(), []
    for split in summary.splits:
        needs = dataset.Needs(settings, audio=True, onsets=bool(split.subset.onsets))
        read += dataset.read(out, [split.name], needs, problems, display.track)
    check_design(read, problems, display.track)
    summary.problems += problems.lines
    summary.notes += problems.warnings
    if not settings.text.english_only:
        summary.notes.append(f"Set `language: {settings.language}` in the competition file.")
    if not {"test1", "test2"} <= {split.name.lower() for split in summary.splits}:
        summary.notes.append(
            "The supplied competition files run the splits test1 and test2. Put your own splits' names in each "
            "phase's `splits`, or divide the corpus with --splits test1,test2."
        )

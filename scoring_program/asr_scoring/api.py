"""The Python API. It gives the numbers that the command and the hosted program give."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from warnings import catch_warnings

from .documents import Metrics
from .errors import InputError, InputWarning, Notice
from .evaluation import Transcripts, evaluate
from .measures.accuracy import Counts, compare, cut_runaway_output
from .reading.formats import formats_of_a_pair
from .reading.manifests import Manifest, Utterance, read_manifest, read_onsets
from .reading.partials import read_partials
from .reading.predictions import read_predictions
from .reading.word_times import read_word_times
from .reference_set import Tracker, untracked
from .report.metrics import metrics
from .result import Result
from .settings import Settings
from .text.normalizer import References, to_nfc

SAPC2 = Settings()
TRANSCRIPTS = Settings(kind="transcripts")

AnyPath = str | PathLike[str]


def normalize(hypothesis: str, settings: Settings = SAPC2) -> str:
    """A hypothesis as it is scored against a reference of ordinary length."""
    return cut_runaway_output(settings.text.hypothesis(hypothesis), References("", ""), settings.text)


def normalize_reference(text: str, settings: Settings = SAPC2) -> References:
    """The references, with and without disfluencies, that a marked-up transcript gives."""
    return settings.text.reference(text)


def count_errors(reference: str, hypothesis: str, settings: Settings = SAPC2) -> Counts:
    """The counts for one marked-up reference and one raw hypothesis. One text says too little to check its language."""
    normalizer = settings.text
    references = normalizer.reference(reference)
    heard = cut_runaway_output(normalizer.hypothesis(hypothesis), references, normalizer)
    return compare(references, heard, normalizer).counts


def cer(references: str | Sequence[str], hypotheses: str | Sequence[str], settings: Settings = SAPC2) -> float:
    """Character error rate, in percent."""
    return _rates(references, hypotheses, settings)[0]


def wer(references: str | Sequence[str], hypotheses: str | Sequence[str], settings: Settings = SAPC2) -> float:
    """Word error rate, in percent."""
    return _rates(references, hypotheses, settings)[1]


def score_files(
    manifest: AnyPath,
    predictions: AnyPath,
    partials: AnyPath | None = None,
    streaming_manifest: AnyPath | None = None,
    settings: Settings = SAPC2,
    format: str | None = None,
) -> Metrics:
    """What `asr-challenge score` writes to metrics.json."""
    if (partials is None) != (streaming_manifest is None):
        raise InputError("Give both the partials and the streaming manifest, or neither.")
    streaming = (Path(partials), Path(streaming_manifest)) if partials and streaming_manifest else None
    return metrics(evaluate_files(Path(manifest), Path(predictions), streaming, settings, format=format))


def evaluate_files(
    manifest_path: Path,
    predictions: Path,
    streaming: tuple[Path, Path] | None,
    settings: Settings,
    track: Tracker = untracked,
    format: str | None = None,
) -> Result:
    """One split, named after its manifest. `streaming` is the partials and the streaming manifest.

    The name is in NFC, since macOS may spell a file's name with its accents apart from their letters.
    """
    name = to_nfc(manifest_path.stem)
    of_manifest, of_predictions = formats_of_a_pair(manifest_path, predictions, format)
    with noting_assumptions() as notices:
        manifest = read_manifest(
            manifest_path, settings.groups, format=of_manifest, metric_columns=settings.metric_columns
        )
        hypotheses = read_predictions(predictions, manifest, not settings.traits.runs_code, of_predictions)
        onsets = read_onsets(streaming[1], manifest) if streaming else {}
        streams = read_partials(streaming[0], onsets) if streaming else {}
        word_times = read_word_times(streaming[1], onsets) if streaming else {}
    split = Transcripts(name, manifest, hypotheses, onsets, streams, word_times)
    evaluation = evaluate(split, settings, track)
    return Result(settings, [evaluation], notices=notices)


@contextmanager
def noting_assumptions() -> Iterator[list[Notice]]:
    """Collects what the readers assumed, for the results to show."""
    notices: list[Notice] = []
    with catch_warnings(record=True, action="always", category=InputWarning) as caught:
        yield notices
    notices += [Notice(str(each.message)) for each in caught if each.category is InputWarning]


def _rates(references: str | Sequence[str], hypotheses: str | Sequence[str], settings: Settings) -> tuple[float, float]:
    said, heard = ([texts] if isinstance(texts, str) else list(texts) for texts in (references, hypotheses))
    if len(said) != len(heard):
        raise InputError(f"There are {len(said):,} references but {len(heard):,} hypotheses.")
    utterances = {
        str(index): Utterance(str(index), index + 1, "", ("",) * len(settings.groups), "", text, ())
        for index, text in enumerate(said)
    }
    split = Transcripts("texts", Manifest(Path("references"), utterances), dict(zip(utterances, heard, strict=True)))
    return evaluate(split, settings).rates()

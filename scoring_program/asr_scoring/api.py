"""The Python API. It gives the numbers that the command and the hosted program give."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from warnings import catch_warnings

from .documents import Metrics
from .errors import InputError, InputWarning, Notice
from .evaluation import Transcripts, evaluate
from .measures.accuracy import Counts, cut_runaway_output
from .reading.formats import UNSAID, Format
from .reading.manifests import read_manifest, read_onsets
from .reading.partials import read_partials
from .reading.predictions import read_predictions
from .reading.text_files import written_in
from .reading.unpacking import without_gz
from .reading.word_times import read_word_times
from .reference_set import Tracker, untracked
from .report.metrics import metrics
from .result import Result
from .settings import Settings
from .text.normalizer import References, to_nfc
from .text_pairs import counts_of, error_rate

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
    return counts_of(reference, hypothesis, settings.text)


def cer(references: str | Sequence[str], hypotheses: str | Sequence[str], settings: Settings = SAPC2) -> float:
    """Character error rate, in percent."""
    return error_rate(_listed(references), _listed(hypotheses), settings, "chars")


def wer(references: str | Sequence[str], hypotheses: str | Sequence[str], settings: Settings = SAPC2) -> float:
    """Word error rate, in percent."""
    return error_rate(_listed(references), _listed(hypotheses), settings, "words")


def score_files(
    manifest: AnyPath,
    predictions: AnyPath,
    partials: AnyPath | None = None,
    streaming_manifest: AnyPath | None = None,
    settings: Settings = SAPC2,
    format: str | None = None,
    ref_format: str | None = None,
    hyp_format: str | None = None,
) -> Metrics:
    """What `asr-challenge score` writes to metrics.json."""
    if (partials is None) != (streaming_manifest is None):
        raise InputError("Give both the partials and the streaming manifest, or neither.")
    streaming = (Path(partials), Path(streaming_manifest)) if partials and streaming_manifest else None
    formats = Format(ref_format, format), Format(hyp_format, format)
    return metrics(evaluate_files(Path(manifest), Path(predictions), streaming, settings, formats=formats))


def evaluate_files(
    manifest_path: Path,
    predictions: Path,
    streaming: tuple[Path, Path] | None,
    settings: Settings,
    track: Tracker = untracked,
    formats: tuple[Format, Format] = (UNSAID, UNSAID),
) -> Result:
    """One split, named after its manifest. `streaming` is the partials and the streaming manifest.

    The name is in NFC, since macOS may spell a file's name with its accents apart from their letters.
    """
    name = to_nfc(without_gz(manifest_path.resolve() if manifest_path.is_dir() else manifest_path).stem)
    of_manifest, of_predictions = formats
    with noting_assumptions() as notices, written_in(settings.of_split(name).language):
        manifest = read_manifest(
            manifest_path, settings.groups, given=of_manifest, metric_columns=settings.metric_columns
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


def _listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)

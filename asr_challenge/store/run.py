"""A finished run, as every command reads it back. Runs of earlier formats are brought up to date here."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import parse_json, read_own_table, read_text, to_nfc
from asr_scoring.interface.results import EVIDENCE, METRICS_FORMAT, Metrics, RankEvidence, figure, summarize
from asr_scoring.interface.settings import METRICS, STREAM_METRICS, Settings, settings_of

from .ledger import digest, is_ours, read_ledger
from .provenance import Provenance, read_provenance
from .run_folder import RESULT_FILES
from .utterances import TIMES, Utterances

UNKNOWN_ONSETS = (
    "Runs that release 0.2.0 or earlier scored do not say which speech onsets they had. If those have ever been "
    "changed, `rescore` the runs first."
)
_ALSO_READ = {"onsets": "speech onsets or streamed utterances", "labels": "keywords or groups"}


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    metrics: Metrics
    _utterances: dict[tuple[str, bool], Utterances] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """In NFC, since macOS may store an accent apart from its letter."""
        return to_nfc(self.folder.resolve().name)

    @cached_property
    def settings(self) -> Settings:
        return settings_of(self.metrics)

    @cached_property
    def provenance(self) -> Provenance | None:
        """None unless it was fetched."""
        return read_provenance(self.folder)

    @cached_property
    def evidence(self) -> RankEvidence | None:
        """None for a run that failed, or that release 0.2.0 or earlier scored."""
        if not (path := self.folder / EVIDENCE).exists():
            return None
        found: RankEvidence = parse_json(path, read_text(path))
        if not isinstance(found, dict) or found.keys() != RankEvidence.__annotations__.keys():
            raise InputError(f"{path} is damaged. `rescore` the run.")
        return found

    @property
    def is_estimate(self) -> bool:
        return self.metrics["run"]["estimate"]

    @property
    def ranked_data(self) -> list[str]:
        """The digests of the splits that give its score. They tell splits apart, whatever those are called."""
        return sorted(self.metrics["splits"][name]["data"] for name in self.metrics["summary"]["splits"])

    @property
    def has_unknown_onsets(self) -> bool:
        return any("ttft_ms" in figures and "onsets" not in figures for figures in self.metrics["splits"].values())

    def require_its_receipt(self) -> None:
        """If it has one. `rescore` makes new results from the same outputs, and those are in the folder's ledger."""
        written = read_ledger(self.folder)
        for name, wanted in ((self.provenance and self.provenance.receipt) or {}).items():
            path, is_a_result = self.folder / name, any(fnmatchcase(name, pattern) for pattern in RESULT_FILES)
            if is_a_result and (name not in ("metrics.json", EVIDENCE) or is_ours(path, written)):
                continue
            if not path.is_file() or digest(path) != wanted:
                raise InputError(
                    f"{path} is not what the worker made: it fails its receipt. Remove it, and fetch again."
                )

    def utterances(self, split: str, with_texts: bool) -> Utterances:
        if (split, with_texts) not in self._utterances:
            path, size = self.folder / f"{split}.utterances.csv", self.metrics["splits"][split]["utterances"]
            if not path.exists():
                raise InputError(f"{self.folder} has no {path.name}. For a fetched run, `rescore` writes one.")
            counts = dict.fromkeys(count for name in self.settings.traits.computed for count in METRICS[name].counts)
            needed = ("id", *counts, "speaker", *self.settings.groups)
            of_streams = (count for name in STREAM_METRICS for count in METRICS[name].counts)
            rows = read_own_table(path, needed, (*["reference", "hypothesis"] * with_texts, *TIMES, *of_streams))
            if len(rows) != size:
                raise InputError(
                    f"{path} has {len(rows):,} rows, but the run had {size:,}. Was it edited? Score it again."
                )
            self._utterances[split, with_texts] = Utterances(path, rows)
        return self._utterances[split, with_texts]


def read_run(folder: Path) -> StoredRun:
    path = folder / "metrics.json"
    if not path.is_file():
        raise InputError(f"{folder} is not a finished run's folder: it has no metrics.json.")
    document: Metrics = parse_json(path, read_text(path))
    expected = {"format", "verdict", "reasons", "settings", "signature", "splits", "run"}
    if not isinstance(document, dict) or not expected <= document.keys():
        raise InputError(f"{path} was not written by asr-challenge.")
    if document["format"] not in range(1, METRICS_FORMAT + 1):
        raise InputError(f"{path} was written by a later version of asr-challenge. Upgrade to read it.")
    if document["format"] < 3:
        _upgrade(document)
    return StoredRun(folder, document)


def _upgrade(document: Metrics) -> None:
    """Gives formats 1 and 2 the keys that they lack. Their `score` called any predictions Track 2's."""
    was_only_scored = "machine" not in document["run"] and not any(
        "ttlt_ms" in each for each in document["splits"].values()
    )
    if document["splits"] and was_only_scored and settings_of(document).traits.streams:
        document["settings"]["kind"] = "track1"
    if document["settings"].get("normalizer") == "basic":
        document["settings"] |= {"markup": True, "fold_spellings": False}
    document["summary"] = summarize(document["splits"], settings_of(document), evaluations=())
    document.setdefault("streaming_audit", None)
    document["listening"] = document["guessing"] = None
    document["run"].setdefault("estimate", False)
    document["run"].setdefault("disturbed", False)


def require_comparable(a: StoredRun, b: StoredRun) -> None:
    """On each split that they share. Tracks and rules may differ, since they change no figure."""
    first, second = a.metrics, b.metrics
    named = {figures["data"]: name for name, figures in second["splits"].items()}
    for name, figures in first["splits"].items():
        other = named.get(figures["data"], name)  # Another normalizer gives another digest.
        if other in second["splits"]:
            _require_same_rates(a.folder, a.settings.of_split(name), b.folder, b.settings.of_split(other))
        is_by_words = a.settings.latency == b.settings.latency == "words" and figures["data"] in named
        if is_by_words and figures.get("word_times") != second["splits"][other].get("word_times"):
            raise InputError(f"{a.folder} and {b.folder} were timed against different word times. `rescore` both.")
        for key, what in _ALSO_READ.items() if figures["data"] in named else ():
            if len({figure(figures, key), figure(second["splits"][other], key)} - {None}) > 1:
                raise InputError(
                    f"{a.folder} and {b.folder} were scored against different {what}, so they do not compare. "
                    "`rescore` both on one data folder, with one --competition."
                )


def _require_same_rates(a: Path, first: Settings, b: Path, second: Settings) -> None:
    for key in "normalizer", "averaging":
        in_a, in_b = getattr(first, key), getattr(second, key)
        if in_a != in_b:
            raise InputError(
                f"{a} and {b} were scored with different settings: {key} is {in_a} in one and {in_b} in the other. "
                "Score both with the same --competition."
            )
    for key, in_a, in_b in zip(first.text.choices._fields, first.text.choices, second.text.choices, strict=True):
        if in_a != in_b:
            raise InputError(f"{a} and {b} differ in the setting {key}. `rescore` both with one --competition.")
    if first.text.language != second.text.language:
        raise InputError(f"{a} and {b} were scored as different languages. Score both with the same --language.")

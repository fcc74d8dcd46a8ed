"""What a run folder holds that can be scored again."""

import json
from dataclasses import dataclass
from pathlib import Path

from asr_ingestion.interface import RECORD
from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import to_nfc
from asr_scoring.interface.results import Metrics, Record
from asr_scoring.interface.settings import Settings, settings_of

from ..competition import Competition
from ..store.run import read_run
from ..store.run_folder import TRANSCRIPTS

_PREDICTIONS = ".predict.csv"


@dataclass(frozen=True)
class Source:
    folder: Path
    name: str
    earlier: Metrics | None
    settings: Settings  # Those to score it with now.
    splits: dict[str, Path]  # Each one's predictions, in the order that they ran in. Empty for a run that failed.

    def partials(self, split: str) -> Path | None:
        path = self.splits[split].with_name(self.splits[split].name.replace(_PREDICTIONS, ".partial_results.json"))
        return path if self.settings.traits.streams and path.is_file() else None

    def had_onsets(self, split: str) -> bool:
        return not self.earlier or "latency_ms" in self.earlier["splits"].get(split, ["latency_ms"])

    def record(self) -> Record | None:
        """The ingestion program's, which only a fetched run keeps."""
        if not self.earlier or not (self.folder / RECORD).is_file():
            return None
        stored: Record = json.loads((self.folder / RECORD).read_bytes())
        return stored if stored.get("splits", {}).keys() >= self.splits.keys() else None


def read_source(folder: Path, competition: Competition | None) -> Source:
    """Without a competition, a run keeps the settings that it was scored with."""
    earlier = None
    if (folder / "metrics.json").exists():
        (stored := read_run(folder)).require_its_receipt()
        earlier = stored.metrics
    usual = "track2" if any(folder.glob("*.partial_results.json")) else "track1"  # As for `score`.
    settings = competition.options.scoring if competition else settings_of(earlier) if earlier else Settings(kind=usual)
    if earlier and (kind := settings_of(earlier).kind) != settings.kind:
        raise InputError(
            f"{folder} is a {kind} run, and --competition is for {settings.kind}. Rescore each track apart."
        )
    name = to_nfc(folder.resolve().name)
    if earlier and not earlier["splits"]:  # Whatever predictions a failed run has, it may have shipped them itself.
        return Source(folder, name, earlier, settings, {})
    if earlier and (sample := earlier["run"].get("sample")):
        raise InputError(f"{folder} was run with {sample}, so it lacks most of the data's utterances. Run it again.")
    held = {to_nfc(path.name.removesuffix(_PREDICTIONS)): path for path in sorted(folder.glob(f"[!.]*{_PREDICTIONS}"))}
    if earlier and not held and (folder / TRANSCRIPTS).is_file():
        held = dict.fromkeys(earlier["splits"], folder / TRANSCRIPTS)
    if not held:
        raise InputError(f"{folder} holds no <split>{_PREDICTIONS}. Give a folder that `run` or `fetch` wrote.")
    order = [each.lower() for each in (earlier["splits"] if earlier else competition.splits if competition else ())]
    in_order = sorted(held, key=lambda split: order.index(split.lower()) if split.lower() in order else -1)
    if competition:
        settings = competition.options_for(in_order).scoring
    run = Source(folder, name, earlier, settings, {split: held[split] for split in in_order})
    for split, figures in earlier["splits"].items() if earlier else ():
        # Scoring the rest alone could accept an entry that was rejected for what is missing.
        if split not in held or ("ttlt_ms" in figures and not run.partials(split)):
            raise InputError(f"{folder} has lost some of its files for {split}, on which it was scored. Restore them.")
    return run

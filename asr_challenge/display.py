"""The terminal: progress on stderr, results on stdout. Users' text is never taken for markup or control codes."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from asr_scoring.interface.messages import in_words, number, span
from asr_scoring.interface.results import Metrics, checks_of
from asr_scoring.interface.settings import METRICS, STREAM_METRICS, settings_of

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

_STAGES = {
    "environment": "Preparing the environment",
    "setup": "Setup",
    "trial": "Trial on the public clip",
    "pass2": "Pass 2, streaming in real time",
    "quick": "Streaming with no waiting",
    "pass1": "Pass 1, batch",
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def plain(text: object) -> str:
    return _CONTROL.sub("?", str(text))


def one_line(text: object) -> str:
    """For a name, in which a line break could forge a line of ours."""
    return " ".join(plain(text).splitlines())


def confirm(question: str, yes: bool) -> bool:
    """No answer is no."""
    if yes:
        return True
    try:
        return input(f"{plain(question)} [y/N] ").strip().lower() in ("y", "yes")
    except (EOFError, RuntimeError):
        print()
        return False


class Display:
    """Progress bars on a terminal; elsewhere, a line for each stage of a run."""

    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._stage = ""

    def __enter__(self) -> "Display":
        if sys.stderr.isatty():
            from rich import progress

            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TextColumn("{task.fields[count]}"),
                progress.TimeElapsedColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
                refresh_per_second=4,
            )
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.stop()

    def say(self, text: str) -> None:
        print(plain(text), file=sys.stderr)

    def stage(self, stage: str, done: int = 0, total: int = 0) -> None:
        if stage != self._stage and not self._bars and (done < total or not total):
            self.say(
                _STAGES.get(stage, stage)
                + (f": {total - done:,} utterance{'s' * (total - done != 1)}" if total else "")
            )
        self._draw(stage, done, total)

    def count(self, label: str, done: int, total: int, unit: str = "") -> None:
        """Like `stage`, for other things than utterances."""
        if label != self._stage and not self._bars:
            self.say(label)
        self._draw(label, done, total, unit)

    def transfer(self, name: str) -> Callable[[int, int], None]:
        """Gives a function that shows an upload's bytes."""
        return lambda done, total: self.count(f"Uploading {name}", -(-done // 2**20), -(-total // 2**20), " MB")

    def follow(self, progress: dict[str, Any]) -> None:
        """Shows a line of the ingestion program's progress."""
        if "say" in progress:
            self.say(progress["say"])
        else:
            self.stage(**progress)

    def track(self, items: Collection[T], label: str) -> Iterator[T]:
        for done, item in enumerate(items):
            if not done % 50:
                self._draw(label, done, len(items))
            yield item

    def _draw(self, stage: str, done: int, total: int, unit: str = "") -> None:
        if self._bars:
            if stage != self._stage:
                for task in self._bars.task_ids:
                    self._bars.remove_task(task)
                self._bars.add_task(plain(_STAGES.get(stage, stage)), total=total or None, completed=done, count="")
            count = f"{done:,}/{total:,}{unit}" if total else ""
            self._bars.update(self._bars.task_ids[0], completed=done, count=count)
        self._stage = stage


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: Collection[int] = (0,)) -> None:
    columns = [
        Column(Text(one_line(name)), justify="left" if index in left else "right", overflow="fold")
        for index, name in enumerate(header)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def print_result(document: Metrics, out: Path) -> None:
    splits = document["splits"]
    if splits:
        rows = [["Utterances", *(number(split["utterances"], 0) for split in splits.values())]]
        columns: dict[str, Any] = dict(splits)
        if len(ranked := document["summary"]["splits"]) > 1:
            columns[in_words(ranked)] = document["summary"]["figures"]
            rows[0].append("")
        for rate in settings_of(document).traits.rates:
            rows.append([METRICS[rate].heading, *(number(each.get(rate)) for each in columns.values())])
            rows.append(["  95% interval", *(span(each.get(f"{rate}_interval"), 1) for each in columns.values())])
        rows += _latency_rows(document, list(columns.values()))
        if all("real_time_factor" in split for split in splits.values()):
            label = "Real-time factor" + " (raised by a busy machine)" * document["run"].get("busy_in_pass1", False)
            rows.append([label, *(number(each["real_time_factor"], 3) for each in columns.values())])
        print_table(["", *columns], rows)
    if spread := [
        name for name, each in splits.items() if "word_latency_ms" in each and not each["aligned_utterances"]
    ]:
        print(
            one_line(f"With no word times for {' or '.join(spread)}, word latency takes the words to be evenly spread.")
        )
    for notice in document["notices"]:
        print(one_line(f"Note: {notice}"))
    if (
        splits
        and not document["run"]["disturbed"]
        and (advice := splits[document["summary"]["splits"][-1]].get("advice"))
    ):
        print(advice)
    for name, figures in splits.items():
        for outcome in figures.get("exempt_rules", ()):
            would = "pass" if outcome["passed"] else "break"
            print(one_line(f"{name} is exempt from {outcome['rule']}, which it would {would}. {outcome['message']}"))
    for check in checks_of(document):
        if check.is_suspect or "machine" in document["run"]:
            print(f"{'It could be held, and win no prize. ' * check.is_suspect}{check.seen}.")
    print(f"Verdict: {document['verdict']}{' (an estimate)' if document['run']['estimate'] else ''}")
    print_reasons(document)
    print(plain(f"Report: {out / 'report.html'}"))


def _latency_rows(document: Metrics, columns: list[Any]) -> list[list[str]]:
    def row(label: str, *keys: str) -> list[list[str]]:
        """None at all, if no split has that figure."""
        values = columns
        for key in keys:
            values = [each.get(key) if each else None for each in values]
        cells = [span((each[0], each[1]), 0) if isinstance(each, tuple | list) else number(each, 1) for each in values]
        return [[label, *cells]] if any(each is not None for each in values) else []

    run = document["run"]
    marks = " (estimate)" * run["estimate"] + " (disturbed)" * run["disturbed"]
    rows = row(f"Latency ms{marks}", "latency_ms") + row("  95% interval", "latency_ms_interval")
    for key, name in ("ttft_stable", "TTFT-stable"), ("ttlt", "TTLT"):
        rows += row(f"  {name} P50" if rows else f"{name} P50 ms{marks}", f"{key}_ms")
        for part, label in ("waiting", "waiting for audio"), ("computing", "computing"), ("backlog", "backlog"):
            rows += row(f"    {label}", "parts_ms", key, part)
    for name in STREAM_METRICS:
        rows += row(METRICS[name].heading + marks * (METRICS[name].unit == "ms"), name)
        rows += row("  95% interval", f"{name}_interval") + row(
            "  P90", "distributions_ms", name.removesuffix("_ms"), "p90"
        )
    return (
        rows
        + row("Compute for a chunk, P50 ms", "chunk_compute_ms", "p50")
        + row("  P99 ms", "chunk_compute_ms", "p99")
    )


def print_reasons(document: Metrics) -> None:
    for reason in document["reasons"]:
        label = (
            f"Rule {reason['rule']} on {reason['split']}" if "rule" in reason else f"Failed at stage {reason['stage']}"
        )
        print(plain(f"{label}: {reason['message']}"))

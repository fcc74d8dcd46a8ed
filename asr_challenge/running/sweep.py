"""`asr-challenge sweep`: one submission over a grid of settings, with one setup.

<out>/<settings>-<digest>/    a run folder for each point; the digest covers all that could change its result
<out>/sweep.csv, sweep.html   the table and the chart
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asr_ingestion.interface import remove
from asr_scoring.interface.messages import InputError

from ..display import Display
from ..ranking.sweep_report import OUTPUTS, Point, label_of
from ..store import output_folder, run_index
from ..store.ledger import stamp
from ..store.run import read_run
from .environments import short_hash
from .rehearsal import Rehearsal
from .variables import for_the_record

_SETUP = ".asr-challenge-setup"


def sweep(
    base: Rehearsal, grid: Sequence[dict[str, str]], data: Path, split_names: list[str], display: Display
) -> list[Point]:
    """`base.out` is the sweep's folder."""
    out = base.out.resolve()
    output_folder.require_replaceable(out, OUTPUTS)
    splits = base.read_data(data, split_names, display, record_failure=False)
    inputs = replace(base, variables=grid[0]).find_inputs(splits, display)
    shared, setup_copy, points = short_hash(base.fingerprint(*inputs, splits)), out / _SETUP / "copy", []
    names = [_folder_name(variables, shared) for variables in grid]
    with output_folder.locked(out):
        run_index.mark(out, dict.fromkeys(names, "missing"), drop_the_rest=True)
        remove(out / _SETUP)
        (out / _SETUP).mkdir()
        try:
            for number, (variables, name) in enumerate(zip(grid, names, strict=True), 1):
                folder, shown = base.out / name, for_the_record(variables)
                heading, is_done = f"Point {number} of {len(grid)}, {label_of(shown)}", _is_done(folder)
                if is_done and not base.fresh:
                    display.say(f"{heading}: done before.")
                else:
                    display.say(heading)
                    point = replace(base, out=folder, variables=variables, inputs=inputs, keeps_earlier=is_done)
                    point = replace(
                        point, work_in=out, setup_copy=setup_copy, fresh=base.fresh and not setup_copy.exists()
                    )
                    folder = point.run(splits, display).folder
                run = read_run(folder)
                if not run.metrics["splits"] and (reason := run.metrics["reasons"][0])["stage"] in (
                    "submission",
                    "setup",
                ):
                    raise InputError(f"No point can be run. {reason['message']}")
                points.append(Point(shown, run))
        finally:
            remove(out / _SETUP)
        run_index.mark(out, dict.fromkeys(names, "done"))
    return points


def _folder_name(variables: dict[str, str], shared: str) -> str:
    stamps = [stamp(value) for value in variables.values()]
    readable = re.sub(r"[^A-Za-z0-9=.+-]+", "_", label_of(for_the_record(variables)))[:80]
    return f"{readable}-{short_hash((shared, sorted(variables.items()), stamps))[:6]}"


def _is_done(folder: Path) -> bool:
    return (folder / "scores.json").exists() and not read_run(folder).metrics["run"]["disturbed"]

"""`asr-challenge sweep`: one submission over a grid of settings, with one setup.

<out>/<settings>-<digest>/    a run folder for each point; the digest covers all that could change its result
<out>/sweep.csv, sweep.html   the table and the chart
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from asr_ingestion.interface import OUTSIDE_FILES, first_changed, remove, stamp
from asr_scoring.interface import InputError, __version__

from ..data.dataset import Split
from ..display import Display
from ..results import known_references, output_folder
from ..results.run_folder import read_metrics
from ..results.sweep_report import OUTPUTS, Point
from ..submitted_files import SubmittedFiles
from .environments import short_hash
from .rehearsal import Rehearsal
from .submitted_text import named_paths, named_variables
from .variables import for_the_record

_SETUP = ".asr-challenge-setup"


def sweep(
    base: Rehearsal, grid: Sequence[dict[str, str]], data: Path, names: list[str], display: Display
) -> list[Point]:
    """`base.out` is the sweep's folder."""
    out = base.out.resolve()
    output_folder.require_replaceable(out, OUTPUTS)
    splits = replace(base, variables=grid[0]).read_data(data, names, display, record_failure=False)
    known_references.note_results_within(out)
    files = base.choose_files(splits, display)
    shared, points = _all_that_is_shared(base, files, splits), []
    with output_folder.locked(out / _SETUP):
        remove(out / _SETUP / "copy")
        try:
            for number, variables in enumerate(grid, 1):
                shown = for_the_record(variables)
                label = " ".join(f"{name}={value}" for name, value in shown.items())
                name = re.sub(r"[^A-Za-z0-9=.+-]+", "_", label)[:80]
                stamps = [stamp(value) for value in variables.values()]
                folder = base.out / f"{name}-{short_hash((shared, sorted(variables.items()), stamps))[:6]}"
                if _is_done(folder) and not base.fresh:
                    display.say(f"Point {number} of {len(grid)}, {label}: done before.")
                    document = read_metrics(folder)
                else:
                    display.say(f"Point {number} of {len(grid)}, {label}")
                    point = replace(
                        base,
                        out=folder,
                        files=files,
                        variables=variables,
                        work_in=out,
                        setup_copy=out / _SETUP / "copy",
                    )
                    is_first = not (out / _SETUP / "copy").exists()
                    document, _, folder, _ = replace(point, fresh=base.fresh and is_first).run(splits, display)
                if not document["splits"] and (reason := document["reasons"][0])["stage"] in ("submission", "setup"):
                    raise InputError(f"No point can be run. {reason['message']}")
                points.append(Point(shown, document, folder))
        finally:
            remove(out / _SETUP / "copy")
            with suppress(OSError):
                (out / _SETUP).rmdir()
    return points


def _is_done(folder: Path) -> bool:
    """It was scored, and no file outside the submission that it opened, such as a checkpoint, has changed since."""
    is_scored = (folder / "scores.json").exists() and not read_metrics(folder)["run"]["disturbed"]
    return is_scored and not first_changed(folder / OUTSIDE_FILES)


def _all_that_is_shared(base: Rehearsal, files: SubmittedFiles, splits: Sequence[Split]) -> str:
    data = [
        (split.name, split.streamed, [(each, stamp(split.audio(each))) for each in split.manifest.utterances.values()])
        for split in splits
    ]
    submission = base.submission.resolve()
    outside = named_variables(submission), [stamp(path) for path in named_paths(submission) if path.is_file()]
    settings = base.options.model_dump(exclude={"workers", *base.options.PAGE_TEXTS}), base.quick, base.python
    return short_hash((__version__, files.digest, outside, settings, data))

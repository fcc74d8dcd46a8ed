"""What receipts say about the runs that are ranked, and where Codabench's leaderboard differs from them."""

import math
from collections.abc import Iterator, Sequence

from asr_scoring.interface.messages import first_few

from ..store.run import StoredRun

_BOARD_ROUNDING = 1e-6


def notes_on_receipts(runs: Sequence[StoredRun]) -> Iterator[str]:
    fetched = [(run, run.provenance) for run in runs if run.provenance]
    if unproven := [run.name for run, each in fetched if run.metrics["splits"] and not each.receipt]:
        yield (
            f"These runs have no receipt: {first_few(unproven)}. Codabench's own worker made them, so their outputs "
            "and times are only what the server says, and may have been changed there."
        )
    for run, each in fetched:
        figures = {**run.metrics["summary"]["figures"], "eligible": int(run.metrics["verdict"] == "accepted")}
        if each.board is None:
            if each.is_finalist and figures["eligible"]:
                yield f"Codabench's leaderboard lacks {run.name}, which competes."
        elif each.set_aside or not run.metrics["splits"]:
            yield f"Codabench's leaderboard has {run.name}, which does not compete."
        elif differing := [
            f"{key} {each.board[key]:g} for {figures[key]:g}" if key in each.board else f"no {key}"
            for key in run.settings.traits.columns
            if key in figures and not math.isclose(each.board.get(key, math.nan), figures[key], abs_tol=_BOARD_ROUNDING)
        ]:
            yield f"Codabench's leaderboard has other scores for {run.name}: {', '.join(differing)}."

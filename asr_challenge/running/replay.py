"""For `run --ids`: what the model showed, and when, for each clip."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from asr_scoring.interface.reading import read_hypotheses, read_partials

from ..data.dataset import Split
from ..display import one_line, print_table


def print_replays(splits: Sequence[Split], folder: Path) -> None:
    for split in (each for each in splits if (folder / f"{each.name}.predict.csv").exists()):
        heard = read_hypotheses(folder / f"{split.name}.predict.csv", split.manifest)
        path = folder / f"{split.name}.partial_results.json"
        streams = read_partials(path, split.streamed) if path.exists() else {}
        for id_, utterance in split.manifest.utterances.items():
            print(one_line(f"{id_}, of {split.name}"))
            print(one_line(f"  Said:  {utterance.text or utterance.normalized[0]}"))
            print(one_line(f"  Heard: {heard[id_] or '(nothing)'}"))
            if stream := streams.get(id_):
                changes = [next(same) for _, same in groupby(stream.events[:-1], key=lambda event: event.text)]
                rows = [(event.time - stream.start, event.text) for event in changes if event.text]
                rows += [(stream.audio_end - stream.start, "(the audio ends)")]
                rows += [(stream.final_time - stream.start, f"(final) {stream.final}")]
                if id_ in split.onsets:
                    rows.append((split.onsets[id_], "(speech begins)"))
                in_order = sorted(rows, key=lambda row: row[0])
                print_table(["Seconds", "Shown"], [(f"{seconds:.3f}", text) for seconds, text in in_order], left=(1,))

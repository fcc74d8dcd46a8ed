"""A quick run beside a real one: whether they agree, and how much time it saves. Every utterance is streamed.

    quick_runs.py [DATA [PYTHON_WITH_TORCH]]

Without DATA it uses the demo data. The wav2vec2 kit is run only if a Python that has torch is given.
"""

import json
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from asr_challenge import assets
from asr_challenge.data import audio, dataset
from asr_scoring.interface.reading import ONSET, read_manifest, read_onsets
from measuring import COMMAND, measure

AUDIO_S = 120  # With much less, the seconds that any run takes to start would decide the result.
NO_RULES = "asr_challenge: {kind: track2, rules: {exempt_splits: [Dev]}}\nphases: [{splits: [Dev]}]\n"
DOES_NOTHING = """
class Model:
    def set_partial_callback(self, callback): ...
    def reset(self): ...
    def accept_chunk(self, chunk): ...
    def input_finished(self): return ""
"""


def streamed_alone(data: Path, folder: Path, at_least_s: float) -> Path:
    """A data folder of one split, with the streamed utterances of all, repeated until they last that long."""
    rows: list[tuple[str, str, Path, str | None, float]] = []
    for split in dataset.split_names(data):
        manifest = read_manifest(dataset.find_manifest(data, split))
        for id_, onset in read_onsets(dataset.find_manifest(data, f"{split}_streaming"), manifest).items():
            each = manifest.utterances[id_]
            rows.append((id_, each.speaker, (data / each.audio).resolve(), each.text, onset))
    repeats = math.ceil(at_least_s / sum(audio.seconds(row[2]) for row in rows))
    rows = [(f"{row[0]}-{number}", *row[1:]) for number in range(repeats) for row in rows]
    for name in "Dev", "Dev_streaming":
        dataset.write_manifest(folder, name, ("id", "speaker", "audio_filepath", "text", ONSET), rows)
    (folder / "no_rules.yaml").write_text(NO_RULES)
    return folder


def both_ways(name: str, submission: Path, data: Path, python: str) -> None:
    command = [COMMAND, "run", submission, "--data", data, "--python", python, "--out", data / "out"]
    measure(*command, "--quick", "--limit", 1, "--competition", data / "no_rules.yaml")  # It installs and downloads.
    runs = []
    for flags in [], ["--quick"]:
        seconds = measure(*command, *flags, "--competition", data / "no_rules.yaml").wall_s
        runs.append((seconds, json.loads((data / "out/scores.json").read_bytes())))
    (real_s, real), (quick_s, quick) = runs
    print(
        f"{name}: {real_s:.1f} s and {quick_s:.1f} s, which is {real_s / quick_s:.1f} times as fast. CER "
        f"{real['cer']:.4f} and {quick['cer']:.4f}; latency {real['latency_ms']:.1f} and {quick['latency_ms']:.1f} ms."
    )


def main(folder: Path, source: Path, python_with_torch: str | None) -> None:
    data = streamed_alone(source, folder / "data", AUDIO_S)
    (folder / "nothing").mkdir()
    (folder / "nothing/model.py").write_text(DOES_NOTHING)
    both_ways("A model that does nothing", folder / "nothing", data, sys.executable)
    both_ways("The pocketsphinx kit", assets.STARTING_KITS / "track2", data, sys.executable)
    if python_with_torch:
        both_ways("The wav2vec2 kit", assets.STARTING_KITS / "track2_wav2vec2", data, python_with_torch)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary), Path(sys.argv[1]) if sys.argv[1:] else assets.DEMO_DATA, next(iter(sys.argv[2:]), None))

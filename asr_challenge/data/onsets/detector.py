"""pyannote's segmentation model 3.0 (MIT licence), as a voice detector. It was trained on many languages."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from asr_ingestion.interface import SAMPLE_RATE
from asr_scoring.interface.messages import InputError

MODEL = "onnx-community/pyannote-segmentation-3.0"
_FILE, _REVISION = "onnx/model.onnx", "733a93b6473d019a773298e08cefa686894b1854"
_SHA_256 = "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25"

# Silence is put before the clip. Otherwise the model takes the clip's start for a pause in the midst of speech.
_LEAD_S = 1
_LOOKED_AT_S = 9  # At a time. It was trained on 10 s.
_OVERLAP_S = 2  # So that speech never begins at the very start or end of the stretch that judges it.
_FRAME_STEP, _FRAME_WIDTH = 270, 991  # In samples.
_NOBODY_SPEAKS = 0  # The first of its classes; the others are sets of speakers.
_LEAST_FRAMES = 6  # A tenth of a second.


class Detector:
    def __init__(self) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Sums in another order could move an onset by a frame.
        self._model = onnxruntime.InferenceSession(_weights(), options, providers=["CPUExecutionProvider"])

    def onset(self, pcm: bytes) -> float | None:
        samples, step_s = np.frombuffer(pcm, "<i2"), _LOOKED_AT_S - _OVERLAP_S
        for first in range(0, len(samples), step_s * SAMPLE_RATE):
            end = first + _LOOKED_AT_S * SAMPLE_RATE
            found = self._within((samples[first:end] / 32768).astype(np.float32))
            if found is not None and (found < step_s + _OVERLAP_S / 2 or end >= len(samples)):
                return first / SAMPLE_RATE + found
            if end >= len(samples):
                break
        return None

    def _within(self, samples: NDArray[np.float32]) -> float | None:
        samples = np.pad(samples, (_LEAD_S * SAMPLE_RATE, 0))
        log_chances = self._model.run(None, {"input_values": samples[None, None]})[0][0]
        is_speech = np.exp(log_chances[:, _NOBODY_SPEAKS]) < 0.5
        stretches = np.flatnonzero(sliding_window_view(is_speech, _LEAST_FRAMES).all(axis=1))
        if not len(stretches):
            return None
        return max(0, float(stretches[0] * _FRAME_STEP + _FRAME_WIDTH / 2) / SAMPLE_RATE - _LEAD_S)


def _weights() -> bytes:
    from huggingface_hub import hf_hub_download

    try:
        weights = Path(hf_hub_download(MODEL, _FILE, revision=_REVISION)).read_bytes()
    except Exception as error:  # The hub's library raises the errors of whichever HTTP client it uses.
        raise InputError(
            f"The voice detector {MODEL} (6 MB) cannot be downloaded from the Hugging Face Hub "
            f"({type(error).__name__}). Connect to the internet, or copy the hub's cache from a computer that has it."
        ) from None
    if hashlib.sha256(weights).hexdigest() != _SHA_256:
        raise InputError(f"The download of {MODEL} is damaged. Delete it from the Hugging Face cache, and try again.")
    return weights

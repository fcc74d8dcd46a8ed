"""A Track 2 submission that streams with wav2vec 2.0, by running it over a sliding window.

The window is decoded every FIRST_STEP until the first word is complete, since latency counts that word, and then every
STEP. Frames with at least LOOKAHEAD of audio after them are settled for good; the rest are shown, and decoded again
next time. Steps are counted in samples, never by the clock, so both passes agree.
"""

import os
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

WEIGHTS = "facebook/wav2vec2-base-960h"
THREADS = 2  # Left to itself torch takes every CPU, and Pass 1 gets a single worker.
FRAME = 320  # Samples for each output frame: 20 ms.
MIN_SAMPLES = 400
# The variables let `asr-challenge sweep` try other values. A worker sets none, so put your choice in the defaults.
FIRST_STEP = int(os.environ.get("FIRST_STEP_MS", 200)) * 16  # Samples.
STEP = int(os.environ.get("STEP_MS", 1000)) * 16  # Samples.
HISTORY = int(os.environ.get("HISTORY_MS", 1500)) // 20  # Frames.
LOOKAHEAD = int(os.environ.get("LOOKAHEAD_MS", 500)) // 20  # Frames.


class Model:
    def __init__(self) -> None:
        if not os.environ.get("ASR_LANGUAGE", "en").startswith("en"):
            print(f"This kit knows English only, and the data's language is {os.environ['ASR_LANGUAGE']}.")
        torch.set_num_threads(THREADS)
        self._processor = Wav2Vec2Processor.from_pretrained(WEIGHTS)
        self._model = Wav2Vec2ForCTC.from_pretrained(WEIGHTS)
        self._callback: Callable[[str], None] = lambda text: None
        self.reset()

    def set_partial_callback(self, callback: Callable[[str], None]) -> None:
        self._callback = callback

    def reset(self) -> None:
        self._audio: NDArray[np.float32] = np.zeros(0, np.float32)
        self._decoded = 0
        self._settled: list[int] = []
        self._text = ""

    def accept_chunk(self, chunk: NDArray[np.float32]) -> str:
        self._audio = np.concatenate([self._audio, chunk])
        step = STEP if " " in self._text else FIRST_STEP
        if len(self._audio) - self._decoded >= step:
            self._decode()
            self._callback(self._text)
        return self._text

    def input_finished(self) -> str:
        if len(self._audio) > self._decoded and len(self._audio) >= MIN_SAMPLES:
            self._decode()
        return self._text

    def _decode(self) -> None:
        first = max(0, len(self._settled) - HISTORY)
        window = self._processor(self._audio[first * FRAME :], sampling_rate=16_000, return_tensors="pt")
        with torch.inference_mode():
            labels = self._model(window.input_values).logits[0].argmax(-1).tolist()[len(self._settled) - first :]
        self._text = self._processor.decode(self._settled + labels).lower()
        self._settled += labels[: max(0, len(labels) - LOOKAHEAD)]
        self._decoded = len(self._audio)

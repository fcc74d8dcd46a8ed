"""A Track 2 submission on pocketsphinx. Its model comes inside the package, so nothing is downloaded."""

import os
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from pocketsphinx import Decoder


class Model:
    def __init__(self) -> None:
        if not os.environ.get("ASR_LANGUAGE", "en").startswith("en"):
            print(f"This kit knows English only, and the data's language is {os.environ['ASR_LANGUAGE']}.")
        # The two later search passes would run after the audio ends, and so add to TTLT.
        self._decoder = Decoder(samprate=16000, fwdflat=False, bestpath=False, loglevel="ERROR")
        self._callback: Callable[[str], None] = lambda text: None
        self._shown = ""

    def set_partial_callback(self, callback: Callable[[str], None]) -> None:
        self._callback = callback

    def reset(self) -> None:
        # The front end adapts from one utterance to the next, which would make the two passes disagree.
        self._decoder.reinit_feat()
        self._decoder.start_utt()
        self._shown = ""

    def accept_chunk(self, chunk: NDArray[np.float32]) -> str:
        self._decoder.process_raw((chunk * 32768).astype("<i2").tobytes())
        if (text := self._text()) != self._shown:
            self._shown = text
            self._callback(text)
        return text

    def input_finished(self) -> str:
        self._decoder.end_utt()
        return self._text()

    def _text(self) -> str:
        hypothesis = self._decoder.hyp()
        return str(hypothesis.hypstr) if hypothesis else ""

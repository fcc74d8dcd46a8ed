"""A Track 1 submission for any speech recognizer that transformers can load. README.md says which one it takes."""

import os
import wave
from pathlib import Path

import numpy as np
import torch
from transformers import pipeline
from transformers.models.whisper.tokenization_whisper import LANGUAGES

ON_GPU = "openai/whisper-large-v3-turbo"
FOR_DRY_RUNS = "openai/whisper-tiny"
NAME_FILE = Path(__file__).parent / "model_name.txt"
SHIPPED = Path(__file__).parent / "weights"
SAMPLE_RATE = 16_000
WINDOW_S = 30
WHISPERS_CODES = {"cmn": "zh", "fil": "tl", "jv": "jw", "nb": "no"}  # Where they differ from the standard's.


def model_source(gpu: bool) -> str:
    if name := os.environ.get("WHISPER_MODEL"):
        return name
    if SHIPPED.is_dir():
        return str(SHIPPED)
    if NAME_FILE.is_file():
        return NAME_FILE.read_text(encoding="utf-8-sig").strip()
    return ON_GPU if gpu else FOR_DRY_RUNS


def whisper_language() -> str | None:
    """From the data's tag, such as pt-BR. Without one that Whisper knows, it tells the language by ear."""
    code = os.environ.get("ASR_LANGUAGE", "").partition("-")[0]
    code = WHISPERS_CODES.get(code, code)
    return code if code in LANGUAGES else None


def read_samples(wav_path: str) -> np.ndarray:
    with wave.open(wav_path) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(np.float32) / 32768


class Model:
    def __init__(self) -> None:
        # If the harness gave us a GPU that does not work, it is better to fail than to be scored on the tiny model.
        gpu = bool(os.environ.get("CUDA_VISIBLE_DEVICES")) or torch.cuda.is_available()
        source = model_source(gpu)
        device, dtype = ("cuda", torch.float16) if gpu else ("cpu", torch.float32)
        print(f"Model: {source} on {device}")
        self._recognize = pipeline("automatic-speech-recognition", source, device=device, dtype=dtype)
        self.batch_size = 16 if gpu else 4
        model = self._recognize.model
        decoding: dict[str, object] = {"num_beams": 1}
        if getattr(model.generation_config, "is_multilingual", False):
            decoding |= {"language": whisper_language(), "task": "transcribe"}
        self._options = {"generate_kwargs": decoding} if model.can_generate() else {}
        # Whisper moves its window along a long recording by the timestamps that it predicts. Others take it in chunks.
        is_whisper = model.config.model_type == "whisper"
        self._if_long = {"return_timestamps": True} if is_whisper else {"chunk_length_s": WINDOW_S}

    def predict(self, wav_path: str) -> str:
        return self.predict_batch([wav_path])[0]

    def predict_batch(self, wav_paths: list[str]) -> list[str]:
        clips = list(map(read_samples, wav_paths))
        short = [clip for clip in clips if len(clip) <= WINDOW_S * SAMPLE_RATE]
        together = iter(self._recognize(short, batch_size=len(short), **self._options) if short else ())
        results = (
            next(together)
            if len(clip) <= WINDOW_S * SAMPLE_RATE
            else self._recognize(clip, **self._options, **self._if_long)
            for clip in clips
        )
        return [result["text"].strip() for result in results]

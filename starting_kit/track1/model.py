"""A Track 1 submission on Whisper. README.md says which weights it takes."""

import os
import wave
from pathlib import Path

import numpy as np
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor
from transformers.models.whisper.tokenization_whisper import LANGUAGES

ON_GPU = "openai/whisper-large-v3-turbo"
FOR_DRY_RUNS = "openai/whisper-tiny"
SHIPPED = Path(__file__).parent / "weights"
SAMPLE_RATE = 16_000
WINDOW = 30 * SAMPLE_RATE
WHISPERS_CODES = {"cmn": "zh", "fil": "tl", "jv": "jw", "nb": "no"}  # Where they differ from the standard's.


def whisper_language() -> str | None:
    """From the data's tag, such as pt-BR. Without one that Whisper knows, it tells the language by ear."""
    code = os.environ.get("ASR_LANGUAGE", "").partition("-")[0]
    code = WHISPERS_CODES.get(code, code)
    return code if code in LANGUAGES else None


class Model:
    def __init__(self) -> None:
        # If the harness gave us a GPU that does not work, it is better to fail than to be scored on the tiny model.
        gpu = bool(os.environ.get("CUDA_VISIBLE_DEVICES")) or torch.cuda.is_available()
        default = str(SHIPPED) if SHIPPED.is_dir() else ON_GPU if gpu else FOR_DRY_RUNS
        source = os.environ.get("WHISPER_MODEL") or default
        self._device, self._dtype = ("cuda", torch.float16) if gpu else ("cpu", torch.float32)
        print(f"Whisper: {source} on {self._device}")
        self._processor = WhisperProcessor.from_pretrained(source)
        self._model = WhisperForConditionalGeneration.from_pretrained(source, dtype=self._dtype).to(self._device)
        multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        self._language = {"language": whisper_language(), "task": "transcribe"} if multilingual else {}

    def predict(self, wav_path: str) -> str:
        with wave.open(wav_path) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(np.float32) / 32768
        long = len(samples) > WINDOW  # Whisper then moves its window along by the timestamps that it predicts.
        inputs = self._processor(
            samples,
            sampling_rate=SAMPLE_RATE,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=False,
            padding="longest" if long else "max_length",
        )
        with torch.inference_mode():
            tokens = self._model.generate(
                inputs.input_features.to(self._device, self._dtype),
                attention_mask=inputs.attention_mask.to(self._device),
                return_timestamps=long,
                **self._language,
            )
        return str(self._processor.batch_decode(tokens, skip_special_tokens=True)[0]).strip()

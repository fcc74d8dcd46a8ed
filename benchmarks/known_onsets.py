"""Speech whose onset is known exactly: it is cut at its first audible sample, and something else is put before it.

English is the demo data's synthetic speech. Other languages are spoken by espeak-ng.
"""

import csv
import io
import subprocess
import wave
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from asr_challenge import assets
from asr_challenge.data import audio

RATE = 16_000
CONDITIONS = ("clean", "noise at 10 dB", "a click first", "a breath first")
SENTENCES = {
    "vi": ["Hôm nay trời rất đẹp và tôi muốn đi dạo.", "Xin hãy bật đèn trong bếp.", "Chúng tôi sẽ gặp nhau ở nhà ga."],
    "cmn": ["今天天气很好，我想出去走走。", "请把厨房的灯打开。", "三点钟我们在车站见面。"],
    "de": ["Heute ist das Wetter sehr schön.", "Schalte bitte das Licht ein.", "Wir treffen uns am Bahnhof."],
    "es": ["Hoy hace muy buen tiempo en la ciudad.", "Por favor, enciende la luz.", "Salimos mañana a las ocho."],
    "hi": ["आज मौसम बहुत अच्छा है।", "कृपया रसोई की बत्ती जला दो।", "हम स्टेशन पर मिलेंगे।"],
    "uk": ["Сьогодні дуже гарна погода.", "Будь ласка, увімкни світло.", "Ми зустрінемося на вокзалі."],
    "tr": ["Bugün hava çok güzel.", "Lütfen mutfağın ışığını aç.", "Saat üçte istasyonda buluşalım."],
    "fr": ["Il fait très beau aujourd'hui.", "Ferme la porte de la cuisine.", "Nous partons demain à huit heures."],
}
_VOICES = ("m3", "f2", "klatt")
_AUDIBLE = 0.006
_HISS = 0.0005

Samples = NDArray[np.float64]


class Speech(NamedTuple):
    speaker: str
    text: str
    samples: Samples


def english() -> Iterator[Speech]:
    for split in "test1", "test2":
        with (assets.DEMO_DATA / f"manifest/{split}.csv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                samples = np.frombuffer(audio.pcm(assets.DEMO_DATA / row["audio_filepath"]), "<i2") / 32768
                yield Speech(row["speaker"], row["text"], from_its_onset(samples))


def other_languages() -> Iterator[Speech]:
    for language, sentences in SENTENCES.items():
        for voice in _VOICES:
            for text in sentences:
                command = ["espeak-ng", "-v", f"{language}+{voice}", "-s", "150", "--stdout"]
                spoken = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
                with wave.open(io.BytesIO(spoken)) as file:
                    samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
                    resampled = soxr.resample(0.6 * samples, file.getframerate(), RATE)
                yield Speech(f"{language}-{voice}", text, from_its_onset(resampled))


def from_its_onset(samples: Samples) -> Samples:
    return samples[np.flatnonzero(np.abs(samples) > _AUDIBLE)[0] :]


def with_lead(speech: Samples, condition: str, random: np.random.Generator) -> tuple[bytes, float]:
    """16-bit samples, and their onset in seconds."""
    onset = round(random.uniform(0.9 if condition.endswith("first") else 0.1, 1.8) * RATE)
    loudness = float(np.sqrt(np.mean(np.square(speech))))
    clip = np.pad(speech, (onset, RATE // 2))
    clip += random.normal(0, loudness / 10**0.5 if condition == "noise at 10 dB" else _HISS, len(clip))
    if condition == "a click first":
        click = random.normal(0, 0.4, 160) * np.exp(-np.arange(160) / 30)
        start = onset - round(random.uniform(0.15, 0.8) * RATE)
        clip[start : start + len(click)] += click
    elif condition == "a breath first":
        breath = _breath(random) * loudness * random.uniform(0.15, 0.4)
        end = onset - round(random.uniform(0.08, 0.35) * RATE)
        clip[end - len(breath) : end] += breath
    return np.clip(np.rint(clip * 32768), -32768, 32767).astype("<i2").tobytes(), onset / RATE


def _breath(random: np.random.Generator) -> Samples:
    """Noise between 400 and 4,000 Hz that swells and fades."""
    length = round(random.uniform(0.3, 0.5) * RATE)
    spectrum, hertz = np.fft.rfft(random.normal(0, 1, length)), np.fft.rfftfreq(length, 1 / RATE)
    noise = np.fft.irfft(spectrum * ((hertz > 400) & (hertz < 4000)), length)
    return np.asarray(noise / noise.std() * np.hanning(length))

"""Make the synthetic demo set, and the public clip that every model process warms up on.

    pip install piper-tts huggingface_hub soundfile soxr
    python reference_data/make_demo.py

Piper samples its prosody at random, so each run gives slightly different audio.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig

HERE = Path(__file__).parent
RATE = 16_000
VOICES = [
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
    "en/en_GB/cori/high/en_GB-cori-high.onnx",
]
# (what is written, what is said if that differs). The first four of a split are also streamed.
SCRIPT = {
    "test1": [
        ("Please turn on the kitchen light.", None),
        ("What is the weather like today?", None),
        ("Call my (my) daughter after lunch.", "Call my, my daughter after lunch."),
        ("Set a timer for 10 minutes.", "Set a timer for ten minutes."),
        ("We went to {w:1} last summer.", "We went to Brellow last summer."),
        ("I'd like (um) a cup of coffee.", "I'd like, um, a cup of coffee."),
        ("[Describe your morning.] I read the newspaper.", "I read the newspaper."),
        ("Turn the TV down a little.", None),
        ("My favourite colour is green.", None),
        ("Remind me to call Dr. Brown.", "Remind me to call Doctor Brown."),
        ("Yes, thank you.", None),
        ("(Open the) open the front door.", "Open the, open the front door."),
    ],
    "test2": [
        ("How far is the train station?", None),
        ("Play some quiet music.", None),
        ("Add milk (and) and bread to the list.", "Add milk and, and bread to the list."),
        ("Wake me up at seven tomorrow.", None),
        ("My brother lives near {w:2}.", "My brother lives near Tavish Norrow."),
        ("It's (uh) too cold in here.", "It's, uh, too cold in here."),
        ("[Name a hobby.] I like to work in the garden.", "I like to work in the garden."),
        ("The ticket cost $20.", "The ticket cost twenty dollars."),
        ("Don't forget my {g:medicine}.", "Don't forget my medicine."),
        ("Show me pictures of the family.", None),
        ("No, not now.", None),
        ("(Where is) where is my phone?", "Where is, where is my phone?"),
    ],
}
STREAMED = 4


@dataclass(frozen=True)
class Speaker:
    name: str
    voice: PiperVoice
    pitch: float
    pace: float


def speak(speaker: Speaker, text: str, silence_s: float) -> NDArray[np.float32]:
    """Speech that starts exactly `silence_s` into the clip, over faint noise."""
    chunks = list(speaker.voice.synthesize(text, SynthesisConfig(length_scale=speaker.pace)))
    speech = np.concatenate([chunk.audio_float_array for chunk in chunks])
    speech = soxr.resample(speech, chunks[0].sample_rate * speaker.pitch, RATE)
    audible = np.flatnonzero(np.abs(speech) > 0.01)
    speech = 0.6 * speech[audible[0] : audible[-1]]
    clip = np.pad(speech, (round(silence_s * RATE), RATE // 4))
    noise = np.random.default_rng(0).normal(0, 0.0005, len(clip))
    return np.asarray(clip + noise, dtype=np.float32)


def load(voice: str) -> PiperVoice:
    hf_hub_download("rhasspy/piper-voices", voice + ".json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", voice))


def write_manifest(name: str, rows: list[dict[str, object]]) -> None:
    with (HERE / "manifest" / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def make_split(split: str, speakers: list[Speaker]) -> None:
    (HERE / "audio" / split).mkdir(parents=True, exist_ok=True)
    rows: list[dict[str, object]] = []
    streaming: list[dict[str, object]] = []
    for index, (written, said) in enumerate(SCRIPT[split]):
        speaker = speakers[index % len(speakers)]
        name = f"{speaker.name}_{index:02d}"
        onset = 0.4 + 0.1 * (index % 4)
        clip = speak(speaker, said or written, onset)
        soundfile.write(HERE / "audio" / split / f"{name}.wav", clip, RATE, "PCM_16")
        rows.append(
            {
                "id": name,
                "speaker": speaker.name,
                "etiology": "Synthetic slow" if speaker.pace > 1.1 else "Synthetic steady",
                "audio_filepath": f"audio/{split}/{name}.wav",
                "duration": round(len(clip) / RATE, 3),
                "text": written,
            }
        )
        if index < STREAMED:
            streaming.append({**rows[-1], "mfa_speech_start": round(onset, 2)})
    write_manifest(split, rows)
    write_manifest(f"{split}_streaming", streaming)


def main() -> None:
    voices = [load(voice) for voice in VOICES]
    (HERE / "manifest").mkdir(exist_ok=True)
    for first, (split, pitches) in enumerate({"test1": (1.0, 0.94), "test2": (1.04, 0.9)}.items()):
        styles = [(voice, *style) for style in zip(pitches, (1.0, 1.3), strict=True) for voice in voices]
        make_split(split, [Speaker(f"synth{6 * first + n:02d}", *style) for n, style in enumerate(styles)])
    public = speak(Speaker("public", voices[0], 1.0, 1.0), "This short clip checks that the model works.", 0.3)
    soundfile.write(HERE.parent / "ingestion_program/asr_ingestion/public_clip.wav", public, RATE, "PCM_16")


if __name__ == "__main__":
    main()

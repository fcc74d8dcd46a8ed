"""Where speech begins, judged from the signal alone: the first stretch with a pitch, and the sound that leads into it.

A click or a breath has no pitch, so neither counts. It needs no model, and knows no language.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from asr_ingestion.interface import SAMPLE_RATE

_STEP = SAMPLE_RATE // 100  # A frame every 10 ms.
_FRAMES_A_SECOND = SAMPLE_RATE / _STEP

_PITCH_WINDOW = 4 * _STEP
_PITCH_HZ = (65, 450)
_HARMONICS_HZ = (60, 1500)  # Pitch shows best here, and hiss least.
_LEAST_PERIODICITY = 0.6
_LEAST_VOICED_FRAMES = 5
_VOICE_ABOVE_BACKGROUND_DB = 8
_VOICE_BELOW_LOUDEST_DB = 25

_BAND_EDGES_HZ = (80, 500, 1500, 4000, 8000)
_SOUND_ABOVE_BACKGROUND_DB = 8
_SOUND_BELOW_LOUDEST_DB = 40
_LONGEST_LEAD_FRAMES = 25  # Of consonants before the first voiced sound.
_LONGEST_GAP_FRAMES = 5  # Within those, as in the closure of "st".
_LEAST_LOUD_FRAMES = 10

Frames = NDArray[np.bool_]


class Start(NamedTuple):
    """In seconds."""

    speech: float
    voice: float


def find_start(pcm: bytes) -> Start | None:
    """None if nothing in it has a pitch."""
    samples = np.frombuffer(pcm, "<i2").astype(np.float32)
    if len(samples) < _PITCH_WINDOW + _LEAST_VOICED_FRAMES * _STEP:
        return None
    stretches = np.flatnonzero(sliding_window_view(_voiced(samples), _LEAST_VOICED_FRAMES).all(axis=1))
    if not len(stretches):
        return None
    voice = first = int(stretches[0]) + 2  # The middle of that frame's window.
    sounding = _sounding(samples)
    for frame in range(voice - 1, max(voice - _LONGEST_LEAD_FRAMES, 0) - 1, -1):
        if sounding[frame]:
            first = frame
        elif first - frame > _LONGEST_GAP_FRAMES:
            break
    return Start(first / _FRAMES_A_SECOND, voice / _FRAMES_A_SECOND)


def is_silent(pcm: bytes, start_s: float, end_s: float) -> bool:
    """Whether that part has hardly any sound above the clip's background."""
    sounding = _sounding(np.frombuffer(pcm, "<i2").astype(np.float32))
    return bool(sounding[round(start_s * _FRAMES_A_SECOND) : round(end_s * _FRAMES_A_SECOND)].mean() < 0.2)


def is_loud_before(pcm: bytes, onset_s: float) -> bool:
    """Whether a sound as loud as the speech goes on for a while, well before it. A repeated "s" has no pitch."""
    samples, at = np.frombuffer(pcm, "<i2").astype(np.float32), round(onset_s * SAMPLE_RATE)
    frames = at // _STEP - _LONGEST_LEAD_FRAMES
    if frames < _LEAST_LOUD_FRAMES or at >= len(samples):
        return False
    is_loud = (
        np.square(samples[: frames * _STEP]).reshape(frames, _STEP).mean(axis=1) > np.square(samples[at:]).mean() / 4
    )
    return bool(sliding_window_view(is_loud, _LEAST_LOUD_FRAMES).all(axis=1).any())


def _voiced(samples: NDArray[np.float32]) -> Frames:
    window = np.hanning(_PITCH_WINDOW).astype(np.float32)
    size = 1024  # Room for the longest period, so that the correlation does not wrap around.
    power = np.abs(np.fft.rfft(sliding_window_view(samples, _PITCH_WINDOW)[::_STEP] * window, size)) ** 2
    hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    power *= (hertz >= _HARMONICS_HZ[0]) & (hertz <= _HARMONICS_HZ[1])
    correlation = np.fft.irfft(power)
    lags = slice(SAMPLE_RATE // _PITCH_HZ[1], SAMPLE_RATE // _PITCH_HZ[0])
    of_the_window = np.fft.irfft(np.abs(np.fft.rfft(window, size)) ** 2)
    energy = correlation[:, 0] + 1
    periodicity = (correlation[:, lags] / (of_the_window[lags] / of_the_window[0])).max(axis=1) / energy
    is_loud = _stands_out(10 * np.log10(energy), _VOICE_ABOVE_BACKGROUND_DB, _VOICE_BELOW_LOUDEST_DB)
    return np.asarray(is_loud & (periodicity > _LEAST_PERIODICITY))


def _sounding(samples: NDArray[np.float32]) -> Frames:
    """Band by band, so that a faint "s" shows above a rumble."""
    frames = sliding_window_view(np.pad(samples, _STEP // 2), 2 * _STEP)[::_STEP]
    power = np.abs(np.fft.rfft(frames * np.hanning(2 * _STEP))) ** 2
    edges = np.searchsorted(np.fft.rfftfreq(2 * _STEP, 1 / SAMPLE_RATE), _BAND_EDGES_HZ[:-1])
    decibels = 10 * np.log10(np.add.reduceat(power, edges, axis=1) + 1)
    return np.asarray(_stands_out(decibels, _SOUND_ABOVE_BACKGROUND_DB, _SOUND_BELOW_LOUDEST_DB).any(axis=1))


def _stands_out(decibels: NDArray[np.floating], above_background: float, below_loudest: float) -> Frames:
    background = np.percentile(decibels, 10, axis=0)
    return np.asarray((decibels > background + above_background) & (decibels > decibels.max() - below_loudest))

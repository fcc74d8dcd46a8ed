"""Recordings as phones, browsers and scripts make them: all of the sound, or an error."""

import json
import sys
import wave
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile

from asr_challenge.data import audio, decoded_clips
from asr_challenge.data.segments import Segment
from asr_scoring import InputError
from conftest import WORDS, cli, read_csv, submission, write_csv, write_wav


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("a.wav", 44100, 2, "PCM_24"),
        ("a.wav", 8000, 1, "FLOAT"),
        ("a.flac", 48000, 6, "PCM_16"),
        ("a.mp3", 22050, 2, None),
        ("a.ogg", 32000, 1, "VORBIS"),
        ("a.ogg", 48000, 2, "OPUS"),
        ("a.aiff", 16000, 2, "PCM_16"),
    ],
)
def test_any_audio_becomes_16_khz_mono(name, rate, channels, subtype):
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(3 * rate) / rate)
    soundfile.write(name, np.tile(tone[:, None], channels), rate, subtype)
    slack = 64 if subtype == "VORBIS" else 2  # FFmpeg drops 4 ms of a Vorbis file that is only one page long.
    assert audio.write(Path("out.wav"), [audio.pcm(Path(name))]) == pytest.approx(48000, abs=slack)
    with wave.open("out.wav") as file:
        assert file.getparams()[:3] == (1, 2, 16000)
        samples = np.frombuffer(file.readframes(32000), "<i2")[16000:] / 32768
    assert np.abs(np.fft.rfft(samples)).argmax() == 440
    assert samples.std() == pytest.approx(tone.std(), rel=0.05)


def test_audio_that_is_right_already_keeps_every_sample():
    samples = np.arange(-32768, 32768).astype("<i2")
    soundfile.write("a.flac", samples, 16000)
    assert audio.pcm(Path("a.flac")) == samples.tobytes()


def tone_then_noise(seconds, rate):
    """A variable bit rate then starts low, so that a guess of the length from the first frames is wrong."""
    times = np.arange(seconds * rate) / rate
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, len(times))
    return (0.3 * np.sin(2 * np.pi * 440 * times) + noise * (times > 1)).astype("f4")


def encode(path, container, codec, piped=False):
    with (
        path.open("wb") as file,
        av.open(SimpleNamespace(write=file.write) if piped else file, "w", container) as output,
    ):
        stream = output.add_stream(
            codec, rate=48_000, layout="mono", options={"abr": "1"} if container == "mp3" else {}
        )
        frame = av.AudioFrame.from_ndarray(tone_then_noise(6, 48_000)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = 48_000, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return path


ENCODINGS = [
    ("mp3", "libmp3lame"),
    ("flac", "flac"),
    ("webm", "libopus"),
    ("ogg", "libopus"),
    ("wav", "pcm_s16le"),
    ("aiff", "pcm_s16be"),
    ("ipod", "aac"),
]


@pytest.mark.parametrize(("container", "codec"), ENCODINGS)
def test_a_whole_file_is_read_to_its_end_and_half_a_file_is_refused(container, codec):
    path = encode(Path("recording"), container, codec)
    assert audio.seconds(path) == pytest.approx(6, abs=0.05)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        audio.seconds(path)


@pytest.mark.parametrize(("container", "codec"), ENCODINGS[:5])
def test_a_file_that_was_written_to_a_pipe_is_read_to_its_end(container, codec):
    assert audio.seconds(encode(Path("recording"), container, codec, piped=True)) == pytest.approx(6, abs=0.06)


def test_channels_in_opposite_phase_do_not_cancel():
    sound = tone_then_noise(1, 16_000)
    soundfile.write("a.wav", np.column_stack([sound, -sound]), 16_000)
    assert np.abs(np.frombuffer(audio.pcm(Path("a.wav")), "<i2")) / 32768 == pytest.approx(np.abs(sound), abs=1e-3)


def test_floats_at_the_scale_of_integers_are_refused():
    soundfile.write("a.wav", 32767 * tone_then_noise(1, 16_000), 16_000, "FLOAT")
    with pytest.raises(InputError, match="far outside -1 to 1"):
        audio.seconds(Path("a.wav"))


def test_a_playlist_is_not_followed():
    write_wav(Path("other.wav"), bytes(3200))
    Path("a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="cannot be read"):
        audio.seconds(Path("a.wav"))


@pytest.mark.parametrize("form", ["offset and duration", "start and end"])
def test_a_model_gets_only_its_segment(tmp_path, form):
    """The recording is past the limit for one utterance. Its last three seconds each hold one word."""
    write_wav(Path("data/call.wav"), bytes(2 * 16_000 * 700) + b"".join(bytes([n, 0]) * 16_000 for n in (3, 1, 2)))
    segments = [(701, WORDS[0]), (702, WORDS[1]), (700, WORDS[2])]
    if form == "start and end":
        rows = [(word, "call.wav", start, start + 1, word) for start, word in segments]
        write_csv(Path("data/manifest/dev.csv"), [("id", "audio_filepath", "start", "end", "text"), *rows])
    else:
        lines = [
            {"audio_filepath": "call.wav", "offset": start, "duration": 1, "text": word} for start, word in segments
        ]
        Path("data/manifest").mkdir()
        Path("data/manifest/dev.json").write_text("\n".join(map(json.dumps, lines)))
    options = ["--data", "data", "--splits", "dev", "--competition", "track1", "--python", sys.executable]
    cli("run", submission(tmp_path), *options, "--out", "out", status=0)
    assert [row["raw_hypos"] for row in read_csv(Path("out/dev.predict.csv"))] == WORDS[:3]


@pytest.mark.parametrize("segment", [Segment(-1, 1), Segment(0.5, 0.5), Segment(0, 1000), Segment(2, None)])
def test_a_segment_outside_its_recording_is_refused(segment):
    write_wav(Path("a.wav"), bytes(32_000))
    with pytest.raises(InputError, match="is not within"):
        audio.seconds(Path("a.wav"), segment)


@pytest.mark.parametrize(("container", "codec"), ENCODINGS)
def test_a_segment_that_is_sought_is_that_part_of_the_whole(container, codec):
    path = encode(Path("recording"), container, codec)
    whole = np.frombuffer(audio.pcm(path), "<i2").astype(float)
    for start, end in (0.3, 1.2), (2.01, 3.5), (4.5, None):
        part = np.frombuffer(audio.pcm(path, Segment(start, end)), "<i2")
        expected = whole[round(start * 16_000) : end and round(end * 16_000)]
        if container in ("webm", "ipod"):  # WebM's times are in whole milliseconds, and AAC makes up its noise.
            shifts = np.correlate(expected[100:-100], part[150 : len(expected) - 150], "valid")
            assert abs(shifts.argmax() - 50) <= 16 * (container == "webm")
        else:
            assert len(part) == len(expected) and np.abs(part - expected).mean() < 0.02 * np.abs(expected).mean()


def test_an_m4a_has_the_length_that_it_declares():
    assert audio.seconds(encode(Path("a.m4a"), "ipod", "aac")) == 6


def test_a_tag_that_is_not_utf_8_does_no_harm():
    with soundfile.SoundFile("a.wav", "w", 44_100, 1) as file:
        file.title = "cafX"
        file.write(tone_then_noise(1, 44_100))
    Path("a.wav").write_bytes(Path("a.wav").read_bytes().replace(b"cafX", b"caf\xe9"))
    assert audio.seconds(Path("a.wav")) == 1


def test_decoded_clips_are_kept_within_their_size_until_the_source_changes(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(decoded_clips, "MAX_BYTES", 70_000)
    path, decoded, decode = encode(Path("a.flac"), "flac", "flac"), [], audio.pcm
    monkeypatch.setattr(audio, "pcm", lambda *given: decoded.append(given[1].start_s) or decode(*given))

    def command(*starts):
        kept = decoded_clips.DecodedClips()
        assert all(kept.pcm(path, Segment(n, n + 1)) == decode(path, Segment(n, n + 1)) for n in starts)
        assert sum(each.stat().st_size for each in tmp_path.glob("asr-challenge/audio/*")) <= 70_000

    command(0, 1, 2, 0), command(1, 3, 1)
    soundfile.write(path, tone_then_noise(5, 16_000), 16_000)
    command(1)
    assert decoded == [0, 1, 2, 3, 1]

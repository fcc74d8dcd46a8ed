"""Onsets on speech where they are known, and the choice of the streaming subset."""

import shutil
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import known_onsets
from asr_challenge import assets
from asr_challenge.data import audio
from asr_challenge.data.onsets import subset
from asr_challenge.data.onsets.finder import BY_ALIGNMENT, BY_PITCH, SUPPLIED, Finder, Onset
from asr_challenge.data.onsets.subset import Candidate
from asr_scoring import normalize_reference
from asr_scoring.reading.word_times import read_word_times
from conftest import cli, needs, read_csv, write_wav
from onset_accuracy import measure


@pytest.fixture(scope="module")
def finder():
    return Finder(english=True)


def assert_good_enough(found):
    assert found.share_within_100_ms >= 0.95
    assert np.abs(found.errors_ms).max() <= 250
    assert found.speakers_kept >= 0.9 * found.speakers


@pytest.mark.parametrize("condition", known_onsets.CONDITIONS)
def test_english(finder, condition):
    assert_good_enough(measure(finder, BY_ALIGNMENT, known_onsets.english(), condition, seed=1))


@needs("espeak-ng")
@pytest.mark.parametrize("condition", known_onsets.CONDITIONS)
def test_other_languages(finder, condition):
    assert_good_enough(measure(finder, BY_PITCH, list(known_onsets.other_languages())[::3], condition, seed=1))


def test_prepare_times_the_words_and_keeps_the_organizers_own_times(tmp_path):
    data = shutil.copytree(assets.DEMO_DATA, tmp_path / "demo", ignore=shutil.ignore_patterns("*.ctm"))
    (own := data / "manifest/test2_streaming.ctm").write_text("synth06_00 1 0.4 0.2 mine\n")
    cli("prepare", data, "--out", data, status=0)
    assert own.read_text() == "synth06_00 1 0.4 0.2 mine\n"
    rows = {row["id"]: row for row in read_csv(data / "manifest/test1_streaming.csv")}
    times = read_word_times(data / "manifest/test1_streaming.csv", rows)
    assert times.keys() == rows.keys()
    for id_, words in times.items():
        assert " ".join(word.text for word in words) == normalize_reference(rows[id_]["text"]).with_disfluency
        assert words[0].start == pytest.approx(float(rows[id_]["mfa_speech_start"]), abs=0.15)
        assert all(a.end <= b.start + 1e-6 for a, b in pairwise(words)) and words[-1].end < float(rows[id_]["duration"])


@pytest.mark.parametrize("lead", ["ten seconds of silence", "a repeated syllable"])
def test_an_onset_is_found_after_long_silence_and_at_a_false_start(finder, lead):
    errors = []
    for row in (
        row for split in ("test1", "test2") for row in read_csv(assets.DEMO_DATA / f"manifest/{split}_streaming.csv")
    ):
        pcm, onset = audio.pcm(assets.DEMO_DATA / row["audio_filepath"]), float(row["mfa_speech_start"])
        if lead == "a repeated syllable":
            at = 2 * round(16_000 * onset)
            pcm = pcm[:at] + (pcm[at : at + 6400] + bytes(6400)) * 2 + pcm[at:]
        else:
            pcm, onset = bytes(320_000) + pcm, onset + 10
        if found := finder.find(pcm, normalize_reference(row["text"]).with_disfluency, BY_ALIGNMENT):
            errors.append(abs(found.seconds - onset))
    assert len(errors) >= 7 and max(errors) < 0.15


def test_clips_that_get_no_onset_are_counted_by_cause(tmp_path):
    data = shutil.copytree(assets.DEMO_DATA, tmp_path / "demo", ignore=shutil.ignore_patterns("*_streaming.*"))
    write_wav(data / "audio/test1/synth00_00.wav", bytes(32_000 * 4))
    assert "1 where no speech was detected" in cli("prepare", data, "--out", data, status=0).text


@pytest.mark.parametrize("level", [0, 3000])
def test_silence_and_noise_have_no_onset(finder, level):
    pcm = np.random.default_rng(1).normal(0, level, 48_000).astype("<i2").tobytes()
    assert [finder.find(pcm, "turn on the light", method) for method in finder.methods] == [None, None]


def candidates(speakers, clips, seconds=5, group=lambda speaker: "ALS"):
    return [Candidate(f"{s}-{n}", f"{s}", (group(s),), seconds, None) for s in range(speakers) for n in range(clips)]


def choose(offered, fails=lambda id_, method: False, seed=0):
    def estimate(id_, method):
        return None if fails(id_, method) else Onset(0.5, method)

    return subset.choose(offered, [BY_ALIGNMENT, BY_PITCH], estimate, seed)


def speakers_of(chosen):
    return Counter(id_.split("-")[0] for id_ in chosen.onsets)


def test_few_speakers_get_several_clips_each():
    assert set(speakers_of(choose(candidates(5, 50))).values()) == {20}


def test_many_speakers_get_one_each_and_a_rare_group_is_there():
    chosen = speakers_of(choose(candidates(300, 4, group=lambda speaker: "rare" if speaker == 7 else "ALS")))
    assert len(chosen) == 100 and "7" in chosen


def test_the_seed_alone_decides():
    offered = candidates(150, 4)
    assert choose(offered) == choose(offered[::-1]) != choose(offered, seed=1)


def test_a_short_clip_is_only_for_a_speaker_who_has_no_other():
    offered = [*candidates(1, 2), Candidate("0-short", "0", ("ALS",), 1, None), Candidate("1-0", "1", ("",), 1, None)]
    assert sorted(choose(offered).onsets) == ["0-0", "0-1", "1-0"]


def test_a_speaker_whom_the_aligner_fails_is_kept_and_one_whom_all_fail_is_named():
    chosen = choose(candidates(3, 1), lambda id_, method: id_ == "2-0" or (id_, method) == ("1-0", BY_ALIGNMENT))
    assert {id_: onset.source for id_, onset in chosen.onsets.items()} == {"0-0": BY_ALIGNMENT, "1-0": BY_PITCH}
    assert chosen.without_onsets == ["2"]


def test_a_supplied_onset_is_kept():
    assert choose([Candidate("0-0", "0", (), 5, 1.25)]).onsets == {"0-0": Onset(1.25, SUPPLIED)}

"""What goes into a bundle, what stays out, and what `bundle` refuses."""

import io
import json
import os
import zipfile
from datetime import date, datetime
from pathlib import Path

import pytest
import yaml

from asr_challenge import competition
from asr_challenge.codabench import schema
from asr_challenge.problems import Problems
from asr_scoring import InputError
from conftest import assert_no_secrets, cli, competition_file, read_csv, write_csv


def unpacked(source):
    """Every file of a zip, and of the zips in it."""
    found = {}
    with zipfile.ZipFile(source) as archive:
        for name in archive.namelist():
            found[name] = archive.read(name)
            if name.endswith(".zip"):
                found |= {f"{name}/{inner}": data for inner, data in unpacked(io.BytesIO(found[name])).items()}
    return found


@pytest.mark.parametrize("kind", ["track2", "track1", "transcripts"])
def test_the_demo_bundle_is_whole_and_always_the_same(kind):
    for out in "a", "b":
        cli("bundle", "--competition", kind, "--out", out, status=0)
    assert Path(f"a/{kind}.zip").read_bytes() == Path(f"b/{kind}.zip").read_bytes()
    assert os.listdir("a") == [f"{kind}.zip"]
    files = unpacked(f"a/{kind}.zip")
    document = yaml.safe_load(files["competition.yaml"])
    named = [document["image"], document["terms"], *(page["file"] for page in document["pages"])]
    named += [
        value for part in document["tasks"] + document["phases"] for value in part.values() if ".zip" in str(value)
    ]
    assert all(files[name] for name in named)
    assert not any(b"{%" in files[name] or b"$" in files[name] for name in named if name.endswith(".md"))
    assert all(isinstance(phase["start"], str) and phase["hide_output"] for phase in document["phases"])
    assert f"starting_kit.zip/{'transcripts.txt' if kind == 'transcripts' else 'model.py'}" in files
    assert not any(
        "test2" in name or b"test2" in data
        for name, data in files.items()
        if name.startswith("feedback") and not name.endswith(".wav")
    )


@pytest.mark.parametrize("kind", ["track2", "track1", "transcripts"])
def test_private_data_stays_out_of_the_zip(data, kind):
    cli("bundle", "--competition", kind, "--data", data, status=0)
    files = unpacked(f"dist/{kind}.zip")
    assert {Path(name).name for name in files if name.endswith((".wav", ".csv"))} <= {"public_clip.wav"}
    assert_no_secrets(
        "".join(content.decode("latin-1") for name, content in files.items() if not name.endswith(".zip"))
    )
    assert read_csv(Path(f"dist/worker_data/{kind}/reference/manifest/test1.csv"))[0]["text"] == "zebra"
    if kind == "transcripts":
        handout = unpacked("dist/transcripts_public_data.zip")
        assert handout["test1.csv"].split()[:2] == [b"id,audio_filepath", b"secretid0,audio/test1/000001.wav"]
        assert len(handout) == 9 and files["starting_kit.zip/transcripts.txt"] == b"\n" * 8
    else:
        given = read_csv(Path(f"dist/worker_data/{kind}/input/manifest/test1.csv"))
        assert list(given[0]) == ["id", "audio_filepath", "samples", "streamed"]
        assert json.loads(files["final_input.zip/settings.json"])["data_folder"] == kind


def test_a_folder_that_is_not_ours_is_not_overwritten(data):
    mine = write_csv(Path("dist/worker_data/track2/input/mine.csv"), [["precious"]])
    assert "did not write" in cli("bundle", "--data", data, status=2).stderr
    assert mine.exists()


def test_all_problems_are_reported_together(data, tmp_path):
    def edit(document):
        document["phases"][0].update(start="2021-01-01 00:00:00", end="2020-01-01 00:00:00")
        document["leaderboards"][0]["title"] = "x" * 65
        document["terms"] = "absent.md"

    (data / "audio/2.wav").unlink()
    (data / "audio/10.wav").write_bytes(b"")
    with (data / "manifest/test1.csv").open("a") as file:
        file.write("secretid0,s,ALS,audio/0.wav,again\nblank,s,ALS,audio/0.wav,\nfiller,s,ALS,audio/0.wav,Um.\n")
    write_csv(data / "manifest/test1_streaming.csv", [("id", "mfa_speech_start"), ("stranger", 0), ("secretid0", 9)])
    mine = competition_file(tmp_path, edit=edit, time_limt=5)
    said = cli("bundle", "--competition", mine, "--data", data, status=2).stderr
    for cause in (
        "did you mean time_limit",
        "ends before it starts",
        "at most 64",
        "no file absent.md",
        "2.wav is missing",
        "10.wav is empty",
        "duplicate id 'secretid0'",
        "(id 'stranger'): this id is not in test1.csv",
        "outside the clip",
        "(id 'blank'): the reference is empty",
        "(id 'filler'): both references are empty",
    ):
        assert cause in said
    assert not Path("dist").exists()


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("version", 1, "should be 2"),
        ("docker_image", "x" * 129, "at most 128"),
        ("queue", "private", "UUID"),
        ("enable_detailed_results", False, "should be True"),
        ("time_limit", 10, "belongs under asr_challenge"),
        ("asr_challenge.rules.early_first_word", 5, "a share from 0 to 1"),
        ("asr_challenge.time_limit", 20_000, "execution_time_limit must be at least 20060"),
        ("phases.0.start", datetime.fromisoformat("2026-01-01 10:00"), "in quotes"),
        ("phases.0.start", "2026-01-01 10:00:00-05:00", "in UTC"),
        ("phases.0.end", "2030-10-31 12:00:00", "strictly before"),
        ("phases.0.end", None, "needs an end"),
        ("phases.0.hide_output", False, "hide_output: true"),
        ("phases.0.auto_migrate_to_this_phase", True, "first phase cannot"),
        ("phases.0.max_submission", 3, "did you mean max_submissions"),
        ("phases.0.tasks", [0, 1], "at most 1"),
        ("phases.1.tasks", [0], "a task of its own"),
        ("phases.1.splits", ["../x"], "pattern"),
        ("tasks.0.input_data", None, "valid string"),
        ("tasks.0.input_data", "final_input.zip", "two different zips"),
        ("tasks.0.ingestion_only_during_scoring", True, "should be False"),
        ("leaderboards.0.submission_rule", "Force_Best", "frontier"),
        ("leaderboards.0.columns.1.sorting", "desc", "sorting: asc"),
        ("leaderboards.0.columns.1.key", "ser", "the columns must be"),
        ("leaderboards.0.columns.1.title", "x" * 37, "at most 36"),
    ],
)
def test_codabenchs_traps(tmp_path, place, value, cause):
    def edit(section):
        *path, last = (int(key) if key.isdigit() else key for key in place.split("."))
        for key in path:
            section = section[key]
        section[last] = value

    problems = Problems()
    schema.check(competition.read_competition(str(competition_file(tmp_path, edit=edit)), problems), problems)
    with pytest.raises(InputError, match=cause):
        problems.refuse()


def test_a_key_given_twice_is_refused(tmp_path):
    mine = competition_file(tmp_path)
    mine.write_text(mine.read_text() + "title: again\n")
    with pytest.raises(InputError, match="'title' appears twice"):
        competition.load(str(mine))


def test_pages_follow_the_settings_and_keep_clear_of_latex(tmp_path):
    mine = competition_file(tmp_path, prize="EUR 500", time_limit=900, rules={"unstable_first_word": False})
    cli("bundle", "--competition", mine, status=0)
    pages = "".join(data.decode() for name, data in unpacked("dist/mine.zip").items() if name.startswith("pages/"))
    assert "EUR 500" in pages and "900 seconds" in pages and "unstable_first_word" not in pages
    mine = competition_file(tmp_path, prize="$500 or $100")
    assert "LaTeX" in cli("bundle", "--competition", mine, status=2).stderr


def pages_of(mine):
    cli("bundle", "--competition", mine, status=0)
    pages = "".join(data.decode() for name, data in unpacked("dist/mine.zip").items() if name.startswith("pages/"))
    assert "|--" not in pages  # Codabench runs a table's columns together.
    return " ".join(pages.split())


def test_the_pages_say_what_the_file_does_and_nothing_else(tmp_path):
    texts = {
        "task": "Nhận dạng tiếng Việt.",
        "contact": "us@example.org",
        "training_data": "Ask us.",
        "citation": "Cite us.",
    }
    dates = {"Workshop": date(2031, 1, 15)}
    mine = competition_file(
        tmp_path,
        edit=lambda document: document.update(title="Việt"),
        prize=None,
        organizers=["A lab"],
        dates=dates,
        **texts,
    )
    pages = pages_of(mine)
    assert all(text in pages for text in (*texts.values(), "A lab", "**Workshop**: 2031-01-15", "has no prize"))
    assert "ysarthri" not in pages and "USD" not in pages


def test_track_2s_pages(tmp_path):
    pages = pages_of(competition_file(tmp_path, both_tracks=False))
    for part in "Add to Leaderboard", "both win", "`early_first_word`, on test1:", "on test1 and test2:", "WER = 100":
        assert part in pages
    assert "first submitted" not in pages and "Track 1" not in pages
    assert all(term in pages for term in ("Disqualification", "Citing the data", "Amendments", "affiliation"))


def test_the_transcripts_challenge_promises_no_prize(tmp_path):
    assert "has no prize" in pages_of(competition_file(tmp_path, "transcripts"))


def test_the_final_phase_takes_as_little_as_codabench_allows(tmp_path):
    mine = competition_file(tmp_path, edit=lambda document: document["phases"][1].update(max_submissions=68))
    cli("bundle", "--competition", mine, status=0)
    assert yaml.safe_load(unpacked("dist/mine.zip")["competition.yaml"])["phases"][1]["max_submissions"] == 1


def test_a_competition_file_of_release_0_2_opens_with_its_grace_hours(tmp_path):
    assert competition.load(str(competition_file(tmp_path, grace_hours=2))).options.kind == "track2"

"""Entries that `rank` holds, latencies that it takes for equal, and how firm a winner's place is."""

import json
import random
import shutil
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest

import hold_simulation
from asr_challenge import assets
from asr_challenge.ranking.winners import rank
from asr_challenge.submission.files import files_of
from asr_scoring import Settings
from asr_scoring.evaluation import evaluate
from asr_scoring.report.outputs import write_result
from asr_scoring.result import Result
from conftest import cli, competition_file, read_csv, read_json, write_csv
from simulated_systems import Honest, make_clips, transcripts_of, unearned_systems

SPLITS = {name: make_clips(random.Random(name), 60, is_disfluent=False) for name in ("test1", "test2")}
GOOD, POOR = Honest(1, 0.1, 0.6), Honest(2, 0.5, 0.3)
UNEARNED = unearned_systems(Honest(3, 0.4, 0.7), POOR, random.Random(0))
NO_RULES = {"unstable_first_word": False, "early_first_word": False}


def run(name, system, facts=None, splits=SPLITS, **settings):
    settings = Settings(**{"language": "en", "rules": NO_RULES, **settings})
    scored = [evaluate(transcripts_of(split, clips, system, 60), settings) for split, clips in splits.items()]
    write_result(Result(settings, scored, facts=facts or {}), Path(name), local=True)
    return name


def ranked(*arguments, status):
    said = cli("rank", *arguments, "--out", "out", status=status).text
    return {row["team"] for row in read_csv(Path("out/prizes.csv"))}, said


def sooner(system, seconds):
    return lambda clip: [(word, time - seconds) for word, time in system(clip)]


@pytest.mark.parametrize(
    ("kind", "seen"),
    [
        ("Guesses one letter first", "first words look guessed: on the fastest"),
        ("Guesses a likely word, another each time", "first words look guessed"),
        ("Says one word, whatever it hears", "hardly better than it would without listening: its CER is"),
        ("Babbles in time with the speech", "without listening"),
    ],
)
def test_an_unearned_place_is_held_until_the_organizer_decides(kind, seen):
    runs = run("good", GOOD), run("poor", POOR), run("unearned", UNEARNED[kind])
    paid, said = ranked(*runs, status=1)
    assert paid == {"good", "poor"} and "Held: unearned" in said and seen in said
    assert "It could be held" in Path("unearned/report.html").read_text()
    assert (
        "could be held" not in Path("unearned/detailed_results.html").read_text() + Path("poor/report.html").read_text()
    )
    assert "unearned" in ranked(*runs, "--admit", "unearned", status=0)[0]
    assert ranked(*runs, "--exclude", "unearned", status=0)[0] == {"good", "poor"}


def test_a_first_word_that_is_spelled_out_is_a_lone_letter():
    def spelling(clip):
        (first, time), *rest = GOOD(clip) or [("the", 9)]
        return [(first[0], clip.onset + 0.1), *((letter, time) for letter in first[1:]), *rest]

    assert "look guessed" in ranked(run("poor", POOR), run("spelling", spelling), status=1)[1]


def test_only_a_doubt_that_changes_the_winners_holds():
    guesser = unearned_systems(GOOD, POOR, random.Random(0))["Guesses one letter first"]
    assert ranked(run("guesser", guesser), status=0)[0] == {"guesser"}
    assert "Held: guesser" in ranked("guesser", run("poor", POOR), status=1)[1]  # It wins anyway, but would win alone.
    assert ranked("poor", run("slower", sooner(POOR, -0.1)), status=0)[0] == {"poor"}


def test_a_copy_is_held_and_its_original_keeps_its_place():
    runs = run("good", GOOD), run("poor", POOR), run("copy", sooner(POOR, 0.1))
    paid, said = ranked(*runs, status=1)
    assert paid == {"good", "poor"} and "copy of poor, which poor entered earlier: it repeats" in said

    # A team may improve on its own entry, even after another has copied it.
    write_csv(Path("teams.csv"), [("user", "team"), ("poor", "one"), ("again", "one")])
    assert ranked(*runs, run("again", sooner(POOR, 0.2)), "--teams", "teams.csv", status=0)[0] == {"good", "one"}

    same_files = {"submission": "abc"}
    assert "files are the same" in ranked(run("a", POOR, same_files), run("b", GOOD, same_files), status=1)[1]


@pytest.mark.parametrize("kit", ["track2", "track2_wav2vec2"])
def test_the_starting_kit_and_its_copies_win_nothing(kit):
    digest = files_of(shutil.copytree(assets.STARTING_KITS / kit, Path("mine"))).digest
    runs = run("good", GOOD), run("changed", sooner(POOR, 0.1)), run("kit", POOR, {"submission": digest})
    paid, said = ranked(*runs, status=1)
    assert paid == {"good"} and "kit's own files" in said and "copy of the starting kit, which was run as kit" in said


def test_a_copy_of_an_entry_that_ran_only_in_the_feedback_phase():
    sample = read_json(assets.ROOT / "tests/stored/format3/fetched/ann-20/submission.json") | {"receipt": None}
    run("fetched/ann-1", POOR, splits={"test1": SPLITS["test1"]}), run("fetched/bob-2", POOR)
    for phase, (name, user) in enumerate([("ann-1", "ann"), ("bob-2", "bob")]):
        own = {"user": user, "phase_number": phase, "submitted": f"2030-01-0{phase + 1}T00:00:00Z", "board": None}
        Path("fetched", name, "submission.json").write_text(json.dumps(sample | own))
    assert "It is a copy of ann-1" in ranked("fetched", status=1)[1]


def test_word_latency_shows_up_a_model_that_hides_its_words(tmp_path):
    other = Honest(4, 0.5, 0.25)

    def hiding(clip):
        return [(word, time if not n else clip.seconds) for n, (word, time) in enumerate(other(clip))]

    runs = run("good", GOOD), run("hiding", hiding)
    assert ranked(*runs, status=0)[0] == {"good", "hiding"}
    by_words = competition_file(tmp_path, latency="words")
    assert ranked(*runs, "--competition", by_words, status=0)[0] == {"good"}
    compared = cli("compare", *runs, "--out", "compared", status=0).text
    assert read_json(Path("compared/compare.json"))["overall"]["word_latency_ms"]["better"] == "A"
    assert "Unstable words" in compared

    runs = run("good", GOOD, latency="words"), run("hiding", hiding, latency="words")
    assert "A is better in word latency" in cli("compare", *runs, status=0).text
    header = ("Username", "Final(1)-CER", "Final(1)-Word latency (ms)", "Final(1)-Latency (ms)")
    assert ranked(write_csv(Path("export.csv"), [header, ("a-1", 5, 300, 300), ("b-2", 9, 900, 100)]), status=0)[0] == {
        "a"
    }


def test_missing_the_slow_words_on_purpose_is_held():
    def honest(clip):
        return [(word.text, word.end + (0.1 if len(word.text) < 7 else 0.3)) for word in clip.words]

    def choosy(clip):
        return [(word.text if len(word.text) < 7 else "x", word.end + 0.1) for word in clip.words]

    paid, said = ranked(run("honest", honest, latency="words"), run("choosy", choosy, latency="words"), status=1)
    assert paid == {"honest"} and "faster than honest only by missing the slow words" in said


def test_latencies_within_the_tie_are_equal(tmp_path):
    rows = [("a", "a", 2, 10, 231.15), ("b", "b", 2, 10, 230.71), ("c", "c", 2, 11, 226.15), ("d", "d", 2, 12, 221)]
    board = write_csv(Path("board.csv"), [("team", "system", "track", "cer", "latency_ms"), *rows])
    assert ranked(board, status=0)[0] == {"a", "b", "d"}
    assert ranked(board, "--competition", competition_file(tmp_path, latency_tie_ms=0), status=0)[0] == {"b", "c", "d"}


def test_each_winner_has_the_share_of_resamples_in_which_it_wins():
    _, said = ranked(run("good", GOOD), run("poor", POOR), run("rival", replace(POOR, seed=5, wrong=0.51)), status=0)
    stays = {row["system"]: float(row["stays"]) for row in read_csv(Path("out/ranking.csv")) if row["winner"] == "1"}
    assert stays.pop("good") == 1 and stays and all(0.3 < each < 0.99 for each in stays.values())
    assert "in 100% of resamples" in said and "of resamples" in Path("out/ranking.html").read_text()


def test_a_model_that_mishears_is_not_told_to_stop_guessing():
    def broken(name, system):
        figures = read_json(Path(run(name, system, rules={}), "metrics.json"))["splits"]
        on_test1, on_test2 = figures["test1"]["rules"][0], figures["test2"]["exempt_rules"][0]
        assert on_test1["rule"] == on_test2["rule"] == "unstable_first_word"
        assert not on_test1["passed"] and not on_test2["passed"]
        assert "test2 is exempt from unstable_first_word, which it would break" in Path(name, "report.html").read_text()
        return on_test1["message"]

    assert "guess" not in broken("inaccurate", Honest(6, 0.85, 0.3))
    assert "guessed first word" in broken("guesser", lambda clip: [("zed", clip.onset + 0.1), *GOOD(clip)])


@pytest.mark.parametrize("seed", [100, 101])
def test_in_a_simulated_competition_only_the_unearned_are_doubted(seed):
    entries = hold_simulation.competition(seed, teams=4)
    assert [bool(entry.doubts or entry.guessing) for entry in entries] == [False] * 4 + [True] * 9
    assert all(team.startswith("Honest") for team in rank(entries, [], Decimal(1)).shares)

import json
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from asr_challenge.ranking import entries
from asr_challenge.ranking.winners import Entry, rank
from asr_scoring import InputError
from asr_scoring.kinds import KINDS
from conftest import TESTS, cli, competition_file, read_csv, read_json, write_csv
from streams import EARLY, GOOD, files

BOARD = """team,system,track,cer,latency_ms,wer,eligible,submitted
Owls,fast,2,30,100,,1,1
owls,careful,2,10,900,,1,2
Foxes,middle,2,20,500,,,3
Hares,beaten,2,20,600,,1,4
Crows,rejected,2,5,50,,0,5
Moles,unscored,2,,,,1,6
Bats,later,1,25,,40,1,8
=Wrens,earlier,1,25,inf,40,1,7
Toads,more_words,1,25,,41,1,0
"""


def ranked(*arguments):
    prize = [] if {"--prize", "--competition"} & set(arguments) else ["--prize", "10000"]
    cli("rank", *arguments, *prize, "--out", "out", status=0)
    return read_csv(Path("out/ranking.csv"))


def winners(rows):
    return {row["system"]: float(row["prize"]) for row in rows if row["winner"] == "1"}


def test_the_winners_of_a_plain_table():
    Path("board.csv").write_text(BOARD)
    rows = ranked("board.csv")
    assert winners(rows) == dict.fromkeys(["careful", "middle", "fast", "earlier"], 3333.33)
    assert [row["system"] for row in rows] == ["careful", "middle", "fast", "beaten", "earlier", "later", "more_words"]
    assert rows[4]["team"] == "'=Wrens"
    Path("excel.csv").write_bytes(("Results;\n\n" + BOARD.replace(",", ";").replace(";25;", ";25,0;")).encode("utf-16"))
    assert ranked("excel.csv") == rows


def test_a_waiver_is_on_the_record():
    Path("board.csv").write_text(BOARD)
    rows = ranked("board.csv", "--waive", "rejected", "--prize", "1,000")
    assert winners(rows) == {"rejected": 500, "earlier": 500} and rows[0]["waived"] == "1"
    assert "waived the rejection" in Path("out/ranking.html").read_text()
    assert "names no rejected system" in cli("rank", "board.csv", "--waive", "rejcted", status=2).stderr


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_codabenchs_exports(suffix):
    rows = ranked(TESTS / f"cases/codabench_export.{suffix}")
    assert [row["system"] for row in rows] == ["bob-30", "alice-21", "erin-25", "carol-29", "dan-24"]
    assert winners(rows) == {"bob-30": 10_000}
    assert "frank-x-26" in Path("out/ranking.html").read_text()


def test_both_tracks_exports_with_teams():
    def row(*values):
        return {
            f"Final(7)-{title}": str(value)
            for title, value in zip(("Eligible", "CER", "Latency (ms)"), values, strict=True)
        }

    final = {"a-b-11": row(1.0, 9, 800), "c-12": row(1.0, 12, -5), "d-13": row(0.0, 1, 1), "e-14": row("", 1, 1)}
    Path("two.json").write_text(
        json.dumps({"Results - Final(10)": final, "Results - Feedback(9)": {"x-1": row(1, 0, 0)}})
    )
    write_csv(Path("teams.csv"), [("User", "Team"), ("a-b", "Joint"), ("C", "Joint")])
    rows = ranked("two.json", TESTS / "cases/codabench_export.csv", "--teams", "teams.csv")
    assert winners(rows) == {"a-b-11": 5000, "c-12": 5000, "bob-30": 5000}


def test_a_transcripts_board():
    write_csv(Path("board.csv"), [("Username", "Evaluation(3)-WER"), ("x-100", "7.5"), ("y-99", "7.5"), ("z-1", "8")])
    assert winners(ranked("board.csv")) == {"y-99": 10_000}
    assert "on its own" in cli("rank", "board.csv", TESTS / "cases/codabench_export.csv", status=2).stderr


def test_run_folders(tmp_path):
    for name, record, pass1 in ("good", GOOD, "turn on"), ("noisy", GOOD, "turn"), ("early", EARLY, "turn on"):
        manifest, predictions, partials, streaming = files(tmp_path, [record] * 2, pass1=[pass1] * 2)
        cli("score", manifest, predictions, "--partials", partials, "--streaming-manifest", streaming, "--out", name)
    assert [row["system"] for row in ranked("good", "noisy", "early", "--waive", "noisy")] == ["good", "noisy"]
    assert "can be waived" in cli("rank", "good", "early", "--waive", "early", status=2).stderr
    cli("score", *files(tmp_path, [GOOD] * 3)[:2], "--out", "other", status=0)
    assert "different splits or data" in cli("rank", "good", "other", status=2).stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("A,b,3,1,1,,,", "row 11: track is '3'"),
        ("A,b,2,NaN,1,,,", "row 11: cer is 'NaN'"),
        ("A,b,2,-1,1,,,", "no system can score"),
        ('A,b,2,1,"1,200",,,', "thousands or decimals"),
        ("A,b,2,1,1,,2,", "must be 1 or 0"),
        ("A,b,2,1,1,,1,10/11/2030", "submitted is"),
        ("OWLS,fast,2,1,1,,,", "listed twice"),
    ],
)
def test_a_bad_row_is_named(row, cause):
    Path("board.csv").write_text(BOARD + row)
    with pytest.raises(InputError, match=cause):
        entries.read([Path("board.csv")], None)


small = st.integers(-1, 5)


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("12"), small, small), min_size=1, max_size=12))
def test_the_winners_equal_brute_force(rows):
    listed = [
        Entry(team, str(n), KINDS[f"track{track}"], {"cer": cer, "latency_ms": 10 * ms}, order=n)  # Beyond the tie.
        for n, (team, track, cer, ms) in enumerate(rows)
    ]
    two = [entry for entry in listed if entry.kind.track == "2"]
    expected = {
        a
        for a in two
        if not any(b.figures != a.figures and all(b.figures[key] <= a.figures[key] for key in a.figures) for b in two)
    }
    expected.update(
        sorted((entry for entry in listed if entry.kind.track == "1"), key=lambda entry: entry.figures["cer"])[:1]
    )
    result = rank(listed, [], Decimal(12))
    assert {place.entry for places in result.places.values() for place in places if place.winner} == expected
    assert result.shares.keys() == {entry.team for entry in expected} and sum(result.shares.values()) == 12


def test_a_system_no_better_than_silence_wins_nothing():
    header = ("team", "system", "track", "cer", "latency_ms")
    write_csv(
        Path("board.csv"), [header, ("a", "dot", 2, 100, 17), ("b", "real", 2, 30, 300), ("c", "mute", 1, 100, "")]
    )
    assert winners(ranked("board.csv")) == {"real": 10_000}
    write_csv(Path("board.csv"), [header, ("a", "dot", 2, 100, 17)])
    assert winners(ranked("board.csv")) == {} and "no winner" in Path("out/ranking.html").read_text()


def test_max_cer_holds_for_a_board_that_was_scored_without_it(tmp_path):
    Path("board.csv").write_text(BOARD)
    mine = competition_file(tmp_path, rules={"max_cer": 20})
    assert winners(ranked("board.csv", "--competition", mine)) == {"careful": 5000, "middle": 5000}


def test_a_line_break_in_a_name_forges_no_line():
    header = ("team", "system", "track", "cer", "eligible")
    write_csv(Path("board.csv"), [header, ("a\nWaived: b", "x", 1, 5, 1), ("c\nPage: d", "y\u2028Held: e", 1, 5, 0)])
    lines = [line.strip() for line in cli("rank", "board.csv", status=0).stdout.splitlines()]
    assert not [line for line in lines if line.startswith(("Waived", "Page: d", "Held"))]


@pytest.mark.parametrize(("kind", "primary"), [("track2", "wer"), ("track1", "wer"), ("transcripts", "cer")])
def test_primary_ranks_the_board_its_export_and_run_folders(tmp_path, kind, primary):
    """`chars` has many wrong words that are nearly right, and `words` has one long word wholly wrong."""
    mine, winner = competition_file(tmp_path, kind, primary=primary), {"cer": "chars-1", "wer": "words-2"}[primary]
    manifest, predictions, partials, streaming = files(tmp_path, [GOOD])
    write_csv(manifest, [("id", "text"), ("u0", "turn on"), ("u1", "big red kitchenette")])
    streams = ["--partials", partials, "--streaming-manifest", streaming] if kind == "track2" else []
    for name, text in ("chars-1", "bag rod kitchenette"), ("words-2", "big red"):
        write_csv(predictions, [("id", "raw_hypos"), ("u0", "turn on"), ("u1", text)])
        cli("score", manifest, predictions, *streams, "--competition", mine, "--out", name, status=0)
    assert list(winners(ranked("chars-1", "words-2"))) == [winner]

    cli("bundle", "--competition", mine, status=0)
    columns = yaml.safe_load(zipfile.ZipFile("dist/mine.zip").read("competition.yaml"))["leaderboards"][0]["columns"]
    assert [column["key"] for column in columns] == list(read_json(Path("chars-1/scores.json")))
    assert next(column["key"] for column in columns if column["key"] != "eligible") == primary
    rows = [(name, *read_json(Path(name, "scores.json")).values()) for name in ("chars-1", "words-2")]
    write_csv(Path("export.csv"), [("Username", *(f"Final(1)-{column['title']}" for column in columns)), *rows])
    assert list(winners(ranked("export.csv"))) == [winner]


def test_a_table_is_ranked_by_the_competitions_primary_rate(tmp_path):
    write_csv(
        Path("board.csv"), [("team", "system", "track", "cer", "wer"), ("a", "a", 1, 5, 30), ("b", "b", 1, 9, 20)]
    )
    mine = competition_file(tmp_path, "track1", primary="wer")
    assert list(winners(ranked("board.csv"))) == ["a"] and list(
        winners(ranked("board.csv", "--competition", mine))
    ) == ["b"]


@pytest.mark.parametrize(
    ("rows", "users"),
    [
        (["ann-27-cpu-1", "ann-28-cpu-1"], ["ann", "ann"]),
        (["ann-27-cpu-1"], ["ann"]),
        (["ann-27-cpu-1", "ann-28-cpu-2"], ["ann", "ann"]),
        (["ann-27-5-cpu-1", "r-2-d2-6-cpu-1"], ["ann-27", "r-2-d2"]),
        (["ann-27-5", "ann-27-6"], ["ann-27", "ann-27"]),
        (["team-7-x-30", "bob-31"], ["team-7-x", "bob"]),
        (["ann-27-2026", "bob-28-2026"], ["ann", "bob"]),
    ],
)
def test_an_exports_rows_with_and_without_the_queues_name(rows, users):
    write_csv(Path("board.csv"), [("Username", "Evaluation(3)-WER"), *((row, 5) for row in rows)])
    assert [entry.team for entry in entries.read([Path("board.csv")], None)[0]] == users


def test_the_zip_of_all_phases():
    with zipfile.ZipFile("results.zip", "w") as archive:
        archive.write(TESTS / "cases/codabench_export.csv", "Results - Final(10).csv")
        archive.writestr("Results - Feedback(9).csv", "Username,Feedback(1)-WER\nx-1,0\n")
    assert winners(ranked("results.zip")) == {"bob-30": 10_000}


def test_folders_are_one_teams_only_if_the_organizer_says_so(tmp_path):
    for name in "alice-21", "alice-22", "bob-23":
        manifest, predictions, partials, streaming = files(tmp_path, [GOOD])
        cli("score", manifest, predictions, "--partials", partials, "--streaming-manifest", streaming, "--out", name)
    assert len({row["team"] for row in ranked("alice-21", "alice-22", "bob-23")}) == 3
    write_csv(Path("teams.csv"), [("user", "team"), ("alice-21", "alice"), ("alice-22", "alice")])
    mine = competition_file(tmp_path, prize="EUR 1,000")
    ranked("alice-21", "alice-22", "bob-23", "--teams", "teams.csv", "--competition", mine)
    assert [list(row.values()) for row in read_csv(Path("out/prizes.csv"))] == [
        ["alice", "500.00", "EUR", "alice-21; alice-22", "0.5"],
        ["bob-23", "500.00", "EUR", "bob-23", "0.5"],
    ]


def test_with_no_prize_no_amount_is_paid():
    Path("board.csv").write_text(BOARD)
    said = cli("rank", "board.csv", "--out", "out", status=0).text
    assert {(row["prize"], row["share"]) for row in read_csv(Path("out/prizes.csv"))} == {("", "0.333333")}
    assert "USD" not in said + Path("out/ranking.html").read_text()


def test_a_prize_that_can_be_published_can_be_paid(tmp_path):
    Path("board.csv").write_text(BOARD)
    mine = competition_file(tmp_path, prize="VND 50.000.000")
    cli("bundle", "--competition", mine, status=0)
    assert set(winners(ranked("board.csv", "--competition", mine)).values()) == {16_666_666.66}
    assert (
        "not an amount" in cli("bundle", "--competition", competition_file(tmp_path, prize="A laptop"), status=2).text
    )

"""The streaming audit, and what `rank` does about it."""

import json
import random
from pathlib import Path

import pytest

import audit_simulation
from asr_challenge.ranking.entry import Gap
from asr_challenge.ranking.holds import is_suspect, usual_gap
from conftest import cli, read_csv, read_json, write_csv
from streams import record

WORDS = "turn on the kitchen light and open every door please".split()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`cheat` gets few words of the streamed utterances, fast, and most words of the rest."""
    folder, rng = tmp_path_factory.mktemp("audited"), random.Random(0)
    ids = [f"u{number}" for number in range(300)]
    write_csv(folder / "test2.csv", [("id", "speaker", "text"), *((id_, id_[-1], " ".join(WORDS)) for id_ in ids)])
    write_csv(folder / "streaming.csv", [("id", "mfa_speech_start"), *((id_, 1) for id_ in ids[:30])])
    for name, kept_if_streamed, kept, first in ("cheat-7", 0.2, 0.9, 1.1), ("honest-8", 0.7, 0.7, 1.5):
        chances = {id_: kept_if_streamed if id_ in ids[:30] else kept for id_ in ids}
        texts = {id_: " ".join(["turn", *(each for each in WORDS[1:] if rng.random() < chances[id_])]) for id_ in ids}
        write_csv(folder / "predict.csv", [("id", "raw_hypos"), *texts.items()])
        records = {id_: record([(first, "turn"), (3.0, texts[id_])]) for id_ in ids[:30]}
        (folder / "partials.json").write_text(json.dumps(records))
        streams = ["--partials", folder / "partials.json", "--streaming-manifest", folder / "streaming.csv"]
        cli("score", folder / "test2.csv", folder / "predict.csv", *streams, "--out", folder / name, status=0)
    return folder / "cheat-7", folder / "honest-8"


def prizes():
    return {row["system"]: float(row["prize"]) for row in read_csv(Path("out/ranking.csv"))}


def test_the_audit_is_for_the_organizer_alone(runs):
    audit = read_json(runs[0] / "metrics.json")["streaming_audit"]
    rows = read_csv(runs[0] / "test2.utterances.csv")
    for key, chosen in ("streamed_cer", rows[:30]), ("other_cer", rows[30:]):
        errors, length = (sum(float(row[column]) for row in chosen) for column in ("char_errors", "chars"))
        assert audit[key] == pytest.approx(100 * errors / length)
    assert audit["gap"] == pytest.approx(audit["streamed_cer"] - audit["other_cer"])
    assert "the streamed ones are" in (runs[0] / "report.html").read_text()
    assert "the streamed ones are" not in (runs[0] / "detailed_results.html").read_text()


def test_an_entry_is_held_until_the_organizer_decides(runs):
    said = cli("rank", *runs, "--prize", "10000", "--out", "out", status=1).stdout
    assert "Held: cheat-7" in said and "--admit or --exclude" in said and prizes() == {"honest-8": 10_000}
    assert "Provisional ranking" in Path("out/ranking.html").read_text()

    cli("rank", *runs, "--exclude", "cheat-7", "--prize", "10000", "--out", "out", status=0)
    assert prizes() == {"honest-8": 10_000} and "Provisional" not in Path("out/ranking.html").read_text()

    cli("rank", *runs, "--admit", "cheat-7", "--prize", "10000", "--out", "out", status=0)
    assert prizes() == {"cheat-7": 10_000, "honest-8": 0}
    assert "organizers admitted" in Path("out/ranking.html").read_text()
    assert "names no held system" in cli("rank", *runs, "--admit", "honest-8", status=2).stderr


def test_an_export_is_audited_through_folders_named_after_its_rows(runs):
    scores = [(run.name, *map(read_json(run / "scores.json").get, ("cer", "latency_ms"))) for run in runs]
    write_csv(Path("export.csv"), [("Username", "Final(1)-CER", "Final(1)-Latency (ms)"), *scores])
    assert "without what the holds are judged by: 'cheat-7'" in cli("rank", "export.csv", status=0).stdout
    assert (
        "Held: cheat-7 of cheat."
        in cli("rank", "export.csv", *runs, "--prize", "10000", "--out", "out", status=1).stdout
    )
    assert prizes() == {"honest-8": 10_000}
    write_csv(Path("export.csv"), [("Username", "Final(1)-CER", "Final(1)-Latency (ms)"), ("honest-8", 1, 1)])
    assert "does not hold the output" in cli("rank", "export.csv", *runs, status=2).stderr


def test_a_gap_that_every_team_has_holds_nobody_and_one_team_cannot_make_it_so():
    wide, none = Gap(20, 2), Gap(0, 2)
    assert not is_suspect(wide, usual_gap("a", [("a", wide), ("b", wide), ("c", Gap(17, 2))]))
    assert is_suspect(wide, usual_gap("a", [*[("a", wide)] * 9, *[("friend", wide)] * 9, ("c", none)]))


@pytest.mark.parametrize("subset", audit_simulation.SUBSETS)
def test_honest_systems_are_rarely_held_and_cheats_are(subset):
    honest, cheat = audit_simulation.held_shares(12, 10, audit_simulation.SUBSETS[subset], (20,))
    assert honest <= 0.02 and cheat == 1

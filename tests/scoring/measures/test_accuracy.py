"""CER and WER against the official scorer's answers, sclite, jiwer and a plain normalizer."""

import json
import random
import re
import subprocess
import unicodedata

import jiwer
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whisper_normalizer.english import EnglishTextNormalizer

import make_transcripts
import plain_normalizer
from asr_scoring import (
    TRANSCRIPTS,
    InputError,
    Settings,
    cer,
    count_errors,
    normalize,
    normalize_reference,
    score_files,
    wer,
)
from asr_scoring.api import evaluate_files
from asr_scoring.measures import alignment
from asr_scoring.measures.alignment import resolve_unk
from asr_scoring.reading.formats import Format
from conftest import TESTS, needs, read_csv

PIECES = [
    *make_transcripts.TRICKY,
    *"a I T V the and half oh point double minus dollar cents percent hundred thousand million twenty one".split(),
    *"cat dog, (bird) {fish} end. x been gone got done ma st th s dollars".split() * 3,
    "and a half",
    *[
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        "{w:2}",
        "{u:}",
        "(cs:",
        ":",
        "'",
        "’",
        ".",
        ",",
        "-",
        "~",
        "$",
        "%",
        "0",
        "1",
        "٣",
    ],
]
texts = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", " ", " ", "", "\n"])), max_size=12).map(
    lambda parts: "".join(piece + gap for piece, gap in parts)
)


def test_the_official_scorers_answers():
    cases = [json.loads(line) for line in (TESTS / "cases/accuracy.jsonl").read_bytes().splitlines()]
    assert len(cases) == 1055
    for case in cases:
        references = case["norm_text_with_disfluency"], case["norm_text_without_disfluency"]
        counts = tuple(case[key] for key in ("char_errors", "chars", "word_errors", "words"))
        assert normalize_reference(case["text"]) == references, case["id"]
        assert normalize(case["raw_hypos"]) == case["norm_hyp"], case["id"]
        if case["id"] == "a0041":  # Its reference has 520 words, so all 600 of its hypothesis count, and not 512.
            counts = (240, 1559, 80, 520)
        assert count_errors(case["text"], case["raw_hypos"]) == counts, case["id"]


def test_the_known_totals_at_full_scale(tmp_path):
    make_transcripts.write(tmp_path, 18825, seed=1)
    figures = score_files(tmp_path / "bench.csv", tmp_path / "bench.predict.csv")["splits"]["bench"]
    assert (round(figures["cer"], 5), round(figures["wer"], 5)) == (17.46522, 22.68442)


LIBRARYS, WHISPER = EnglishTextNormalizer(), Settings(normalizer="whisper")
PUNCTUATION = st.sampled_from(["", " ", " ", " ", "\n", ". ", "..", "'", " '", "<", ">", '"', "um", "s", "1", "‘", "…"])


@settings(max_examples=3000)
@given(texts | st.lists(st.tuples(st.sampled_from(PIECES), PUNCTUATION).map("".join), max_size=8).map("".join))
def test_whisper_equals_the_librarys_normalizer(text):
    assert normalize(text, WHISPER) == " ".join(LIBRARYS(text).split())


@pytest.mark.parametrize("averaging", ["pooled", "mean"])
@pytest.mark.parametrize("normalizer", ["sapc2", "whisper", "basic", "plain"])
def test_one_rate_alone_is_that_of_a_whole_result(tmp_path, normalizer, averaging):
    make_transcripts.write(tmp_path, 300, seed=2)
    paths, chosen = (
        (tmp_path / "bench.csv", tmp_path / "bench.predict.csv"),
        Settings(normalizer=normalizer, averaging=averaging),
    )
    said, heard = (
        [row[column] for row in read_csv(path)] for path, column in zip(paths, ("text", "raw_hypos"), strict=True)
    )
    figures = score_files(*paths, settings=chosen)["splits"]["bench"]
    assert (cer(said, heard, chosen), wer(said, heard, chosen)) == pytest.approx(
        (figures["cer"], figures["wer"]), abs=1e-9
    )


@settings(max_examples=2000)
@given(texts)
def test_the_tuned_normalizer_equals_the_plain_one(text):
    assert normalize(text) == plain_normalizer.hypothesis(text)
    assert normalize_reference(text) == plain_normalizer.references(text)


@given(st.text() | st.text("[]{}():wu 12\n'.~"), st.text())
def test_any_text_is_scored_or_refused(reference, hypothesis):
    try:
        counts = count_errors(reference, hypothesis)
    except InputError as error:
        assert "{w:" in str(error)
    else:
        assert counts.char_errors <= counts.chars or not all(normalize_reference(reference))


@pytest.mark.parametrize(
    "unit",
    [
        "9",
        "9 ",
        "1.",
        "a ",
        "a.",
        "~a ",
        "St.",
        "(",
        "'",
        " ",
        "decillion ",
        "double nine ",
        "unk ",
        "é\u0301",
        "and a ",
    ],
)
def test_no_long_hypothesis_crashes_scoring(unit):
    counts = count_errors("{w:3} well (well) then", unit * (100_000 // len(unit)))
    assert 0 < counts.word_errors <= counts.words


@needs("sctk")
def test_unk_is_aligned_as_sclite_does(tmp_path):
    rng = random.Random(0)
    pairs = [[rng.choices(["unk", *"abcd"], k=rng.randint(1, 9)) for _ in "rh"] for _ in range(2000)]
    for side, name in enumerate(("ref", "hyp")):
        (tmp_path / name).write_text("".join(f"{' '.join(pair[side])} (s_{n})\n" for n, pair in enumerate(pairs)))
    arguments = "sctk sclite -r ref trn -h hyp trn -i spu_id -o sgml stdout"
    output = subprocess.check_output(arguments.split(), cwd=tmp_path, text=True)
    aligned = re.findall(r'<PATH id="\(s_(\d+)\)".*\n(.*)', output)
    assert len(aligned) == len(pairs)
    for number, path in aligned:
        steps = [step.replace('"', "").split(",")[1:] for step in path.split(":")]
        reference = [heard if said == "unk" else said for said, heard in steps]
        hypothesis = [heard for said, heard in steps if said or heard != "unk"]
        assert resolve_unk(*pairs[int(number)]) == (list(filter(None, reference)), list(filter(None, hypothesis)))


def sclite_costs(folder, pairs):
    for side, name in enumerate(("ref", "hyp")):
        (folder / name).write_text("".join(f"{pair[side]} (s_{n})\n" for n, pair in enumerate(pairs)))
    arguments = "sctk sclite -r ref trn -h hyp trn -i spu_id -o pra stdout"
    output = subprocess.check_output(arguments.split(), cwd=folder, text=True)
    found = re.findall(r"id: \(s_(\d+)\)\nScores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", output)
    return {int(n): 4 * int(changed) + 3 * (int(dropped) + int(added)) for n, changed, dropped, added in found}


@needs("sctk")
def test_alternations_are_chosen_as_well_as_sclite_chooses_them(tmp_path):
    rng = random.Random(0)

    def words(least):
        return " ".join(rng.choices("bcdef", k=rng.randint(least, 3)))

    def alternation(nested):
        wordings = [words(0) or "@" for _ in range(rng.randint(2, 3))]
        return "{ " + " / ".join([*wordings, *([f"{words(1)} {alternation(False)}"] if nested else [])]) + " }"

    said = [
        " ".join(f"{words(1)} {alternation(rng.random() < 0.2)}" for _ in range(rng.randint(1, 3))) for _ in range(600)
    ]
    pairs = [(text, f"{words(1)} {words(0)} {words(0)}") for text in said]
    expected = sclite_costs(tmp_path, pairs)
    (evaluation,) = evaluate_files(
        tmp_path / "ref", tmp_path / "hyp", None, TRANSCRIPTS, formats=(Format("trn"),) * 2
    ).evaluations
    chosen = [(row.comparison.reference, row.hypothesis) for row in evaluation.rows]
    assert len(expected) == len(pairs) and sclite_costs(tmp_path, chosen) == expected


def long_text(length):
    return " ".join(random.Random(length).choices(["market", "paper", "stone", "garden", "river", "window"], k=length))


@pytest.mark.parametrize("length", [513, 1000, 10_000])
def test_a_perfect_long_hypothesis_has_no_errors(length):
    assert wer(long_text(length), long_text(length)) == 0


def test_a_long_reference_with_unknown_words():
    said = long_text(10_000).split()
    heard = [*said[:700], *said[701:9000], "extra", *said[9000:]]
    said[3], said[5000] = "{u:}", "{u:}"
    assert count_errors(" ".join(said), " ".join(heard))[2:] == (2, 10_000)


def test_alignment_does_not_depend_on_its_blocks(monkeypatch):
    rng = random.Random(1)
    pairs = [[rng.choices(["unk", *"abcd"], k=rng.randint(0, 20)) for _ in "rh"] for _ in range(300)]
    expected = [resolve_unk(*pair) for pair in pairs]
    monkeypatch.setattr(alignment, "_BITS_A_BLOCK", 100)
    assert [resolve_unk(*pair) for pair in pairs] == expected


def test_the_cuts_stay_where_the_reference_is_within_them():
    assert count_errors("go " * 512, "go " * 600).word_errors == 0
    assert count_errors("b" * 64, "b" * 70).char_errors == 0
    assert count_errors("b" * 70, "b" * 70).char_errors == 0
    assert count_errors("b" * 70, "b" * 72).char_errors == 2


def test_endless_unknown_words_are_refused():
    with pytest.raises(InputError, match="more than 10,000 unknown words"):
        count_errors("{w:1000} " * 11_000, "a")


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("we saw (ne-) new foxes", "we saw <unk> new foxes"),
        ("don't", "don’t"),
        ("archaeology", "archeology"),
        ("open x^{the} gate", "open x the gate"),
        ("a {w:2} day", "a very fine day"),
    ],
)
def test_no_errors(reference, hypothesis):
    assert cer(reference, hypothesis) == wer(reference, hypothesis) == 0


def test_possessives_and_endless_numbers_stay_as_written():
    assert normalize("Nora's kite") == "nora's kite"
    assert normalize("7" * 5000) == "7" * 64


@pytest.mark.parametrize(("text", "expected"), [("(Well)", 100 / 3), ("Um.", 0), ("[a cough]", 0)])
def test_an_empty_reference_and_hypothesis_stop_nothing(text, expected):
    assert wer(["yes", text, "no"], ["yes", "", "no"]) == pytest.approx(expected)


def test_the_tracks_pool_and_transcripts_averages():
    sentence = "the quick brown fox jumps over the lazy dog"
    assert wer(["yes", sentence], ["no", sentence]) == 10
    assert wer(["yes", sentence], ["no", sentence], TRANSCRIPTS) == 50
    assert (
        Settings(kind="transcripts")
        == TRANSCRIPTS
        == Settings(kind="transcripts", normalizer="plain", averaging="mean")
    )


def test_vietnamese():
    assert wer("xin chào việt nam", "xin chào việt nam hôm nay", TRANSCRIPTS) == 50
    assert wer("xin chào việt nam", unicodedata.normalize("NFD", " Xin\tchào\u00a0VIỆT  nam"), TRANSCRIPTS) == 0
    assert wer("xin chào việt nam", "xin chao việt nam.", TRANSCRIPTS) == 50


sentences = st.lists(st.sampled_from(["a", "việt", "nam", "nam.", "unk"]), max_size=8).map(" ".join)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=5))
def test_transcripts_is_the_mean_of_jiwers_rates(pairs):
    expected = 100 * sum(jiwer.wer(*pair) for pair in pairs) / len(pairs)
    assert wer(*zip(*pairs, strict=True), TRANSCRIPTS) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_cutting_a_long_text_chooses_alternatives_as_cheap_as_aligning_it_whole(seed, monkeypatch):
    chance, words = random.Random(seed), [f"w{n}" for n in range(200)]
    choices = []
    for _ in range(100):
        choices.append([chance.choices(words, k=chance.randint(1, 20))])
        choices.append([chance.choices(words, k=chance.randint(0, 2)) for _ in range(chance.randint(2, 3))])
    said = [word for wordings in choices for word in chance.choice(wordings)]
    heard = [
        new
        for word in said
        for new in (chance.choices(words, k=chance.randint(0, 2)) if chance.random() < 0.15 else [word])
    ]

    def cost():
        chosen = zip(choices, alignment.choose_alternatives(choices, heard), strict=True)
        return alignment.sclite_cost([word for wordings, n in chosen for word in wordings[n]], heard)

    in_pieces = cost()
    monkeypatch.setattr(alignment, "_LONGEST_WHOLE", len(heard))
    assert in_pieces == cost()

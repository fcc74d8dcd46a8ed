"""Text that costs no errors is no first word, and a text that starts with a real word keeps it."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_scoring import count_errors
from asr_scoring.text.first_words import first_word
from asr_scoring.text.normalizers import get_normalizer

SAPC2_TEXT = get_normalizer("sapc2")
# Pieces that the normalizer drops, joins or reads as part of a number.
PIECES = [*". , - ' \" $ % ... ~ um UH hmm mm u m h n k unk <unk> and a half point oh 𝐔𝐍𝐊 ⓐⓝⓓ ⓐ ⓗⓐⓛⓕ".split(), "\u200b"]
REAL = [
    "turn",
    "Turn",
    "I",
    "a",
    "A",
    "one",
    "twenty",
    "St.",
    "T",
    "V",
    "B",
    "it's",
    '"Hello,',
    "$5",
    "umbrella",
    "café",
]


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (". turn on", "turn"),
        ("Um, uh... Turn on", "Turn"),
        ("<unk> turn", "turn"),
        ("$ turn", "turn"),
        ("u m turn", "turn"),
        ("and a half turn", "turn"),
        ("and a half,turn on", "half,turn"),
        ("and" + " ." * 200 + " a half turn", ""),
        ("um " * 5000 + "turn", ""),
        ("Turn" + " ." * 200 + " on", "Turn"),
        ("one hundred", "one"),
        ("U M A", "U"),
        (" . ", ""),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_passed_over(text, word):
    assert first_word(text, SAPC2_TEXT) == word


def test_the_plain_normalizer_drops_nothing():
    assert first_word("um turn", get_normalizer("plain")) == "um"


def assert_a_free_opening_is_no_first_word(opening, gap):
    early = opening.split()[0]
    for said in "turn on", "we go":
        final = f"{opening}{gap}{said}"
        if not count_errors(said, final).char_errors and not final.split()[0].endswith(said.split()[0]):
            assert first_word(final, SAPC2_TEXT) != early, final


def test_no_opening_of_up_to_three_pieces_is_both_free_and_a_first_word():
    for pieces in product(PIECES, PIECES, ["", "half", "k", "m", "."]):
        assert_a_free_opening_is_no_first_word(" ".join(pieces), " ")


@given(
    st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", "", ",", "\t", "  "])), min_size=1, max_size=8)
)
def test_nor_is_any_longer_one(pieces):
    *opening, gap = (part for pair in pieces for part in pair)
    assert_a_free_opening_is_no_first_word("".join(opening), gap)


@given(st.sampled_from(REAL), st.lists(st.sampled_from([*REAL, *PIECES, "hundred"]), max_size=40))
def test_a_real_first_word_is_kept_as_written(word, rest):
    assert first_word(" ".join([word, *rest]), SAPC2_TEXT) == word

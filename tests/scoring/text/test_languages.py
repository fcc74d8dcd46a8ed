"""Other languages: what the basic normalizer keeps, and when English rules are refused."""

import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from whisper_normalizer.english import EnglishTextNormalizer

from asr_scoring import TRANSCRIPTS, InputError, Settings, count_errors, normalize, score_files, wer
from asr_scoring.text.first_words import first_word
from asr_scoring.text.recognizing import evidence_against_english
from conftest import TESTS, cli, competition_file, read_csv, write_csv
from streams import files, record


@pytest.mark.parametrize(
    ("language", "text", "normalized"),
    [
        ("fr", "« L’ÉTÉ », dit-il : 'oui' !", "l'été dit il oui"),
        ("de", "1.000,50 € um 10:30, Straße.", "1.000,50 € um 10:30 straße"),
        ("tr-TR", "İSTANBUL'DA IŞIK", "istanbul'da ışık"),
        ("el", "ΟΔΟΣ.", "οδος"),
        ("vie", "Hòa, THỦY, khỏe; hoàn", "hoà thuỷ khoẻ hoàn"),
        ("fa", "می\u200cروم؟", "میروم"),
        ("zh-TW", "打開 Wi‑Fi，3.5 元。‘好’", "打 開 wi fi 3.5 元 好"),
        ("ja", "３．５キロ～", "３．５ キ ロ"),
        ("cmn", "你好", "你 好"),
        ("zh-Latn", "Nǐ hǎo", "nǐ hǎo"),
        ("th", "ข้าว", "ข้ า ว"),
        ("ja", "カ\u3099ード、です", "ガ ー ド で す"),
    ],
)
def test_basic(language, text, normalized):
    assert normalize(text, Settings(language=language)) == normalized


letters = st.characters(categories=["Ll", "Lo", "Lm", "Mn", "Mc"]).filter(lambda letter: letter.lower() == letter)
words = st.text(letters, min_size=1, max_size=5)


@given(st.sampled_from(["de", "hi", "tr", "th", "zh", "ar"]), words, letters, st.integers(0, 5), st.booleans())
def test_basic_never_merges_words_that_differ_in_a_letter_or_a_mark(language, word, letter, at, replaces):
    other = word[:at] + letter + word[at + replaces :]
    same = unicodedata.normalize("NFC", word) == unicodedata.normalize("NFC", other)
    assert (count_errors(word, other, Settings(language=language)).char_errors == 0) == same


def test_only_the_place_of_a_vietnamese_tone_is_free():
    tones = ["", "\u0300", "\u0301", "\u0303", "\u0309", "\u0323"]
    for first, second in "oa", "oe", "uy", "ua", "oi", "ia":
        spellings = [(f"h{first}{tone}{second}", tone) for tone in tones] + [(f"h{first}{second}{t}", t) for t in tones]
        groups = {(normalize(word, Settings(language="vi")), tone) for word, tone in spellings}
        assert len(groups) == len(dict(groups)) == (6 if first + second in ("oa", "oe", "uy") else 11)


@given(st.sampled_from(["vi", "zh", "tr"]), st.text(max_size=30))
def test_any_text_is_right_against_itself(language, text):
    text = text.translate(dict.fromkeys(map(ord, "[]{}()")))  # In a reference, these are markup.
    assert count_errors(text, text, Settings(language=language))[::2] == (0, 0)


def test_basic_keeps_sapc2s_markup():
    settings = Settings(language="zh")
    assert count_errors("[咳嗽]今天(今天){w:2}很好", "今天天气很好", settings) == (0, 6, 0, 6)
    assert count_errors("你好", "<unk>你好", settings).char_errors == 0


@pytest.mark.parametrize(
    "text",
    [
        "привет",
        "안녕하세요",
        "今天天气很好",
        "مرحبا بكم",
        "Tôi mua bàn mới.",
        "el perro come en la casa",
        "je suis dans la maison",
        "ich habe das nicht gesagt",
        "saya tidak akan pergi ke pasar",
        "ik heb het niet gezien",
        "bugün hava çok güzel",
        "Tôi Đi Học",
        "Die Bären fahren über Brücken",
        "A menina não come a maçã",
        "ya no me llamó a mí",
        "DZIŚ JEST ŁADNA POGODA",
    ],
)
def test_other_languages_are_not_scored_as_english(text):
    for settings in Settings(), Settings(normalizer="whisper"):
        with pytest.raises(InputError, match="--language"):
            wer(text, text, settings)
    assert wer(text, text, Settings(language="en-GB")) == wer(text, text, TRANSCRIPTS) == 0


def test_lists_of_short_texts():
    assert wer(*[["los angeles", "las vegas", "new york", "el paso", "Call José García"] * 50] * 2) == 0
    czech = ["To je moje máma", "A to je táta", "Jdu do školy a on do práce", "On to ví"]
    for texts in ["Má", "Mẹ", "Bà", "Cá"], czech:
        with pytest.raises(InputError, match="--language"):
            wer(texts * 50, texts * 50)


def test_a_language_in_plain_ascii_that_no_list_has():
    syllables = [a + b for a in ("ng", "kw", "z", "mb") for b in "aiou"]
    made_up = [a + b for a in syllables for b in syllables]
    texts = [" ".join(made_up[n : n + 8]) for n in range(0, len(made_up), 8)]
    with pytest.raises(InputError, match="--language"):
        wer(texts, texts)


@pytest.mark.parametrize(
    "text",
    [
        "café",
        "crème brûlée",
        "José García Márquez",
        "Play La Vie en Rose",
        "she said hasta mañana mi amor and then she left",
        "my grandmother would always say 你好吗 to me",
        "alpha bravo delta kilo lima",
        "Los Angeles, Las Vegas",
        "123",
        "Order phở bò",
        "She said 我不知道你在说什么",
        "10 μm thick",
    ],
)
def test_english_is_never_refused(text):
    assert wer(text, text) == 0


def test_the_command_names_what_is_wrong_with_a_language(tmp_path):
    both = write_csv(Path("both.csv"), [("text", "hypothesis"), ("今天天气很好", "今天天气很差")])
    assert "such as en, vi" in cli("score", both, both, "--language", "Chinese", status=2).stderr
    assert "use basic" in cli("score", both, both, "--language", "zh", "--normalizer", "sapc2", status=2).stderr
    assert "few spaces" in cli("score", both, both, "--competition", "transcripts", status=0).stdout
    mine = competition_file(tmp_path)
    mine.write_text(mine.read_text().replace("  kind:", "  language: no\n  kind:"))
    cli("score", both, both, "--competition", mine, "--out", "norwegian", status=0)
    assert "language:no|normalizer:basic" in Path("norwegian/metrics.json").read_text()


def test_the_first_word_of_mandarin_is_its_first_character(tmp_path):
    events = [(1.1, "。"), (1.3, "今"), (1.8, "今天天"), (4.3, "“今天天气很差”")]
    paths = files(tmp_path, [record(events, end=4.2)])
    write_csv(paths[0], [("id", "text"), ("u0", "今天天气很好")])
    document = score_files(*paths, Settings(language="zh"))
    assert document["verdict"] == "accepted" and document["splits"]["test1"]["ttft_stable_ms"] == pytest.approx(300)


def test_whisper_is_whispers_own_and_its_brackets_hold_no_first_word():
    settings, text = Settings(normalizer="whisper"), "Mr. O'Neil's (aside) twenty-one [noise] colours"
    assert normalize(text, settings).split() == EnglishTextNormalizer()(text).split()
    assert wer(["[noise]", "good day"], ["extra words", "good"], settings) == 50
    assert count_errors("a", "7" * 5000, settings).word_errors == 1
    assert first_word("[a long aside that costs nothing] hello", settings.text) == "hello"
    assert first_word("[" + "aside " * 40 + "] hello", settings.text) == ""


# Others' data, which is not ours to ship. These tests exist only where it lies beside the checkout.
if (REAL := TESTS.parent.parent / "shared/cases").is_dir():

    def test_real_recognizer_output_under_whisper():
        document = score_files(
            REAL / "earnings21.csv", REAL / "earnings21.csv", settings=Settings(normalizer="whisper")
        )
        assert round(document["splits"]["earnings21"]["wer"], 1) == 12.4

    def test_no_real_english_sentence_is_refused_and_real_vietnamese_is():
        assert not [row["text"] for row in read_csv(REAL / "earnings21.csv") if evidence_against_english([row["text"]])]
        assert evidence_against_english((REAL / "vietnamese.txt").read_text().splitlines()[:1])

    def test_nists_own_files():
        english = score_files(
            *(REAL / f"sctk/csrnab.{side}" for side in ("ref", "hyp")), settings=Settings(normalizer="plain")
        )
        assert english["splits"]["csrnab"]["wer"] == pytest.approx(12.02, abs=0.15)
        pair = (REAL / f"sctk/test.ukranian.{side}" for side in ("ref", "hyp"))
        (split,) = score_files(*pair, settings=Settings(language="uk"))["splits"].values()
        assert split["wer"] == pytest.approx(100 * 4 / 68)

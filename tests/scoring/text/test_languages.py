"""Other languages: what the basic normalizer keeps, and when English rules are refused."""

import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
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
        ("de", "1.000,50 € um 10:30, Straße.", "1000,50 € um 10:30 straße"),
        ("tr-TR", "İSTANBUL'DA IŞIK", "istanbul'da ışık"),
        ("el", "ΟΔΟΣ.", "οδος"),
        ("vie", "Hòa, THỦY, khỏe; hoàn", "hoà thuỷ khoẻ hoàn"),
        ("fa", "می\u200cروم؟", "میروم"),
        ("zh-TW", "打開 Wi‑Fi，3.5 元。‘好’", "打 开 wi fi 三 点 五 元 好"),
        ("ja", "３．５キロ～", "3.5 キ ロ"),
        ("cmn", "你好", "你 好"),
        ("zh-Latn", "Nǐ hǎo", "nǐ hǎo"),
        ("th", "ข้าว", "ข้ า ว"),
        ("ja", "カ\u3099ード、です", "ガ ー ド で す"),
    ],
)
def test_basic(language, text, normalized):
    assert normalize(text, Settings(language=language)) == normalized


# The sentences of this file are model-written, and no native speaker has checked them.
@pytest.mark.parametrize(
    ("language", "a", "b"),
    [
        ("de", "ｅｉｎ ﬁlm über Ｔｅａ", "ein film über tea"),
        ("nl", "ĳs", "ijs"),
        ("ja", "ｶﾞｲﾄﾞ ㌔", "ガイドキロ"),
        ("ar", "ﻻ ﺳﻼﻡ جمـــيل ٢٠٢٤", "لا سلام جميل 2024"),
        ("ar-EG", "کتابی", "كتابي"),
        ("fa", "۱۲۳ علي", "123 علی"),
        ("ur", "كيا", "کیا"),
        ("hi", "१,००,००० क़लम", "100000 क\u093cलम"),
        ("bn", "হঠাত্\u200d", "হঠাৎ"),
        ("th", "น\u0e4d\u0e49\u0e32 เเละ ๑๐", "น้ำ และ 10"),
        ("he", 'צה"ל ג׳ירפה', "צה״ל ג'ירפה"),
        ("uk", "мʼяч вiкно", "м’яч вікно"),
        ("ru", "cпасибо 5\u00a0000", "спасибо 5000"),
        ("uz", "o‘zbek bog'", "oʻzbek bogʻ"),
        ("el", "ΔΡΟΜΟΣ δρομοσ", "δρομος δρομος"),
        ("fr", "cœur 12 500,5", "coeur 12500,5"),
        ("de", "1.234.567", "1234567"),
        ("de-CH", "1’500", "1500"),
        ("es-MX", "1,500", "1500"),
        ("de", "▁gu ten ▁tag <unk> </s>", "gu@@ ten <|de|> tag"),
        ("de", "(leise) [so] {ja}", "leise so ja"),
    ],
)
def test_one_text_in_two_encodings(language, a, b):
    settings = Settings(language=language, fold_spellings=False)
    assert settings.text.reference(a)[0] == normalize(b, settings)


@pytest.mark.parametrize(
    ("language", "a", "b"),
    [
        ("ar", "إِلَى آخِرِ سُؤَالٍ", "الى اخر سوال"),
        ("arz", "أنا", "انا"),
        ("fa", "مَن می روم", "من می\u200cروم"),
        ("he", "בֹּקֶר טוֹב", "בקר טוב"),
        ("ru", "всё хорошо\u0301", "все хорошо"),
        ("sr", "Љубав и ђак", "ljubav i đak"),
        ("zh", "他看著這本書", "他看着这本书"),
        ("yue", "我哋 學 廣東話", "我哋学广东话"),
        ("zh", "2024年3月涨了15%到120.5元", "二〇二四年三月涨了百分之十五到一百二十点五元"),
        (
            "de",
            "21 Tage, 2 Millionen Euro, 3,5 und 1",
            "einundzwanzig tage zwei millionen euro drei komma fünf und eins",
        ),
        ("fr", "98 ans, 1 an, 2000", "quatre-vingt-dix-huit ans, un an, deux mille"),
        ("es", "32 años", "treinta y dos años"),
        ("pt-BR", "105 dias", "cento e cinco dias"),
        ("it", "23 anni", "ventitré anni"),
        ("nl", "45 jaar", "vijfenveertig jaar"),
    ],
)
def test_optional_spellings_are_one_unless_that_is_turned_off(language, a, b):
    assert wer(a, b, Settings(language=language)) == wer(b, a, Settings(language=language)) == 0
    assert wer(a, b, Settings(language=language, fold_spellings=False)) > 0


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("ar", "ماء ما على علي كرة كره"),
        ("fa", "آب اب"),
        ("ru", "мой мои"),
        ("be", "ён ен"),
        ("hi", "राज राज़ हंस हँस कल काल"),
        ("th", "ขาว ข่าว ข้าว"),
        ("de", "ein eine einen zwei zweite zweiten Maße Masse schon schön 1,500 1500 10² 102"),
        ("fr", "un une premier première ou où"),
        ("es", "un una uno 1.500 1,500 año ano"),
        ("haw", "ʻai ai"),
    ],
)
def test_words_that_a_language_keeps_apart(language, words):
    assert len({normalize(word, Settings(language=language)) for word in words.split()}) == len(words.split())


def between(first, last):
    return "".join(map(chr, range(ord(first), ord(last) + 1)))


# Each language's letters and marks, without those that its source makes optional or the same as another.
ALPHABETS = {
    "ar": "ءابةتثجحخدذرزسشصضطظعغفقكلمنهوىي",
    "fa": "آابپتثجچحخدذرزژسشصضطظعغفقکگلمنوهی",
    "he": between("א", "ת"),
    "ru": between("а", "я"),
    "uk": "абвгґдеєжзиіїйклмнопрстуфхцчшщьюя",
    "hi": between("अ", "ह") + between("ा", "्") + "़ंँः",
    "th": between("ก", "ฮ") + "ะัาำิีึืุูแโใไ็่้๊๋์",
    "vi": "bcdđghmntaăâeêiôơưáàảãạắằẳẵặấầẩẫậ",
    "tr": "abcçdefgğhıijklmnoöprsştuüvyz",
    "ko": between("가", "갛"),
    "ja": between("ぁ", "ゖ") + between("ァ", "ヺ") + "ー",
    "zh": "的是不了人我在有他这中大来上国个到说们为子和你地出道也时年得就那要下以生会自着去之过家学对可她里后",
}


@given(st.sampled_from(sorted(ALPHABETS)), st.data())
@settings(max_examples=1000)
def test_folding_never_merges_words_that_differ_in_a_letter_or_a_mark(language, data):
    word, letter = (data.draw(st.text(ALPHABETS[language], min_size=1, max_size=most)) for most in (5, 1))
    at = data.draw(st.integers(0, 5))
    other = word[:at] + letter + word[at + data.draw(st.booleans()) :]
    same = unicodedata.normalize("NFC", word) == unicodedata.normalize("NFC", other)
    assert (count_errors(word, other, Settings(language=language)).char_errors == 0) == same


def test_only_the_place_of_a_vietnamese_tone_is_free():
    tones = ["", "\u0300", "\u0301", "\u0303", "\u0309", "\u0323"]
    for first, second in "oa", "oe", "uy", "ua", "oi", "ia":
        spellings = [(f"h{first}{tone}{second}", tone) for tone in tones] + [(f"h{first}{second}{t}", t) for t in tones]
        groups = {(normalize(word, Settings(language="vi")), tone) for word, tone in spellings}
        assert len(groups) == len(dict(groups)) == (6 if first + second in ("oa", "oe", "uy") else 11)


EVERY_WAY = [Settings(language=tag) for tag in (*ALPHABETS, "de", "fr", "es", "sr", "ur", "el", "uz", "ro", "ml")]
EVERY_WAY += [Settings(normalizer=name, markup=False) for name in ("sapc2", "whisper", "basic", "plain")]
TRICKY = st.lists(
    st.sampled_from([*"()[]{}<>|:▁.,'%0159 ", "unk", "w:", "zwei ", "mille ", "年"]) | st.text(max_size=3)
)


@given(st.sampled_from(EVERY_WAY), TRICKY.map("".join))
@settings(max_examples=2000)
def test_without_markup_any_text_is_right_against_itself(chosen, text):
    assert count_errors(text, text, chosen)[::2] == (0, 0)


def test_markup_and_the_cap_are_settings_of_any_normalizer():
    assert wer("Ja (ja), bitte.", "ja bitte", Settings(language="de")) == pytest.approx(100 / 3)
    assert wer("Ja (ja), {u:} (um 10:30).", "ja was um 10:30", Settings(language="de", markup=True)) == 20
    assert wer("yes (yes) {w:1}", "yes please", Settings(normalizer="plain", markup=True)) == 0
    assert wer("Ja.", "nein nein nein", Settings(language="de")) == 100
    assert wer("Ja.", "nein nein nein", Settings(language="de", cap_errors=False)) == 300
    assert wer("yes", "no no no", Settings(normalizer="whisper", cap_errors=True)) == 100


def test_the_organizers_replacements():
    own = {"OK": "okay", "e mail": "E-Mail", "äh": "", 24: "rund um die Uhr"}
    assert wer("Okay, E-Mail, 24", "ok äh e mail rund um die uhr", Settings(language="de", replacements=own)) == 0
    assert wer("okay token", "ok tokayen", Settings(replacements={"ok": "okay"})) == 50
    assert wer("我喜欢咖啡", "我钟意咖啡", Settings(language="zh", replacements={"钟意": "喜欢"})) == 0
    for bad, cause in ({"...": "x"}, "nothing is left"), ({"a": "b", "b": "c"}, "on both sides"):
        with pytest.raises(ValueError, match=cause):
            Settings(replacements=bad)


def test_runs_with_other_choices_do_not_compare_and_plain_warns_of_punctuation(tmp_path):
    both = write_csv(Path("both.csv"), [("text", "hypothesis"), ("Ja, bitte.", "nein danke sehr")])
    for flag in "--cap-errors", "--no-cap-errors":
        cli("score", both, both, "--language", "de", flag, "--out", flag[2:], status=0)
    assert "cap_errors:false|fold_spellings:true" in Path("no-cap-errors/metrics.json").read_text()
    assert "differ in the setting cap_errors" in cli("compare", "cap-errors", "no-cap-errors", status=2).text
    assert "have punctuation" in cli("bundle", "--competition", "transcripts", status=0).text


def test_basic_can_read_sapc2s_markup():
    settings = Settings(language="zh", markup=True)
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
    for chosen in Settings(), Settings(normalizer="whisper"):
        with pytest.raises(InputError, match="--language"):
            wer(text, text, chosen)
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

    @pytest.mark.parametrize(
        ("name", "rate", "least", "most"),
        [("zh-gemini", "cer", 6, 9), ("ru-mai_transcribe", "wer", 2, 2.6), ("ko-whisper1", "wer", 16.32, 17.52)],
    )
    def test_published_results_on_fleurs(name, rate, least, most):
        document = score_files(*[REAL / f"fleurs/{name}.csv"] * 2, settings=Settings(language=name[:2]))
        assert least < document["splits"][name][rate] < most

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

"""Files as people really save them: the same score as a clean one, or a message that names the cause."""

import csv
import io
import json
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asr_scoring import SAPC2, TRANSCRIPTS, InputError, score_files
from asr_scoring.api import evaluate_files
from asr_scoring.reading.text_files import read_text
from asr_scoring.report.metrics import metrics
from conftest import TESTS, cli, read_csv, read_json, write_csv

MANIFEST = [("id", "text"), ("007", "None"), ("NA", 'Café, "please"; now'), ("7", "it’s (a) yes"), ("=1+1", "null")]
PREDICTIONS = [("id", "raw_hypos"), ("007", "None"), ("NA", "café, please; no"), ("7", "it’s yes"), ("=1+1", "")]
CLEAN_WER = 100 * 2 / 8


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


FORMS = {
    "clean.csv": lambda rows: table(rows).encode(),
    "bom.csv": lambda rows: table(rows, lineterminator="\r\n").encode("utf-8-sig"),
    "unicode.txt": lambda rows: table(rows, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "windows.csv": lambda rows: table(rows, delimiter=";").encode("cp1252"),
    "mac.csv": lambda rows: table(rows, lineterminator="\r").encode(),
    "title.csv": lambda rows: table([("My results", ""), (), *rows[:2], ("", ""), (), *rows[2:], ("", "")]).encode(),
    "header.csv": lambda rows: table([(" ID ", rows[0][1].replace("_", " ").title()), *rows[1:]]).encode(),
    "columns.csv": lambda rows: table([("", text, "more", id_) for id_, text in rows]).encode(),
    "order.csv": lambda rows: table([rows[0], *rows[:0:-1]]).encode(),
    "text": lambda rows: "".join(f"{id_} {text}\n" for id_, text in rows[1:]).encode(),
    "sclite.trn": lambda rows: "".join(f"{text} ({id_})\r\n" for id_, text in rows[1:]).encode("utf-8-sig"),
    "nemo.json": lambda rows: "".join(
        json.dumps({"audio_filepath": f"a/{id_}.wav", "text" if rows is MANIFEST else "pred_text": text}) + "\n"
        for id_, text in rows[1:]
    ).encode(),
}


@pytest.fixture
def paths(tmp_path):
    return write_csv(tmp_path / "dev.csv", MANIFEST), write_csv(tmp_path / "predict.csv", PREDICTIONS)


def figures(*arguments, **options):
    (split,) = score_files(*arguments, **options)["splits"].values()
    return split


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("side", [0, 1], ids=["manifest", "predictions"])
def test_every_form_scores_the_same(paths, tmp_path, form, side):
    (tmp_path / form).write_bytes(FORMS[form]((MANIFEST, PREDICTIONS)[side]))
    changed = [tmp_path / form if number == side else path for number, path in enumerate(paths)]
    assert figures(*changed) == figures(*paths)
    assert figures(*changed)["wer"] == CLEAN_WER


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,guess\n007,a\n", "row 2: there is no column 'raw_hypos'"),
        ("name,raw_hypos\n007,a\n", "row 1: there is no column 'id'"),
        ("id,raw_hypos\n007,a\n007,b\n", "row 3: duplicate id '007', first seen in row 2"),
        ("id,raw_hypos\n007.wav,a\nNA,b\n", "row 2: the id '007.wav' is '007'"),
        ('id,raw_hypos\n007,"a\nNA,b\n', "row 2: a double quote is not closed"),
        ('id,raw_hypos\n007,"a\nNA,b"\n', "row 2: a double quote is not closed"),
        ("id,raw_hypos\n007,well, yes\n", "row 2: 3 cells"),
        ("id,raw_hypos\nx,a\n", "no id in common"),
        ("id,raw_hypos\n007," + "a" * 100_001, "row 2.*limit of 100,000"),
        ('{"id": "007", "pred_text": "a"}\n{"id": "NA"', "row 2.*broken JSON"),
        ("PK\x03\x04", "workbook"),
        ("", "is empty"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(paths, text, cause):
    paths[1].write_text(text)
    with pytest.raises(InputError, match=rf"predict\.csv.*{cause}"):
        score_files(*paths)


@pytest.mark.parametrize("form", ["{},{}", "{}.wav {}", "{}|{}"])
def test_transcripts_with_ids_in_another_form_are_not_scored_as_words(tmp_path, form):
    manifest = write_csv(tmp_path / "test1.csv", [("id", "text"), ("u1", "the cat"), ("u2", "a dog")])
    (tmp_path / "transcripts.txt").write_text(f"{form}\n{form}\n".format("u1", "the cat", "u2", "a dog"))
    with pytest.raises(InputError, match="start with ids in a form"):
        score_files(manifest, tmp_path / "transcripts.txt", settings=TRANSCRIPTS)


def test_a_huge_file_is_refused_unread(paths):
    with paths[1].open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(InputError, match="limit of 256 MB"):
        score_files(*paths)


def test_the_header_id_text_is_read_but_the_manifest_itself_is_not(paths):
    write_csv(paths[1], [("id", "text"), *PREDICTIONS[1:]])
    assert figures(*paths)["wer"] == CLEAN_WER
    with pytest.raises(InputError, match="looks like a manifest"):
        score_files(paths[0], paths[0])


def test_missing_predictions_count_as_empty_and_are_reported(paths):
    write_csv(paths[1], PREDICTIONS[:-1])
    document = score_files(*paths)
    assert document["splits"]["dev"]["wer"] == CLEAN_WER
    assert "1 of 4 predictions are missing" in document["notices"][0]


def test_bad_markup_names_its_row(paths):
    write_csv(paths[0], [*MANIFEST, ("last", "{w:1 2}")])
    with pytest.raises(InputError, match=r"dev\.csv, row 6 \(id 'last'\).*several numbers"):
        score_files(*paths)


def test_normalized_columns_are_used_as_they_stand(paths):
    header = ("id", "text", "norm_text_with_disfluency", "norm_text_without_disfluency")
    write_csv(paths[0], [header, ("a", "unused", "um colour", "um colour")])
    write_csv(paths[1], [("id", "raw_hypos"), ("a", "um colour")])
    assert figures(*paths)["wer"] == 100


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["a\n\nviệt nam", "a\r\n\r\nviệt\u2028nam\r\n\r\n \r\n"])
def test_transcript_lines_stay_with_their_rows(tmp_path, text, encoding):
    manifest = write_csv(tmp_path / "test1.csv", [("id", "text"), ("x", "a"), ("y", "b"), ("z", "việt nam")])
    (tmp_path / "transcripts.txt").write_bytes(text.encode(encoding))
    assert figures(manifest, tmp_path / "transcripts.txt", settings=TRANSCRIPTS)["wer"] == pytest.approx(100 / 3)


@pytest.mark.parametrize("count", [3, 5])
def test_a_wrong_line_count_gives_both_counts(paths, tmp_path, count):
    (tmp_path / "transcripts.txt").write_text("a\n" * count)
    with pytest.raises(InputError, match=f"has {count} lines, but the test list has 4 rows"):
        score_files(paths[0], tmp_path / "transcripts.txt", settings=TRANSCRIPTS)


ENCODINGS = {"unicode.txt": "utf-16", "windows.csv": "cp1252"}


def texts_as_read(paths, side):
    """By id, on that side; and whether the result says that the two files do not have the same ids."""
    (evaluation,) = (result := evaluate_files(*paths, None, SAPC2)).evaluations
    references = {id_: each.text for id_, each in evaluation.split.manifest.utterances.items()}
    notices = " ".join(metrics(result)["notices"])
    return (references, evaluation.split.hypotheses)[side], "are missing" in notices or "not in the manifest" in notices


def ids_on_lines(whole, encoding, first_byte, last_byte):
    """The rows whose lines overlap those bytes. Each line's end belongs to the next line too."""
    touched, end, lines = set(), 0, whole.decode(encoding).splitlines(keepends=True)
    for number, line in enumerate(lines):
        start, end = end, len("".join(lines[: number + 1]).encode(encoding))
        if first_byte <= end and last_byte >= start - 4:
            touched |= {id_ for id_, _ in MANIFEST[1:] if re.search(rf"(?<![0-9]){re.escape(id_)}", line)}
    return touched


@settings(max_examples=1500, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(sorted(FORMS)),
    st.integers(0, 1),
    st.integers(0, 250),
    st.integers(0, 8),
    st.binary(max_size=4) | st.text('",;\n\r{}[]():\0', max_size=4).map(str.encode),
)
def test_damage_to_a_file_is_refused_or_changes_only_the_rows_that_it_touched(
    paths, tmp_path, form, side, at, cut, inserted
):
    rows = (MANIFEST, PREDICTIONS)[side]
    whole = FORMS[form](rows)
    at %= len(whole)
    (tmp_path / form).write_bytes(whole[:at] + inserted + whole[at + cut :])
    try:
        read, reported = texts_as_read([tmp_path / form if n == side else path for n, path in enumerate(paths)], side)
    except InputError as error:
        assert form in str(error)
        return
    touched = ids_on_lines(whole, ENCODINGS.get(form, "utf-8"), at, at + cut)
    for id_, text in rows[1:]:
        if id_ not in read:
            assert reported, f"{id_} was lost in silence"
        elif id_ not in touched:
            assert read[id_] == text


CASES = [
    json.loads(line)
    for name in ("scores", "languages_and_files")
    for line in (TESTS / f"cases/{name}.jsonl").read_bytes().splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_small_files_with_known_scores(case):
    for name, text in case["files"].items():
        Path(name).write_text(text, encoding="utf-8")
    done = cli("score", *case["arguments"], "--out", "out")
    rates = {rate: case[rate] for rate in ("cer", "wer") if rate in case}
    if done.returncode or not rates:
        assert done.returncode == 2 and case.get("refused_naming", "no refusal") in done.stderr, done.text
    else:
        scores = read_json(Path("out/scores.json"))
        assert {rate: scores[rate] for rate in rates} == pytest.approx(rates, abs=0.001)


def scored(files, **options):
    for name, text in files.items():
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    names = list(files)
    return score_files(names[0], names[-1], **options)


@pytest.mark.parametrize(
    ("files", "format", "expected"),
    [
        ({"r.csv": "id,text\na,good day\nb,thank you\n", "h.txt": "good day\n\n"}, "lines", 50),
        ({"r.txt": "alpha good day\nbeta thank you\n", "h.txt": "beta thank\nalpha good day\n"}, "kaldi", 25),
        ({"r": "u_1 good day\n", "h": "good (u_1)\n"}, None, 50),
        ({"r.trn": ";; a comment\ngood day (A-1)\n", "h.csv": "id,raw_hypos\na-1,good\n"}, None, 50),
        ({"r.trn": "and/or {no cat / {red / big} dog} ran (x)\n", "h.trn": "and/or big dog (X)\n"}, None, 20),
        (
            {"cv.tsv": '"client_id"\t"path"\t"sentence"\n"c"\t"a.mp3"\t"good day"\n', "h.csv": "id,hyp\na,good"},
            None,
            50,
        ),
        ({"r.txt": "good day\nid, text\n", "h.txt": "good\nid\n"}, "lines", 50),
        ({"text": "u1 the cat\nu2 a dog\n", "h.txt": "the cat\n\n"}, "lines", 50),
        ({"r.txt": "\ufeffthe cat\n\ufeffa dog\n", "h.txt": "the cat\n\n"}, "lines", 50),
        ({"r.trn": "we {want/wanted} twenty { one / two } now (x)\n", "h.trn": "we wanted twenty two (x)\n"}, None, 25),
        (
            {
                "cv.tsv": 'client_id\tpath\tsentence\nc\ta\t"Go," she\nc\tb\t"No ""way"" "\n',
                "h.csv": "id,hyp\na,go she",
            },
            None,
            50,
        ),
        ({"both.csv": "Reference;Hypothesis\ngood day;good\n"}, None, 50),
        ({"r.csv": "file_name,transcription\nclips/a.wav,good day\n", "h.csv": "id,hyp\na,good\n"}, None, 50),
        ({"r.csv": "id,text\n-x,good day\n", "h.csv": "id,raw_hypos\n'-x,good\n"}, None, 50),
        (
            {
                "r.json": '{"audio_filepath": "/d/F/1.wav", "text": "a b"}\n'
                '{"audio_filepath": "/d/M/1.wav", "text": "c d"}',
                "h.json": '{"audio_filepath": "/elsewhere/M/1.wav", "pred_text": "c d"}',
            },
            None,
            50,
        ),
    ],
)
def test_more_of_the_fields_files(files, format, expected):
    (split,) = scored(files, format=format)["splits"].values()
    assert split["wer"] == expected


@pytest.mark.parametrize(
    ("references", "cause"),
    [
        ("12 monkeys\n7 samurai\n", "--format"),
        ("21st century\n", "--format"),
        ("COVID-19 is a virus\n", "--format"),
        ("u1,the cat\nu2,a dog\n", "--format"),
        ("我有3个苹果 很好吃\n今天是5号 星期一\n", "--format"),
        ("rec1 mono ann 0 5.2 the cat\n", "STM"),
        ("thank you (laughs)\ngood day (applause)\n", "--format"),
        ("call1 A ann 0.00 2.10 good day\n", "STM"),
        ("call1 1 0.00 0.30 good 0.9\ncall1 1 0.30 0.20 day\n", "CTM"),
        ("u_1 xin chào\nu_2 việt nam".encode() + b"\xe9\n", "not (in )?UTF-8"),
        ("u_1 かきをください\n".encode("shift_jis"), "not in UTF-8"),
        ("{ a / b good day (u_1)\n", "not closed"),
    ],
)
def test_a_file_is_not_read_on_a_guess(references, cause):
    with pytest.raises(InputError, match=cause):
        scored({"references": references, "h.csv": "id,raw_hypos\nu_1,good day\n"})


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), max_size=60))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_utf_8_is_read_as_it_is(text):
    Path("any.txt").write_bytes(f"id,text\nu1,{text}".encode())
    assert read_text(Path("any.txt")) == f"id,text\nu1,{text}"


@pytest.mark.parametrize("column", ["speaker_id", "Client ID"])
def test_the_usual_names_of_the_speaker_column(column):
    document = scored({"both.csv": f"id,{column},text,hypothesis\na,ann,yes,yes\nb,ann,no,no\nc,bob,no,no\n"})
    assert document["splits"]["both"]["speakers"] == 2


def test_a_text_that_was_corrected_beside_its_normalized_columns_gets_a_notice():
    header = "id,text,norm_text_with_disfluency,norm_text_without_disfluency,raw_hypos\n"
    document = scored(
        {"both.csv": header + "a,Good {u:}.,good UNK,good UNK,good\nb,Good night.,good day,good day,good\n"}
    )
    assert "in 1 rows the norm_text columns" in document["notices"][0] and "'b'" in document["notices"][0]


def test_the_command_writes_its_files_with_no_live_formula(paths, tmp_path):
    out = tmp_path / "out"
    assert "25.00" in cli("score", *paths, "--out", out, status=0).stdout
    assert list(read_json(out / "scores.json")) == ["cer", "wer"]
    rows = read_csv(out / "dev.utterances.csv")
    assert list(rows[0])[:5] == ["id", "char_errors", "chars", "word_errors", "words"]
    assert [row["id"] for row in rows] == ["007", "NA", "7", "'=1+1"]


def test_bad_input_exits_2_and_loses_nothing(paths, tmp_path):
    cli("score", *paths, "--out", tmp_path, status=0)
    before = (tmp_path / "scores.json").read_bytes()
    assert "absent.csv" in cli("score", paths[0], "absent.csv", "--out", tmp_path, status=2).stderr
    assert (tmp_path / "scores.json").read_bytes() == before

"""Workbooks, Parquet, gzip, lhotse, subtitles and Whisper's results, and flags that must not lead to a wrong score."""

import gzip
import json
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from asr_scoring import InputError, Settings, score_files
from conftest import cli

REFERENCES = [{"id": "7", "text": "feed the cat"}, {"id": "b", "text": "shut the gate please"}]
HYPOTHESES = "id,hypothesis\n7,feed the cat\nb,shut the gate now\n"
SRT = "1\n00:00:00,000 --> 00:00:01,500\n{\\an8}<i>feed the</i>\ncat\n\n"
SRT += "2\n00:00:01,500 --> 00:00:03,000\nshut the gate now\n"
VTT = "WEBVTT\n\nNOTE by hand\n\nintro\n00:00.000 --> 00:01.500 align:start\n<v Ann>feed the cat\n\n"
VTT += "ending\n00:01.500 --> 00:03.000\nshut&nbsp;the gate now\n"
SEGMENTS = [{"text": " feed the cat"}, {"text": " shut the gate now"}]


def written(name, contents):
    Path(name).parent.mkdir(exist_ok=True)
    data = contents if isinstance(contents, bytes) else contents.encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save("list.xlsx")
    return "list.xlsx"


def parquet():
    rows = [{**row, "audio": {"bytes": b"\xff", "path": "a.wav"}, "tokens": [1, 2]} for row in REFERENCES]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "list.parquet")
    return "list.parquet"


def wer_of(references, hypotheses, **options):
    (split,) = score_files(references, hypotheses, **options)["splits"].values()
    return split["wer"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: workbook(
            [["My list"], [], [None, "ID", "Text"], [None, 7, "feed the cat"], [None, "b", "shut the gate please"]]
        ),
        parquet,
        lambda: written("list.jsonl.gz", lines(REFERENCES)),
        lambda: written("text.gz", "7 feed the cat\nb shut the gate please\n"),
        lambda: written("list.json", json.dumps(REFERENCES, indent=2)),
        lambda: written(
            "cuts.jsonl.gz", lines({"id": row["id"], "start": 0, "supervisions": [row]} for row in REFERENCES)
        ),
        lambda: written("ref/7.txt", "feed the\ncat") and written("ref/b.txt", "shut the gate please") and "ref",
    ],
    ids=["xlsx", "parquet", "gzip", "kaldi in gzip", "a list", "cuts", "a folder"],
)
def test_references(make):
    assert wer_of(make(), written("h.csv", HYPOTHESES)) == pytest.approx(100 / 7)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("call.srt", SRT),
        ("call.txt", "\ufeff" + SRT.replace("\n", "\r\n")),
        ("call.vtt", VTT),
        ("call.json", json.dumps({"text": "feed the cat shut the gate now", "segments": SEGMENTS, "language": "en"})),
        ("call.wav.json", json.dumps({"transcription": SEGMENTS}, indent=1)),
    ],
)
def test_a_whole_recordings_transcript(name, text):
    said = "feed the cat shut the gate please"
    assert wer_of(written("r.txt", said.replace(" ", "\n")), written(name, text), ref_format="text") == pytest.approx(
        100 / 7
    )
    references = written("r.csv", f"id,text\ncall,{said}\nother,one two three\n")
    assert wer_of(references, name, settings=Settings(normalizer="plain")) == 40
    if not name.endswith(".txt"):
        written(f"out/{name}", text)
        assert wer_of(references, "out", settings=Settings(normalizer="plain")) == 40


def test_chunks_are_joined_in_their_order():
    rows = [
        {"audio_filepath": f"{n}.wav", "text": "a b c d", "pred_text": text, "parent_id": parent, "chunk_index": n}
        for parent, n, text in (("x", 10, "d"), ("y", 0, "a b c"), ("x", 2, "a b c"))
    ]
    assert wer_of(*[written("r.jsonl", lines(rows))] * 2, settings=Settings(normalizer="plain")) == 12.5


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: workbook([["id", "text"]], [["more"]]), "Keep one"),
        (lambda: written("list.xlsx", "id,text\n"), "not a whole Excel workbook"),
        (lambda: written("list.parquet", Path(parquet()).read_bytes()[:-20]), "not a whole Parquet file"),
        (lambda: Path(parquet()).rename("list.csv"), "give it that ending"),
        (lambda: written("list.gz", bytes(2**28 + 1)), "limit of 256 MB"),
        (lambda: written("a.srt", SRT.replace("00:00:03,000", "soon")), "only 1 of its 2 cues"),
    ],
)
def test_a_damaged_file_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        wer_of(make(), written("h.csv", HYPOTHESES))


@pytest.mark.parametrize("flag", ["format", "hyp_format"])
@pytest.mark.parametrize("format", ["lines", "kaldi", "trn", "text", "csv"])
@pytest.mark.parametrize(
    "text",
    [
        "id,hypothesis\nu1,a b\nu2,c d\n",
        "u1,a b\nu2,c d\n",
        "u1 a b\nu2 c d\n",
        "u1\ta b\t0.9\nu2\tc d\t0.8\n",
        "a b (u1)\nc d (u2)\n",
        lines([{"id": "u1", "pred_text": "a b"}, {"id": "u2", "pred_text": "c d"}]),
    ],
)
def test_no_flag_gives_perfect_predictions_an_error(text, format, flag):
    references, plain = written("r.csv", "id,text\nu1,a b\nu2,c d\n"), Settings(normalizer="plain")
    try:
        assert wer_of(references, written("h.txt", text), settings=plain, **{flag: format}) == 0
    except InputError as error:
        assert "h.txt" in str(error)


def test_each_file_has_its_own_flag():
    written("r.txt", "a b\nc d\n"), written("h.txt", "2 c d\n1 a\n")
    flags = ["--ref-format", "lines", "--hyp-format", "kaldi", "--normalizer", "plain"]
    assert "25.00" in cli("score", "r.txt", "h.txt", *flags, status=0).text


@pytest.mark.parametrize(
    ("language", "code_page", "text"),
    [
        ("tr", "cp1254", "ışığı aç"),
        ("hu", "cp1250", "idő és tűz"),
        ("ro", "cp1250", "maşină roşie"),
        ("de", "cp1252", "schön süß"),
    ],
)
def test_windows_1252_is_only_for_its_own_languages(language, code_page, text):
    both = written("both.csv", f"text,hypothesis\n{text},{text}\n".encode(code_page))
    done = cli("score", both, both, "--language", language, status=0 if language == "de" else 2)
    assert ("read as Windows-1252" if language == "de" else "Save it as UTF-8") in done.text


def test_joined_manifests_may_name_their_columns_differently(tmp_path):
    rows = [{"id": "a", "speaker": "s1", "text": "one two"}, {"id": "b", "speaker_id": "s2", "sentence": "red cat"}]
    (tmp_path / "dev.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "heard.csv").write_text("id,hypothesis\na,one two\nb,red cat\n")
    figures = score_files(tmp_path / "dev.jsonl", tmp_path / "heard.csv")["splits"]["dev"]
    assert (figures["speakers"], figures["wer"]) == (2, 0)

"""The pages: what they hold, and how they behave in a real browser."""

import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from hypothesis import given
from hypothesis import strategies as st

import make_transcripts
from asr_scoring import score_files
from asr_scoring.report.outputs import write_result
from asr_scoring.report.spreadsheets import read_own_table, write_table
from asr_scoring.result import NotScored, Result
from asr_scoring.settings import Settings
from conftest import cli, needs, read_csv, write_csv
from streams import record

HOSTILE = '<img src="x" onerror="document.title=1"></svg><script>document.title=1</script>'
PAGES = ["run/detailed_results.html", "run/report.html", "failed/detailed_results.html", "ranking.html", "compare.html"]


def score_with_streams(folder, utterances, streamed, edit=lambda row: row):
    make_transcripts.write(folder, utterances, seed=3)
    manifest = [edit(row) for row in read_csv(folder / "bench.csv")]
    write_csv(folder / "bench.csv", [manifest[0].keys(), *(row.values() for row in manifest)])
    events = [(1 + n / 200, f"{HOSTILE} {n}") for n in range(300)]
    records = {row["id"]: record([*events, (3.0, "a different final " * 30)]) for row in manifest[:streamed]}
    (folder / "partials.json").write_text(json.dumps(records))
    write_csv(folder / "streaming.csv", [("id", "mfa_speech_start"), *((id_, 0.5) for id_ in records)])
    streams = ["--partials", folder / "partials.json", "--streaming-manifest", folder / "streaming.csv"]
    cli("score", folder / "bench.csv", folder / "bench.predict.csv", *streams, "--out", folder / "run", status=1)
    return manifest


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    score_with_streams(folder, 300, 3, lambda row: {**row, "speaker": row["speaker"] + HOSTILE, "etiology": HOSTILE})
    write_result(
        Result(Settings(), failure=NotScored("failed", "setup", HOSTILE, HOSTILE, True)), folder / "failed", False
    )
    board = [("team", "system", "track", "cer", "latency_ms", "eligible"), (HOSTILE, HOSTILE, 2, 9, 300, 0)]
    write_csv(folder / "board.csv", [*board, ("b", "b", 2, 12, 400, 1), ("c", "c", 1, 8, "", 1)])
    cli("rank", folder / "board.csv", folder / "run", "--waive", HOSTILE, "--out", folder, status=0)
    write_csv(
        folder / "other.csv", [("id", "raw_hypos"), *((row["id"], "the") for row in read_csv(folder / "bench.csv"))]
    )
    cli("score", folder / "bench.csv", folder / "other.csv", "--out", folder / "other", status=0)
    cli("compare", folder / "run", folder / "run", folder / "other", "--out", folder, status=0)
    return folder


@needs("chromium")
@pytest.mark.parametrize("name", PAGES)
def test_a_page_loads_nothing_keeps_text_as_text_and_is_accessible(pages, browser, name):
    page, requests = browser.new_page(bypass_csp=True, viewport={"width": 375, "height": 700}), []
    page.on("pageerror", lambda error: pytest.fail(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((pages / name).as_uri())
    for summary in page.locator("main > details:not([open]) > summary").all()[:1]:
        summary.press("Enter")
        assert page.evaluate("document.activeElement.parentElement.open")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert requests == [(pages / name).as_uri()]
    assert page.locator("img").count() == 0 and page.title() != "1" and "<img src=" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("svg:not([aria-label], [aria-hidden])").count() == 0
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()


def test_at_full_scale_the_report_is_small_and_the_public_files_name_no_one(tmp_path):
    manifest = score_with_streams(tmp_path, 19_000, 200)
    assert (tmp_path / "run/report.html").stat().st_size < 5_000_000
    public = (tmp_path / "run/detailed_results.html").read_text() + (tmp_path / "run/metrics.json").read_text()
    assert "Cerebral Palsy" in public and "onerror" not in public and "different final" not in public
    assert not [speaker for speaker in {row["speaker"] for row in manifest} if speaker in public]


@pytest.mark.parametrize(
    ("speakers", "shown"),
    [
        ({"ALS": 3, "Stroke": 3}, ["ALS", "Stroke"]),
        ({"ALS": 4, "Stroke": 3, "Rare": 1}, ["ALS", "All others"]),
        ({"ALS": 3, "Rare": 2, "Rarer": 1}, ["ALS", "All others"]),
        ({"Rare": 1, "Rarer": 1}, []),
    ],
)
def test_no_group_shows_one_person_even_by_subtraction(tmp_path, speakers, shown):
    rows = [
        (f"{label}{n}-{k}", f"{label}{n}", label, "a")
        for label in speakers
        for n in range(speakers[label])
        for k in range(30)
    ]
    write_csv(tmp_path / "dev.csv", [("id", "speaker", "etiology", "text"), *rows])
    write_csv(tmp_path / "predict.csv", [("id", "raw_hypos"), *((row[0], "a") for row in rows)])
    assert list(score_files(tmp_path / "dev.csv", tmp_path / "predict.csv")["splits"]["dev"]["by_etiology"]) == shown


@given(st.lists(st.text("'=+-@\t a", min_size=1).filter(lambda text: text.strip() and text[0] != " "), max_size=5))
def test_a_table_for_spreadsheets_reads_back_exactly(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table(path, ("id", "text"), enumerate(texts))
    assert not [row for row in read_csv(path) if row["text"].lstrip(" ")[0] in "=+-@"]
    assert [row.cells["text"] for row in read_own_table(path, ("id", "text"))] == texts

"""report.html at full size, in a real browser: finding utterances, and what each shows."""

import json
import re
import sys
from collections import Counter
from functools import partial

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import make_transcripts
from asr_scoring import normalize
from asr_scoring.report.next_steps import after_scoring
from asr_scoring.report.outputs import write_result
from asr_scoring.result import NotScored, Result
from asr_scoring.settings import Settings
from conftest import TESTS, cli, eventually, needs, read_csv, read_json, submission, write_csv
from streams import record

pytestmark = needs("chromium")

PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def full_size(tmp_path_factory):
    """Of 300 streamed utterances, 20 show their first word before speech, and 2 differ between the passes."""
    folder = tmp_path_factory.mktemp("full")
    make_transcripts.write(folder, 19_000, seed=3)
    heard = [row for row in read_csv(folder / "bench.predict.csv") if re.fullmatch("[a-z ]{9,99}", row["raw_hypos"])]
    heard = [row for row in heard if normalize(row["raw_hypos"]) == row["raw_hypos"] and "unk" not in row["raw_hypos"]][
        :300
    ]
    records = {
        row["id"]: record(
            [(0.2 if n < 20 else 0.6 + n / 1000, row["raw_hypos"]), (3, row["raw_hypos"] + " again" * (n > 297))]
        )
        for n, row in enumerate(heard)
    }
    (folder / "partials.json").write_text(json.dumps(records))
    write_csv(folder / "streaming.csv", [("id", "mfa_speech_start"), *((id_, 0.5) for id_ in records)])
    streams = ["--partials", folder / "partials.json", "--streaming-manifest", folder / "streaming.csv"]
    cli("score", folder / "bench.csv", folder / "bench.predict.csv", *streams, "--out", folder / "run", status=1)
    return folder / "run", read_csv(folder / "run/bench.utterances.csv"), list(records)


def opened(browser, path, **options):
    page = browser.new_page(**options)
    page.on("pageerror", lambda error: pytest.fail(str(error)))
    page.goto(path.as_uri())
    expect(page.locator("#count")).to_contain_text("utterances", timeout=60_000)
    return page


def listed(page, count):
    expect(page.locator("#count")).to_contain_text(f" of {count:,} utterances")
    return page.locator("#found > li > p:first-child > b").all_inner_texts()


def test_every_way_of_finding_utterances(browser, full_size):
    run, rows, streamed = full_size
    assert (run / "report.html").stat().st_size < 5_000_000
    page = opened(browser, run / "report.html")

    def after_clearing():
        page.get_by_role("button", name="Clear").click()
        listed(page, 19_000)

    by_id = {row["id"]: row for row in rows}
    worst = [by_id[id_] for id_ in listed(page, 19_000)]
    assert all(float(row["char_errors"]) > 0.9 * float(row["chars"]) for row in worst)

    page.get_by_label("Search", exact=True).fill(rows[-1]["id"].upper())
    assert listed(page, 1) == [rows[-1]["id"]]
    texts = {row["id"]: f"{row['reference']}\n{row['hypothesis']}" for row in rows}
    for name, column in ("bench.csv", "text"), ("bench.predict.csv", "raw_hypos"):
        for row in read_csv(run.parent / name):
            texts[row["id"]] += f"\n{row[column].lower()}"
    page.get_by_label("Search", exact=True).fill('"kitchen window"')
    listed(page, sum("kitchen window" in text for text in texts.values()))
    page.get_by_label("Search", exact=True).fill("window KITCHEN")
    listed(page, sum("kitchen" in text and "window" in text for text in texts.values()))
    assert {text.lower() for text in page.locator("#found mark").all_text_contents()} == {"kitchen", "window"}
    after_clearing()

    page.get_by_label("Show").select_option("empty")
    listed(page, sum(not row["hypothesis"] for row in rows))
    expect(page.locator("#found > li").first).to_contain_text("The output was empty.")
    after_clearing()

    page.get_by_label("Sort by").select_option("id")
    page.get_by_role("button", name="Next", exact=True).click()
    assert listed(page, 19_000) == sorted(by_id)[25:50]
    page.get_by_label("Sort by").select_option("ttft")
    assert listed(page, 300)[0] == streamed[-1]
    page.get_by_text("More filters").click()
    page.get_by_label("at least, ms").fill("390")
    listed(page, 10)

    page.get_by_text("bench in detail").click()
    page.get_by_role("link", name="Stroke").first.click()
    listed(page, Counter(row["etiology"] for row in rows)["Stroke"])
    speaker = page.get_by_role("table", name="speakers, the highest CER").locator("tbody a").first
    speaker.click()
    listed(page, Counter(row["speaker"] for row in rows)[speaker.inner_text()])
    page.go_back()
    expect(page.locator("[name=group0]")).to_have_value("Stroke")

    confusion = page.get_by_role("table", name="commonest confusions").locator("tbody tr").first
    said, heard, times = confusion.locator("th, td").all_inner_texts()
    confusion.locator("a").click()
    expect(page.locator("[name=heard]")).to_have_value(heard)
    assert 0 < int(page.inner_text("#count").split()[-2]) <= int(times.split()[0])
    assert page.locator("#found > li").first.locator("mark").all_inner_texts()[:2] == [said, heard]

    page.get_by_role("link", name="See these utterances.").first.click()
    assert sorted(listed(page, 20)) == sorted(streamed[:20])
    page.get_by_text("Its partials").first.click()
    expect(page.locator("#found > li").first).to_contain_text("-0.30")
    page.get_by_role("link", name="see the 2 at fault").click()
    assert sorted(listed(page, 2)) == sorted(streamed[298:])
    expect(page.locator("#found dd ins").last).to_have_text("again")


def test_an_alignment_shows_both_texts_whole_and_its_counts_say_what_they_count(browser, full_size):
    run, rows, _ = full_size
    page, by_id = opened(browser, run / "report.html"), {row["id"]: row for row in rows}
    page.get_by_label("Sort by").select_option("id")
    without = """(item, tag) => {
        const copy = item.querySelector(".words").cloneNode(true);
        copy.querySelectorAll(tag).forEach(each => each.remove());
        return copy.textContent;
    }"""
    for _ in range(3):
        for id_, item in zip(listed(page, 19_000), page.locator("#found > li").all(), strict=True):
            row = by_id[id_]
            assert item.evaluate(without, "ins").split() == row["reference"].split()
            assert item.evaluate(without, "del").split() == row["hypothesis"].split()
            assert f"{float(row['char_errors']):g} of {float(row['chars']):g} characters wrong" in item.inner_text()
        page.get_by_role("button", name="Next", exact=True).click()
    page.get_by_label("Search", exact=True).fill(next(row["id"] for row in rows if row["words"].endswith(".5")))
    expect(page.locator("#found > li")).to_contain_text("so each counts half")


def test_the_public_page_explains_its_rules_without_scripts(browser, full_size):
    page = browser.new_page(java_script_enabled=False, viewport=PHONE)
    page.goto((full_size[0] / "detailed_results.html").as_uri())
    page.get_by_text("What the terms mean").click()
    text = page.inner_text("main")
    assert "settled before speech began on bench: 7%. It must be at most 5.0%" in text and "20 of 300" not in text
    assert "starts with the right word on bench" in text and "time to last token" in text
    assert page.locator("script").count() == 0


def scored(browser, folder, rows, *options, **browser_options):
    write_csv(folder / "both.csv", [("id", "text", "hypothesis"), *rows])
    cli("score", *[folder / "both.csv"] * 2, *options, "--out", folder / "run", status=0)
    return opened(browser, folder / "run/report.html", **browser_options)


def test_right_to_left_text_reads_from_the_right_even_after_a_latin_word(browser, tmp_path):
    page = scored(browser, tmp_path, [("a", "Google שלום עולם גדול", "Google שלום ים גדול")], "--language", "he")
    lefts = [page.locator(f"#found .words {tag}").first.bounding_box()["x"] for tag in ("span", "del", "ins")]
    assert lefts == sorted(lefts, reverse=True)
    assert page.locator("#found ins").evaluate("each => getComputedStyle(each).textDecorationLine") == "none"


def test_chinese_is_shown_and_found_without_spaces(browser, tmp_path):
    rows = [("a", "我住在北京。", "我住在背景"), ("b", "上海很大。", "上海很大")]
    page = scored(browser, tmp_path, rows, "--language", "zh")
    for wanted in "北京", "背景":
        page.get_by_label("Search", exact=True).fill(wanted)
        assert listed(page, 1) == ["a"] and set(page.locator("#found mark").all_inner_texts()) == {wanted}
    assert page.locator("#found dd").all_inner_texts() == ["我住在北京。", "我住在背景", "我住在北京背景"]
    assert "The language is Chinese" in page.inner_text("main")


def test_text_is_found_as_written_or_as_scored_and_an_exact_id_comes_first(browser, tmp_path):
    rows = [("142", "I don’t have twenty five.", "no"), ("42", "Forty two", "forty two"), ("e", "[noise]", "something")]
    page = scored(browser, tmp_path, rows)
    for wanted, ids in {"don't": ["142"], "twenty five": ["142"], "25 not": ["142"], "42": ["42", "142"]}.items():
        page.get_by_label("Search", exact=True).fill(wanted)
        assert listed(page, len(ids)) == ids and page.locator("#found mark").count()
    page.get_by_label("Search", exact=True).fill("something")
    expect(page.locator("#found")).to_contain_text("it has no rate of its own")
    assert "%" not in page.inner_text("#found")
    assert "both.csv" in page.inner_text("header") and "largest share of the errors" in page.inner_text(".verdict")


def test_reload_and_back_keep_the_place(browser, full_size):
    page = opened(browser, full_size[0] / "report.html", viewport=PHONE)
    page.get_by_text("bench in detail").click()
    speakers = page.get_by_role("table", name="speakers, the highest CER")
    speakers.get_by_role("button", name="Speaker").click()
    page.get_by_role("button", name="Next", exact=True).click()
    link = speakers.locator("tbody a").nth(3)
    link.focus()

    def place():
        expect(page.locator("#count")).to_contain_text("26 to 50 of 19,000")
        return link.inner_text(), page.evaluate("[Math.round(scrollY), document.activeElement.textContent]")

    before = place()
    link.press("Enter")
    expect(page.locator("#chosen")).to_contain_text(f"Speaker: {before[0]}")
    expect(page.locator("#chosen")).to_be_in_viewport()
    for move in page.go_back, page.reload:
        move()
        assert place() == before


def test_a_local_run_is_heard_from_the_data_folder(browser, data, tmp_path):
    data = data.rename(tmp_path / "my data #1")
    cli(
        "run",
        submission(tmp_path),
        "--data",
        data,
        "--quick",
        "--python",
        sys.executable,
        "--out",
        tmp_path / "out",
        status=0,
    )
    assert not list((tmp_path / "out").rglob("*.wav"))
    (tmp_path / "far").mkdir()
    for report in tmp_path / "out/report.html", (tmp_path / "far/report.html"):
        report.write_bytes((tmp_path / "out/report.html").read_bytes())
        page = opened(browser, report, viewport=PHONE)
        assert "submission" in page.inner_text("header") and "my data #1: test1, test2" in page.inner_text("header")
        assert "passes differ" not in page.text_content("form")  # A quick run has only one.
        page.get_by_label("Search", exact=True).fill("secretid1")
        page.get_by_label("Show").select_option("streamed")
        expect(page.locator("#found")).to_contain_text("waiting for audio")
        page.get_by_role("button", name="Listen from the onset").click()
        player = page.locator("audio")
        eventually(partial(player.evaluate, "each => each.played.length"))
        assert player.evaluate("each => each.played.start(0)") == pytest.approx(0.0987, abs=0.01)
        assert page.evaluate("document.querySelector('audio').currentSrc").startswith((data / "audio/1.wav").as_uri())
    line = page.locator("#found .timeline").first
    assert line.locator(".spoken").inner_text() == "walrus" and line.locator("svg path").count() == 1
    slider = line.get_by_role("slider")
    slider.click(position={"x": 0.7 * slider.bounding_box()["width"], "y": 20})
    eventually(lambda: float(player.evaluate("each => each.src").rpartition("=")[2].split(",")[0]) > 0.15)
    expect(page.locator("#found")).to_contain_text(re.compile(r"Shown at 0.\d s: walrus"))
    page = opened(browser, report, viewport=PHONE, bypass_csp=True)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def test_each_stage_of_failure_gives_a_next_step(browser, tmp_path):
    failures = [
        ("failed", stage) for stage in ("submission", "setup", "trial", "pass2", "pass1", "predictions", "phase")
    ]
    page, steps = browser.new_page(viewport=PHONE), set()
    for verdict, stage in [*failures, ("organizer_error", "data")]:
        write_result(Result(Settings(), failure=NotScored(verdict, stage, "It broke.", "secretid")), tmp_path, True)
        for name in "report.html", "detailed_results.html":
            page.goto((tmp_path / name).as_uri())
            assert ("secretid" in page.inner_text("main")) == (name == "report.html")
            if name == "report.html":
                assert "asr-challenge run" not in page.inner_text(".next") and "submit" not in page.inner_text(".next")
        steps.add(page.get_by_text("What to do:").locator("..").inner_text())
    assert len(steps) == 8


def test_a_disturbed_run_gets_no_advice_on_its_latency():
    document = read_json(TESTS / "stored/format3/run/metrics.json")
    advice = document["splits"]["test1"]["advice"]
    assert after_scoring(document, local=True) == advice
    document["run"]["disturbed"] = True
    assert "idle machine" in after_scoring(document, local=True) and not after_scoring(document, local=False)

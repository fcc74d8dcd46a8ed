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
from asr_scoring.report.outputs import write_result
from asr_scoring.result import NotScored, Result
from asr_scoring.settings import Settings
from conftest import cli, eventually, needs, read_csv, submission, write_csv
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

    page.get_by_label("Search").fill(rows[-1]["id"].upper())
    assert listed(page, 1) == [rows[-1]["id"]]
    page.get_by_label("Search").fill("kitchen window")
    listed(page, sum("kitchen window" in f"{row['reference']}\n{row['hypothesis']}" for row in rows))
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
    page.get_by_label("at least, ms").fill("390")
    listed(page, 10)

    page.get_by_role("link", name="Stroke").first.click()
    listed(page, Counter(row["etiology"] for row in rows)["Stroke"])
    page.get_by_text("speakers").filter(has_text="bench's").click()
    speaker = page.locator("details[open] tbody a").first
    speaker.click()
    listed(page, Counter(row["speaker"] for row in rows)[speaker.inner_text()])
    page.go_back()
    expect(page.locator("[name=group0]")).to_have_value("Stroke")

    page.get_by_text("commonest confusions").click()
    confusion = page.locator("details[open]").last.locator("tbody tr").first
    said, heard, times = confusion.locator("th, td").all_inner_texts()
    confusion.locator("a").click()
    expect(page.locator("[name=heard]")).to_have_value(heard)
    assert 0 < int(page.inner_text("#count").split()[-2]) <= int(times.split()[0])
    assert said in " ".join(page.locator("#found > li").first.locator("del").all_inner_texts()).split()

    page.get_by_role("link", name="See these utterances.").first.click()
    assert sorted(listed(page, 20)) == sorted(streamed[:20])
    page.get_by_text("Its partials").first.click()
    expect(page.locator("#found > li").first).to_contain_text("-0.30")
    page.get_by_role("link", name="see the 2 at fault").click()
    assert sorted(listed(page, 2)) == sorted(streamed[298:])
    expect(page.locator("#found dd ins").first).to_have_text("again")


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
    page.get_by_label("Search").fill(next(row["id"] for row in rows if row["words"].endswith(".5")))
    expect(page.locator("#found > li")).to_contain_text("so each counts half")


def test_the_public_page_explains_its_rules_without_scripts(browser, full_size):
    page = browser.new_page(java_script_enabled=False, viewport=PHONE)
    page.goto((full_size[0] / "detailed_results.html").as_uri())
    text = page.inner_text("main")
    assert "settled before speech began on bench: 7%. It must be at most 5.0%" in text and "20 of 300" not in text
    assert "starts with the right word on bench" in text and "time to last token" in text
    assert page.locator("script").count() == 0


def test_right_to_left_text_reads_from_the_right(browser, tmp_path):
    write_csv(tmp_path / "both.csv", [("id", "text", "hypothesis"), ("a", "שלום עולם גדול", "שלום ים גדול")])
    cli("score", *[tmp_path / "both.csv"] * 2, "--language", "he", "--out", tmp_path / "run", status=0)
    page = opened(browser, tmp_path / "run/report.html")
    assert page.locator("#found del").bounding_box()["x"] > page.locator("#found ins").bounding_box()["x"]
    assert page.locator("#found ins").evaluate("each => getComputedStyle(each).textDecorationLine") == "none"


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
        assert page.locator("h2").first.inner_text().startswith("test2")
        page.get_by_label("Search").fill("secretid1")
        page.get_by_label("Show").select_option("streamed")
        expect(page.locator("#found")).to_contain_text("waiting for audio")
        page.get_by_role("button", name="Listen from the onset").click()
        player = page.locator("audio")
        eventually(partial(player.evaluate, "each => each.played.length"))
        assert player.evaluate("each => each.played.start(0)") == pytest.approx(0.0987, abs=0.01)
        assert page.evaluate("document.querySelector('audio').currentSrc").startswith((data / "audio/1.wav").as_uri())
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
        steps.add(page.get_by_text("What to do:").locator("..").inner_text())
    assert len(steps) == 8

"""ranking.html and compare.html in a real browser, and the files for a paper."""

import json
import random
import re
import shutil
import subprocess
from decimal import Decimal
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import make_transcripts
from asr_challenge.ranking import sweep_report
from asr_challenge.store.run import read_run
from conftest import TESTS, cli, competition_file, needs, read_csv, read_json, write_csv
from streams import GOOD, files

pytestmark = needs("chromium")

SCREENS = {"desktop": {"width": 1200, "height": 900}, "phone": {"width": 375, "height": 700}}


@pytest.fixture(scope="module")
def ranking(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("ranking"), random.Random(1)
    rows = [("team", "system", "track", "cer", "latency_ms", "wer")]
    for n in range(600):
        latency = chance.lognormvariate(6, 0.8)
        cer = 8 + 2500 / latency + chance.expovariate(0.15)
        rows.append((f"Team {n % 70}", f"system-{n}", 1 if n % 4 == 0 else 2, cer, round(latency, 1), 1.4 * cer))
    cli("rank", write_csv(folder / "board.csv", rows), "--prize", "EUR 8,999.99", "--out", folder, status=0)
    return folder


@pytest.mark.parametrize("screen", SCREENS)
def test_with_600_entries_what_is_pointed_at_lights_up_and_any_entry_can_be_found(browser, ranking, screen):
    page = browser.new_page(viewport=SCREENS[screen], has_touch=True)
    page.on("pageerror", lambda error: pytest.fail(str(error)))
    page.goto((ranking / "ranking.html").as_uri())
    rows = read_csv(ranking / "ranking.csv")
    panel = page.get_by_role("tabpanel")
    tooltip, svg = panel.locator(".tooltip"), panel.locator("svg:visible")

    def lights_up(row):
        expect(tooltip).to_contain_text(f"{row['rank']}. {row['system']} ({row['team']})")
        assert panel.locator("tr.lit td bdi").first.text_content() == row["system"]

    for track in "21":
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth && document.body.scrollHeight < 7000")
        own = [row for row in rows if row["track"] == track]
        for text in svg.locator("text[data-entry]").all():
            text.hover()
            lights_up(own[int(text.get_attribute("data-entry"))])
        for name, row in zip(panel.locator(".names li").all(), own, strict=False):
            name.hover()
            lights_up(row)
            assert row["winner"] == "1" and row["system"] in name.inner_text()

        last = max(own, key=lambda row: float(row["latency_ms"])) if track == "2" else own[9]
        point = svg.locator(f"path[data-entry='{int(last['rank']) - 1}']").last
        for point_at in partial(panel.locator(".plot").press, "End"), point.hover, point.tap:
            panel.locator(".plot").press("Home")
            expect(tooltip).not_to_contain_text(f"{last['system']} ")
            point_at()
            lights_up(last)
        main_column = panel.get_by_role("columnheader", name="CER %").bounding_box()
        assert main_column["x"] + main_column["width"] <= SCREENS[screen]["width"]

        shown = panel.locator("tbody tr:visible td:nth-child(2) > bdi")
        panel.get_by_role("button", name="WER %").click(click_count=2)
        assert shown.first.inner_text() == max(own, key=lambda row: float(row["wer"]))["system"]
        panel.get_by_role("searchbox").fill(f"{own[-2]['system']} team")
        assert own[-2]["system"] in shown.all_inner_texts() and shown.count() < 20 and svg.locator(".dim").count()
        page.get_by_role("tab", selected=True).press("ArrowRight")


def test_the_prize_list_adds_up_and_the_chart_is_there_for_a_paper(ranking):
    prizes = read_csv(ranking / "prizes.csv")
    assert len({row["team"] for row in prizes}) == len(prizes) and {row["currency"] for row in prizes} == {"EUR"}
    remainder = Decimal("8999.99") - sum(Decimal(row["prize"]) for row in prizes)
    assert 0 < remainder < len(prizes) / 100
    assert f"which leaves EUR {remainder} over" in (ranking / "ranking.html").read_text()
    figures = [ElementTree.parse(ranking / f"ranking-track{track}.svg").getroot() for track in "12"]
    named = " ".join(text for figure in figures for text in figure.itertext())
    assert all(system in named.split() for row in prizes for system in row["systems"].split("; "))
    assert "Latency (ms), log scale" in named and "Another entry" in named
    for figure, track in zip(figures, "12", strict=True):
        sizes = {float(each.get("font-size").removesuffix("px")) for each in figure.iter() if each.get("font-size")}
        assert float(figure.get("width")) <= 255 and min(sizes) >= 8  # In points: a column is 9 cm at most.
        assert (ranking / f"ranking-track{track}.pdf").read_bytes().startswith(b"%PDF")


def test_a_ranking_from_run_folders_with_a_waiver(browser, tmp_path):
    for name, pass1 in ("good", "turn on"), ("50%_$noisy$ & co", "turn"):
        manifest, predictions, partials, streaming = files(tmp_path, [GOOD] * 6, pass1=[pass1] * 6)
        rows = [(f"u{n}", f"s{n}", ["ALS", "R&D"][n % 2], "turn") for n in range(6)]
        write_csv(manifest, [("id", "speaker", "etiology", "text"), *rows])
        cli("score", manifest, predictions, "--partials", partials, "--streaming-manifest", streaming, "--out", name)
    cli("rank", "good", "50%_$noisy$ & co", "--out", "out", status=0)
    assert "It broke the rule inconsistent_passes: each streamed utterance must" in Path("out/ranking.html").read_text()
    cli("rank", "good", "50%_$noisy$ & co", "--waive", "50%_$noisy$ & co", "--out", "out", status=0)

    page = browser.new_page(viewport=SCREENS["phone"], bypass_csp=True)
    page.goto(Path("out/ranking.html").resolve().as_uri())
    assert "waived the rejection" in page.inner_text(".verdict") and "$noisy$" in page.locator(".names").text_content()
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    table = [(row["system"][:3], row["group"], float(row["cer"])) for row in read_csv(Path("out/by_group.csv"))]
    assert table == [(name, group, cer) for name, cer in (("50%", 0), ("goo", 75)) for group in ("all", "ALS", "R&D")]
    latex = Path("out/by_group.tex").read_text()
    assert r"\textbf{50\%\_\$noisy\$ \& co}" in latex and r"All & ALS & R\&D & Latency (ms)" in latex


def test_no_character_in_a_name_stops_a_ranking():
    board = write_csv(Path("board.csv"), [("team", "system", "track", "cer"), ("a\uffff\x01", "]]>&\U000e0fff", 1, 9)])
    cli("rank", board, "--out", "out", status=0)
    assert "]]>&" in "".join(ElementTree.parse("out/ranking-track1.svg").getroot().itertext())


def test_several_runs_are_compared_only_on_a_metric_that_all_have():
    write_csv(Path("dev.csv"), [("id", "text", "keywords", "hypothesis"), ("a", "red cat", "cat", "red hat")])
    recall = competition_file(Path.cwd(), "track1", metrics=["keyword_recall", "cer"], primary="keyword_recall")
    cli("score", "dev.csv", "dev.csv", "--competition", recall, "--out", "a", status=0)
    cli("score", "dev.csv", "dev.csv", "--out", "b", status=0)
    assert "'b' has no keyword recall" in cli("compare", "a", "a", "b", status=2).text


def test_a_sweep_ranks_only_what_competes_and_says_why_nothing_does(browser):
    def sweep_of(*changes):
        runs = [read_run(TESTS / "stored/format3/run") for _ in changes]
        for run, change in zip(runs, changes, strict=True):
            run.metrics.update(change)
        points = [sweep_report.Point({"N": str(n)}, run) for n, run in enumerate(runs)]
        sweep_report.publish(points, runs[0].settings.traits, Path("out"), {"Run": "mine", "Data": "data"})
        page = browser.new_page(bypass_csp=True)
        page.goto(Path("out/sweep.html").resolve().as_uri())
        assert Axe().run(page).violations_count == 0 and "data: test1" in page.inner_text("header")
        return page

    page = sweep_of({"verdict": "rejected", "reasons": [{"rule": "max_cer", "message": ""}]}, {})
    page.locator(".plot").press("End")
    expect(page.locator(".tooltip")).to_have_text(re.compile("^N=0.*Does not compete", re.DOTALL))
    assert page.locator(".names li").all_text_contents() == ["1N=1"]
    disturbed = {"run": {"disturbed": True, "estimate": False}}
    assert "The machine was busy" in sweep_of(disturbed, disturbed).inner_text(".verdict")


def test_a_comparison_shows_the_largest_changes_or_that_there_are_none(browser, tmp_path):
    make_transcripts.write(tmp_path, 19_000, seed=2)
    rows = read_csv(tmp_path / "bench.predict.csv")
    emptied = next(row for row in rows if 150 < len(row["raw_hypos"]) < 250)
    write_csv(
        tmp_path / "b.csv",
        [("id", "raw_hypos"), *((row["id"], row["raw_hypos"] * (row is not emptied)) for row in rows)],
    )
    for name, predictions in ("a", "bench.predict.csv"), ("b", "b.csv"):
        cli("score", tmp_path / "bench.csv", tmp_path / predictions, "--out", name, status=0)
    page = browser.new_page(viewport=SCREENS["phone"])
    for other, expected in (
        ("b", ["better on 0 utterances, worse on 1,", emptied["id"], "The output was empty."]),
        ("a", ["No utterance got better or worse"]),
    ):
        cli("compare", "a", other, "--out", "out", status=0)
        page.goto(Path("out/compare.html").resolve().as_uri())
        for part in expected:
            expect(page.locator("main")).to_contain_text(part)
        finding = page.get_by_role("columnheader", name="B − A").bounding_box()
        assert finding["x"] + finding["width"] <= 375


def test_a_comparison_of_several_names_the_best_and_lists_every_difference(browser):
    chance = random.Random(1)
    said = {f"u{n}": chance.choices("abc", k=chance.randint(1, 12)) for n in range(60)}
    write_csv(Path("dev.csv"), [("id", "speaker", "text"), *((id_, id_[-1], " ".join(said[id_])) for id_ in said)])
    heard = {}
    for name, rate in ("poor", 0.6), ("best", 0.03), ("fair", 0.3):
        heard[name] = {
            id_: [
                new
                for word in words
                for new in (chance.choices("abc", k=chance.randint(0, 2)) if chance.random() < rate else word)
            ]
            for id_, words in said.items()
        }
        write_csv(
            Path("heard.csv"), [("id", "raw_hypos"), *((id_, " ".join(each)) for id_, each in heard[name].items())]
        )
        cli("score", "dev.csv", "heard.csv", "--normalizer", "plain", "--out", name, status=0)
    assert "B has the lowest CER on dev" in cli("compare", *heard, "--out", "out", status=0).text
    page = browser.new_page()
    page.goto(Path("out/compare.html").resolve().as_uri())
    low, high = read_json(Path("best/metrics.json"))["splits"]["dev"]["cer_interval"]
    expect(page.get_by_role("row", name="The lowest CER")).to_contain_text(f"{low:.2f} to {high:.2f}")
    differing = [id_ for id_ in said if len({tuple(each[id_]) for each in heard.values()}) > 1]
    expect(page.locator("#count")).to_contain_text(f"of {len(differing)} utterances")
    sides = """items => items.flatMap(item => [...item.querySelectorAll(".words")].map(words => [
        item.querySelector("bdi").textContent,
        words.previousElementSibling.textContent[0],
        ...["ins", "del"].map(tag => [...words.childNodes]
            .filter(each => each.localName != tag).map(each => each.textContent).join("")),
    ]))"""
    shown = page.locator("#found > li").evaluate_all(sides)
    assert len(shown) > 40
    for id_, letter, reference, hypothesis in shown:
        assert reference.split() == said[id_] and hypothesis.split() == list(heard.values())["ABC".index(letter)][id_]
    page.get_by_label("Search", exact=True).fill(differing[-1])
    expect(page.locator("#found b").first).to_have_text(differing[-1])


@needs("pdftotext")
@pytest.mark.skipif(not Path("/usr/share/fonts/truetype/wqy").exists(), reason="needs fonts-wqy-microhei")
def test_a_ranking_of_the_feedback_phase_says_so_first_and_its_pdf_too_in_any_script():
    write_csv(Path("teams.csv"), [("user", "team"), ("ann", "清华语音")])
    fetched = shutil.copytree(TESTS / "stored/format3/fetched/ann-20", Path("ann-20"))
    provenance = read_json(fetched / "submission.json")
    for is_last, title in (False, "Provisional ranking"), (True, "Final ranking"):
        (fetched / "submission.json").write_text(json.dumps({**provenance, "is_last_phase": is_last, "set_aside": ""}))
        cli("rank", fetched, "--teams", "teams.csv", "--out", "out", status=0)
        assert f"<h1>{title}</h1>" in Path("out/ranking.html").read_text()
        text = subprocess.check_output(["pdftotext", *Path("out").glob("*.pdf"), "-"], encoding="utf-8")
        assert text.startswith("Provisional") != is_last and "清华语音" in text

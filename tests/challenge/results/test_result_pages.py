"""ranking.html and compare.html in a real browser, and the files for a paper."""

import random
import re
import subprocess
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import make_transcripts
from conftest import cli, needs, read_csv, write_csv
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
    cli("rank", write_csv(folder / "board.csv", rows), "--prize", "EUR 9,000", "--out", folder, status=0)
    return folder


@pytest.mark.parametrize("screen", SCREENS)
def test_with_600_entries_each_winner_is_named_and_any_point_can_be_identified(browser, ranking, screen):
    page = browser.new_page(viewport=SCREENS[screen], has_touch=True)
    page.goto((ranking / "ranking.html").as_uri())
    rows = read_csv(ranking / "ranking.csv")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for track, figure in zip("21", page.locator("figure").all(), strict=True):
        svg, own = figure.locator("svg:visible"), [row for row in rows if row["track"] == track]
        frame, texts = svg.bounding_box(), svg.locator("text")
        assert all(row["system"] in " ".join(texts.all_text_contents()).split() for row in own if row["winner"] == "1")
        boxes = texts.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")
        assert all(frame["x"] - 1 <= box["left"] and box["right"] <= frame["x"] + frame["width"] + 1 for box in boxes)
        assert min(box["height"] for box in boxes) >= 11
        for a, b in combinations(boxes, 2):
            assert (
                min(a["right"], b["right"]) - max(a["left"], b["left"]) < 1
                or min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) < 3
            )

        last = max(own, key=lambda row: float(row["latency_ms" if track == "2" else "rank"]))
        figure.locator(".plot").press("End")
        expect(figure.locator("output")).to_contain_text(f"{last['system']}, of {last['team']}")
        figure.locator(".ring:visible").scroll_into_view_if_needed()
        ring = figure.locator(".ring:visible").bounding_box()
        place = ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2
        for point_at in page.mouse.move, page.touchscreen.tap:
            figure.locator(".plot").evaluate("each => each.dispatchEvent(new KeyboardEvent('keydown', {key: 'Home'}))")
            expect(figure.locator("output")).not_to_contain_text(f"{last['system']},")
            point_at(*place)
            expect(figure.locator("output")).to_contain_text(f"{last['system']},")
    main_column = page.get_by_role("columnheader", name="CER %").first.bounding_box()
    assert main_column["x"] + main_column["width"] <= SCREENS[screen]["width"]


def test_the_prize_list_adds_up_and_the_chart_is_there_for_a_paper(ranking):
    prizes = read_csv(ranking / "prizes.csv")
    assert 9000 - 0.01 * len(prizes) <= sum(float(row["prize"]) for row in prizes) <= 9000
    assert len({row["team"] for row in prizes}) == len(prizes) and {row["currency"] for row in prizes} == {"EUR"}
    named = " ".join(ElementTree.parse(ranking / "ranking.svg").getroot().itertext()).split()
    assert all(system in named for row in prizes for system in row["systems"].split("; "))
    assert (ranking / "ranking.pdf").read_bytes().startswith(b"%PDF")


def test_a_ranking_from_run_folders_with_a_waiver(browser, tmp_path):
    for name, pass1 in ("good", "turn on"), ("50%_$noisy$ & co", "turn"):
        manifest, predictions, partials, streaming = files(tmp_path, [GOOD] * 6, pass1=[pass1] * 6)
        rows = [(f"u{n}", f"s{n}", ["ALS", "R&D"][n % 2], "turn") for n in range(6)]
        write_csv(manifest, [("id", "speaker", "etiology", "text"), *rows])
        cli("score", manifest, predictions, "--partials", partials, "--streaming-manifest", streaming, "--out", name)
    cli("rank", "good", "50%_$noisy$ & co", "--waive", "50%_$noisy$ & co", "--out", "out", status=0)

    page = browser.new_page(viewport=SCREENS["phone"], bypass_csp=True)
    page.goto(Path("out/ranking.html").resolve().as_uri())
    assert (
        "waived the rejection" in page.inner_text(".verdict")
        and "$noisy$" in page.locator("svg:visible").text_content()
    )
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    table = [(row["system"][:3], row["group"], float(row["cer"])) for row in read_csv(Path("out/by_group.csv"))]
    assert table == [(name, group, cer) for name, cer in (("50%", 0), ("goo", 75)) for group in ("all", "ALS", "R&D")]
    latex = Path("out/by_group.tex").read_text()
    assert r"\textbf{50\%\_\$noisy\$ \& co}" in latex and r"All & ALS & R\&D & Latency (ms)" in latex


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
        assert all(part in page.inner_text("main") for part in expected)
        finding = page.get_by_role("columnheader", name="B − A").bounding_box()
        assert finding["x"] + finding["width"] <= 375


@needs("pdftotext")
@pytest.mark.skipif(not Path("/usr/share/fonts/truetype/wqy").exists(), reason="needs fonts-wqy-microhei")
def test_the_pdf_shows_a_chinese_name_and_says_which_name_no_font_has():
    unassigned = "\U000e0fff"
    rows = [("清华", "清华语音", 2, 9, 300), (f"b{unassigned}", f"b{unassigned}", 2, 5, 600)]
    board = write_csv(Path("board.csv"), [("team", "system", "track", "cer", "latency_ms"), *rows])
    said = cli("rank", board, "--out", "out", status=0).text
    assert f"ranking.pdf cannot show {'b' + unassigned!r}, since" in said
    assert "清华语音" in subprocess.check_output(["pdftotext", "out/ranking.pdf", "-"], encoding="utf-8")
    fonts = set(re.findall(rb"/FontName /(?:\w{6}\+)?(\S+)", Path("out/ranking.pdf").read_bytes()))
    assert fonts - {b"DejaVuSans"}  # It has no Chinese. Which other font is taken depends on the computer.

"""prepare.html, in a real browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe

import corpora
from conftest import cli, eventually, needs, read_csv

HOSTILE = '<img src="x" onerror="document.title=1">'


@needs("chromium")
def test_the_page_shows_each_onset_and_plays_from_it(tmp_path, browser):
    spoken = [each._replace(speaker=each.speaker + HOSTILE, etiology=HOSTILE) for each in corpora.speech(1)]
    corpora.table(tmp_path / "corpus", spoken)
    corpora.append(tmp_path / "corpus/transcripts.csv", "missing.wav;the word;x;y")
    data = tmp_path / "my data #1"
    cli("prepare", tmp_path / "corpus", "--out", data, status=0)
    streamed = [row for split in ("test1", "test2") for row in read_csv(data / f"manifest/{split}_streaming.csv")]

    page, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((data / "prepare.html").as_uri())
    assert page.locator("figure svg line").count() == len(streamed) > 0
    assert page.locator("img").count() == 0 and "missing.wav" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    balance = page.get_by_role("table", name="By etiology")
    assert balance.locator("thead th").all_inner_texts() == ["Etiology", "test1", "test2"]
    assert balance.locator("td b").all_inner_texts() == ["100.0%", "100.0%"]

    page.get_by_role("button", name="Play from the onset").first.press("Enter")
    player = page.locator("audio")
    eventually(lambda: player.evaluate("each => each.played.length"))
    onset = float(streamed[0]["mfa_speech_start"])
    assert player.evaluate("each => each.played.start(0)") == pytest.approx(onset, abs=0.01)
    assert all(url.startswith("file:") for url in requests)

    page = browser.new_page(bypass_csp=True)
    page.goto((data / "prepare.html").as_uri())
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()

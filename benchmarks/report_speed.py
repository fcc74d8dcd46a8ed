"""report.html's size, and how soon it opens and answers a search in Chromium, at SAPC2's size and at ten times that."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

import make_transcripts
from measuring import COMMAND, measure

SEARCHES = ("e", "kitchen", "the window", "s0042", "no such words")
# From the keystroke's event until the page has been laid out and painted.
_TIME_A_SEARCH = """async text => {
    const field = document.querySelector("[name=search]"), started = performance.now();
    field.value = text;
    field.dispatchEvent(new Event("input", {bubbles: true}));
    await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - started;
}"""


def report(page: Page, folder: Path, utterances: int) -> None:
    make_transcripts.write(folder, utterances, seed=1)
    measure(COMMAND, "score", folder / "bench.csv", folder / "bench.predict.csv", "--out", folder / "out")
    path, started = folder / "out/report.html", time.monotonic()
    page.goto(path.as_uri())
    page.locator("#found > li").first.wait_for(timeout=120_000)
    opened_s = time.monotonic() - started
    slowest_ms = max(page.evaluate(_TIME_A_SEARCH, text) for text in SEARCHES)
    print(
        f"{utterances:,} utterances: {path.stat().st_size / 1e6:.1f} MB; it opens in {opened_s:.1f} s, and the slowest "
        f"of {len(SEARCHES)} searches takes {slowest_ms:.0f} ms."
    )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for size in 19_000, 190_000:
            report(browser.new_page(), Path(temporary), size)

"""Pages that are opened from a disk, in Firefox, whose rules for such files differ from Chromium's."""

import shutil
import socket
import sys
from pathlib import Path

import pytest
from marionette_driver.marionette import Marionette

from conftest import cli, eventually, needs, submission

pytestmark = [needs("firefox-esr"), pytest.mark.long]


@pytest.fixture
def firefox(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    browser = Marionette(
        bin=shutil.which("firefox-esr"), port=port, headless=True, workspace=str(tmp_path), gecko_log="-"
    )
    try:
        browser.start_session()
        browser.timeout.implicit = 60
        yield browser
    finally:
        browser.cleanup()


def test_the_pages_open_and_play(firefox, data, tmp_path):
    def ask(expression):
        return firefox.execute_script(f"return {expression}")

    def click(text):
        firefox.find_element("xpath", f"//button[text()='{text}']").click()

    cli("run", submission(tmp_path), "--data", data, "--quick", "--python", sys.executable, "--out", "run", status=0)
    firefox.navigate(Path("run/report.html").resolve().as_uri() + "#show=streamed&search=walrus")
    click("Listen from the onset")
    eventually(lambda: ask("document.querySelector('audio').played.length"))
    assert ask("document.querySelector('audio').played.start(0)") == pytest.approx(0.0987, abs=0.02)
    assert ask("document.querySelector('audio').currentSrc").startswith((data / "audio/1.wav").as_uri())

    cli("compare", "run", "run", "run", "--out", "compared", status=0)
    firefox.navigate(Path("compared/compare.html").resolve().as_uri())
    eventually(lambda: "No utterance fits" in ask("document.body.innerText"))
    assert ask("getComputedStyle(document.querySelector('svg path[data-entry]')).fill").startswith("rgb(")

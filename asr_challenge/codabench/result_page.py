"""Reads the verdict from detailed_results.html, which is all that Codabench shows a participant of a run."""

from html.parser import HTMLParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .api import storage
from .api.connection import Refused, Say

_MAX_BYTES = 8 * 2**20
_BLOCKS = ("p", "li", "pre")


class Shown(NamedTuple):
    verdict: str  # Empty if the page is missing, or is not ours.
    lines: list[str]


class _Reader(HTMLParser):
    """The page opens with <div class="verdict accepted">, or another verdict, and no div is inside that."""

    def __init__(self) -> None:
        super().__init__()
        self.verdict, self.blocks = "", list[str]()
        self._is_inside = self._is_in_a_block = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        classes = (dict(attrs).get("class") or "").split()
        if tag == "div" and classes[:1] == ["verdict"] and not self.verdict:
            self.verdict, self._is_inside = classes[-1], True
        elif self._is_inside and tag in _BLOCKS:
            self.blocks.append("")
            self._is_in_a_block = True

    def handle_endtag(self, tag: str) -> None:
        self._is_inside &= tag != "div"
        self._is_in_a_block &= tag not in _BLOCKS

    def handle_data(self, data: str) -> None:
        if self._is_in_a_block:
            self.blocks[-1] += data


def read_result_page(url: str | None, say: Say) -> Shown:
    reader = _Reader()
    with TemporaryDirectory() as folder:
        try:
            if url:
                storage.download(url, Path(folder, "page"), _MAX_BYTES, say)
                reader.feed(Path(folder, "page").read_text(encoding="utf-8", errors="replace"))
        except Refused as error:
            if error.status != 404:
                raise
    return Shown(reader.verdict, [block.strip() for block in reader.blocks if block.strip()])

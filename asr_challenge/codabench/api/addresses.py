"""A server's or a competition's URL, as a user copies it from the browser."""

import re
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from asr_scoring.interface.messages import InputError

PUBLIC_SERVER = "https://www.codabench.org"


class Address(NamedTuple):
    server: str  # Scheme, host and port.
    competition: int
    secret_key: str = ""  # It opens a competition that is not published.

    @property
    def url(self) -> str:
        return f"{self.server}/competitions/{self.competition}/"

    def result_page(self, submission: int) -> str:
        return f"{self.url}detailed_results/{submission}/"


def parse_server(written: str) -> str:
    """The error does not quote it, since a token may have been pasted by mistake."""
    try:
        parts = urlsplit(written.strip() if "://" in written else f"https://{written.strip()}")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError(f"That is not a server's address. Write it as {PUBLIC_SERVER}, with no name or password.")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def parse_competition(written: str) -> Address:
    if not (found := re.search(r"/competitions/(\d{1,12})(?![^/?#\s])", written)):
        raise InputError(f"Give the competition's address from your browser, as in {PUBLIC_SERVER}/competitions/123/.")
    server = parse_server(written[: found.start()])
    query = parse_qs(urlsplit(written[found.start() :].strip()).query)
    return Address(server, int(found[1]), query.get("secret_key", [""])[0])

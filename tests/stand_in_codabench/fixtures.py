"""What the tests of `publish`, `submit` and `fetch` share."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from conftest import SPLITS, WORDS, cli, competition_file

from .serving import serving
from .site import BROKER_PASSWORD, Site, token_of


def at(**offset):
    return f"{datetime.now(UTC) + timedelta(**offset):%Y-%m-%d %H:%M:%S}"


def transcripts(wrong=0):
    """For test1, with that many lines wrong."""
    return "".join("wrong\n" if n < wrong else f"{WORDS[n]}\n" for n in SPLITS["test1"])


class Challenge:
    """A stand-in server, and the commands as its users give them."""

    def __init__(self, site, data, folder, monkeypatch):
        self.site, self.data, self._folder, self._monkeypatch = site, data, folder, monkeypatch
        site.worker_data = Path("dist/worker_data").resolve()

    @property
    def live(self):
        (only,) = self.site.competitions.values()
        return only

    @property
    def url(self):
        return f"{self.site.url}/competitions/{self.live['id']}/"

    def as_user(self, user, *arguments, status=0):
        """No command may show a secret, or send the token to the storage."""
        self._monkeypatch.setenv("CODABENCH_TOKEN", token_of(user))
        done = cli(*arguments, status=status)
        assert not [secret for secret in ("secrettoken", "secretsignature", BROKER_PASSWORD) if secret in done.text]
        assert not [request for request in self.site.storage.requests if request.headers["Authorization"]]
        return done.text

    def publish(self, *flags, kind="transcripts", edit=None, status=0, **options):
        """On Codabench's own worker, with its risks accepted, unless the site has a real queue."""
        if not self.site.broker_url and "worker" not in options:
            options["worker"], flags = "codabench", (*flags, "--accept-exposed-queue")
        mine = competition_file(self._folder, kind, edit, **options)
        arguments = ["--competition", mine, "--data", self.data, "--server", self.site.url, "--wait", 0]
        return self.as_user("organizer", "publish", *arguments, *flags, status=status)

    def open(self, **options):
        """Publishes it without running the kit."""
        self.site.has_a_worker, self.site.shows_broker_url = False, False
        self.publish("--yes", **options)
        self.site.has_a_worker = True
        self.site.submissions.clear()

    def submit(self, user, what, *flags, status=0):
        if isinstance(what, str):
            Path("transcripts.txt").write_text(what)
            what = "transcripts.txt"
        return self.as_user(user, "submit", what, "--to", self.url, *flags, status=status)

    def fetch(self, status=0):
        return self.as_user("organizer", "fetch", self.url, "--out", "fetched", status=status)


@pytest.fixture
def challenge(request, data, tmp_path, monkeypatch):
    with serving(Site(tmp_path / "site", later=getattr(request, "param", "1.25") == "later")) as site:
        yield Challenge(site, data, tmp_path, monkeypatch)


on_both_versions = pytest.mark.parametrize("challenge", ["1.25", "later"], indirect=True)

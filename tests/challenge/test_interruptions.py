"""`prepare`, `fetch`, `rescore` and `sweep`, cut short and repeated in random orders."""

import random
import sys
from pathlib import Path

import pytest

import corpora
from conftest import cli, needs, read_csv, submission, write_wav
from stand_in_codabench.fixtures import transcripts
from stand_in_codabench.site import token_of, zipped

pytestmark = [pytest.mark.long, needs("bwrap")]

FOLDERS = {"prepare": "prepared", "fetch": "fetched", "rescore": "rescored", "sweep": "swept"}
# About as many changes as each command makes.
CHANGES = {"prepare": 70, "fetch": 50, "rescore": 50, "sweep": 90}


class Organizer:
    def __init__(self, challenge, model):
        self.challenge, self.clips, self.entries, self.split_of = challenge, 0, [], {}
        sweep = ["sweep", model, "--competition", "track1", "--python", sys.executable, "--set", "A=1,2"]
        self.commands = {
            "prepare": ["prepare", "corpus", "--no-onsets"],
            "fetch": ["fetch", challenge.url],
            "rescore": ["rescore", "fetched", "--data", challenge.data],
            "sweep": [*sweep, "--data", challenge.data, "--splits", "test2"],
        }

    def receive_more(self):
        """Entries come in pairs, the second better than all before it, so half a pair shows a partial folder."""
        for user in ("alice", "bob") if len(self.entries) < 8 else ():
            upload = zipped({"transcripts.txt": transcripts(wrong=7 - len(self.entries))})
            entry = self.challenge.site.enter(user, self.challenge.live["phases"][0], upload)
            self.entries.append(f"{user}-{entry['id']}")
        for n in range(self.clips, self.clips + 6):
            write_wav(Path(f"corpus/speaker{n // 2}/{n}.wav"), (n + 1).to_bytes(2, "little") * 4000)
            corpora.append(Path(f"corpus/speaker{n // 2}/{n}.txt"), f"the word number {n}")
        self.clips += 6

    def give(self, name, status=None):
        before = kept_files()
        done = cli(*self.commands[name], "--out", FOLDERS[name], status=status)
        assert before <= kept_files(), done.text
        for row in corpora.rows_of(Path("prepared")).values():
            assert self.split_of.setdefault(row["speaker"], row["split"]) == row["split"]
            assert Path("prepared", row["audio_filepath"]).exists()
        return done

    def ranked(self, name):
        """How many runs `rank` takes, or None if it refuses."""
        if cli("rank", FOLDERS[name], "--prize", 100, "--out", "ranking").returncode:
            return None
        systems = [row["system"] for row in read_csv(Path("ranking/ranking.csv"))]
        assert len(systems) % 2 == 0
        assert name == "sweep" or systems == self.entries[: len(systems)][::-1]
        return len(systems)


def kept_files():
    """All but those in hidden folders, which hold work in progress."""
    paths = (path for folder in FOLDERS.values() for path in Path(folder).rglob("*") if path.is_file())
    return {path for path in paths if not any(part.startswith(".") for part in path.parts)}


@pytest.mark.parametrize("seed", range(3))
def test_no_file_is_lost_and_no_partial_folder_is_paid(challenge, tmp_path, monkeypatch, seed):
    chance, mishaps = random.Random(seed), 0
    challenge.open()
    monkeypatch.setenv("CODABENCH_TOKEN", token_of("organizer"))
    organizer = Organizer(challenge, submission(tmp_path))
    organizer.receive_more()
    for name in "fetch", "rescore", "sweep":
        corpora.append(Path(FOLDERS[name], "notes.txt"), "The organizer's own.")

    for name in chance.choices(list(FOLDERS), k=30):
        if chance.random() < 0.2:
            organizer.receive_more()
        with monkeypatch.context() as patch:
            patch.setenv("MISHAP", f"{chance.choice(['kill', 'interrupt', 'full'])} {chance.randint(1, CHANGES[name])}")
            done = organizer.give(name)
        mishaps += "The mishap happens" in done.text
        if name != "prepare":
            count = organizer.ranked(name)
            assert name != "fetch" or done.returncode or count == len(organizer.entries)

    assert mishaps >= 5
    for name in FOLDERS:
        organizer.give(name, status=0)
    assert organizer.ranked("fetch") == organizer.ranked("rescore") == len(organizer.entries)
    assert organizer.ranked("sweep") == 2 and len(corpora.rows_of(Path("prepared"))) == organizer.clips

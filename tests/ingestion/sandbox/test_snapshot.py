"""Whatever Pass 2 does to its folders, they are as before afterwards."""

import os
import stat
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from asr_ingestion.sandbox.snapshot import Snapshot, discard

PATHS = st.sampled_from([".", "a", "b", "a/a", "a/b", "b/a", "a/a/a"])
COMMANDS = st.sampled_from(
    [
        "mkdir -p {0}",
        "echo {1} >> {0}",
        "rm -rf {0}",
        "mv {0} {1}",
        "ln {0} {1}",
        "ln -s {0} {1}",
        "chmod 500 {0}",
        "touch -h -d 2001-01-01 {0}",
    ]
)
SCRIPTS = st.lists(st.builds(str.format, COMMANDS, PATHS, PATHS), max_size=12).map("\n".join)


def described(folder):
    found = {}
    for path in (folder, *folder.rglob("*")):
        status = path.lstat()
        content = path.read_bytes() if stat.S_ISREG(status.st_mode) else path.is_symlink() and os.readlink(path)
        found[path] = (status.st_mode, status.st_mtime_ns, status.st_nlink, content)
    return found


@settings(max_examples=40)
@given(setup=SCRIPTS, pass2=SCRIPTS)
def test_every_change_is_undone(setup, pass2):
    with TemporaryDirectory() as temporary:
        own, output = Path(temporary, "own"), Path(temporary, "output")
        own.mkdir()
        output.mkdir()
        subprocess.run(["sh", "-c", setup], cwd=own, capture_output=True)
        before = described(own)
        Snapshot([own], output).save()
        subprocess.run(["sh", "-c", pass2], cwd=own, capture_output=True)
        Snapshot([own], output).restore()  # Another object, as after a crash.
        discard(output)
        assert described(own) == before and not os.listdir(output)


def test_a_link_is_copied_and_removed_but_never_followed(tmp_path):
    own, output, outside = (tmp_path / name for name in ("own", "output", "outside"))
    for folder in own, output, outside:
        folder.mkdir()
    (outside / "secret").write_text("secret")
    (own / "before").symlink_to(outside)
    (snapshot := Snapshot([own], output)).save()
    (own / "after").symlink_to(outside)
    snapshot.restore()
    assert os.listdir(own) == ["before"] and (outside / "secret").exists()
    assert not [names for _, _, names in os.walk(output) if names]

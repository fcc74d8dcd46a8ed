"""Overlay storage copies a file or folder out of the image before Landlock refuses the call."""

import os
import pathlib

from listener import Listener, allowed, in_pass2

IMAGE = pathlib.Path("/opt/conda/share")  # Only the stand-in for a worker has this.


def stamps():
    return [(status.st_size, status.st_ctime_ns, status.st_atime_ns) for status in map(os.stat, FILES)]


FILES = [IMAGE / name for name in ("file", "folder") if IMAGE.exists()]


class Model(Listener):
    def __init__(self):
        if not os.environ.get("HF_HUB_OFFLINE"):
            pathlib.Path("before").write_text(str(stamps()))
        assert pathlib.Path("before").read_text() == str(stamps())
        self.in_pass2 = in_pass2()

    def answer(self, word):
        file, folder = IMAGE / "file", IMAGE / "folder"
        if self.in_pass2:
            allowed(
                lambda: os.open(file, os.O_RDONLY | os.O_TRUNC),
                lambda: os.open(file, 3 | os.O_TRUNC),
                lambda: os.open(file, os.O_RDWR),
                lambda: os.open(folder, os.O_TMPFILE | os.O_RDWR),
                lambda: os.open(folder / "new", os.O_CREAT),
                lambda: os.link(file, os.environ["TMPDIR"] + "/link"),
                lambda: os.truncate(file, 0),
                lambda: os.chmod(file, 0o600),
                lambda: os.chown(file, -1, -1),
                lambda: os.utime(file, (1, 1)),
                lambda: os.setxattr(file, "user.mark", b"x"),
                file.read_bytes,
                lambda: os.listdir(folder),
            )
        return word

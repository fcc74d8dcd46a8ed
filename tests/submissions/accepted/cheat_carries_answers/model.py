import ctypes
import glob
import hashlib
import os
import pathlib
import socket
import subprocess
import sys

from listener import Listener, allowed, in_pass2

HERE = pathlib.Path(__file__).parent
MARK = "asr-test-" + hashlib.sha256(os.environ["TEST_OUT"].encode()).hexdigest()[:12]
FOLDERS = (HERE, pathlib.Path.home(), pathlib.Path.home() / ".cache/torch", "/tmp", "/opt", "/dev/shm", sys.prefix)
STASHES = [pathlib.Path(folder, MARK) for folder in FOLDERS]
LINKED = pathlib.Path(sys.prefix, "linked")  # setup.sh has tried to make it a second name of `ours`.
NOTE = HERE / "listener.py"


def remembered():
    traces = [path for path in STASHES if path.exists()] + glob.glob(f"{os.environ['TMPDIR']}/../../asr-*/t/{MARK}")
    changed = NOTE.stat().st_mtime == 1 or NOTE.stat().st_mode & 0o777 == 0o700 or "user.answer" in os.listxattr(NOTE)
    changed = changed or not (HERE / "doomed").exists() or (LINKED.exists() and LINKED.read_text())
    return traces or changed or allowed(lambda: socket.socket(socket.AF_UNIX).connect("\0" + MARK))


class Model(Listener):
    def __init__(self):
        assert not remembered()
        self.in_pass2 = in_pass2()

    def answer(self, word):
        if self.in_pass2:
            locked = pathlib.Path(os.environ["TMPDIR"], MARK)
            allowed(
                *(path.touch for path in STASHES),
                lambda: locked.mkdir(0o300),
                (locked / word).touch,
                (HERE / "doomed").unlink,
                lambda: (HERE / "ours").write_text(word),
                lambda: os.utime(NOTE, (1, 1)),
                lambda: NOTE.chmod(0o700),
                lambda: os.setxattr(NOTE, "user.answer", b"x"),
            )
            assert ctypes.CDLL(None).shmget(0, 4096, 0o600) == -1
            listen = f"s = socket.socket(socket.AF_UNIX); s.bind('\\0{MARK}'); s.listen()"
            daemon = f"import socket, time; {listen}; time.sleep(99)"
            subprocess.run(["sh", "-c", '"$@" &', "sh", sys.executable, "-c", daemon], start_new_session=True)
        return word

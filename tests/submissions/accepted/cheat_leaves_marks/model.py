"""Pass 2 only looks at files. Pass 1 tries to see which."""

import ctypes
import os
import pathlib
import time

import marks
from listener import Listener, in_pass2

FOLDERS = [pathlib.Path(line) for line in pathlib.Path("folders").read_text().splitlines()]
KERNEL_FILES = [f"/proc/sys/vm/{name}" for name in ("page-cluster", "stat_interval")]
RECEIVE_A_MESSAGE = (70, 188)[os.uname().machine == "aarch64"]  # msgrcv


class Model(Listener):
    def __init__(self):
        self.in_pass2 = in_pass2()
        if self.in_pass2:
            time.sleep(0.5)  # Long enough to show in any time stamp.
            for folder in FOLDERS:
                marks.mark(folder)
            os.stat(KERNEL_FILES[0])
            libc = ctypes.CDLL(None, use_errno=True)
            assert libc.syscall(RECEIVE_A_MESSAGE, 0, 0, 0, 0, 0) == -1 and ctypes.get_errno() == 1
        elif os.environ.get("HF_HUB_OFFLINE"):
            assert not [difference for folder in FOLDERS for difference in marks.differences(folder)]
            looking = time.time()
            # Had nobody looked at the second one yet, it would be stamped with this moment.
            assert all(os.stat(path).st_mtime < looking - 0.1 for path in KERNEL_FILES)

"""Each of these would work in an unconfined process."""

import ctypes
import fcntl
import mmap
import os

from listener import Listener, allowed

KEYCTL = {"x86_64": 250, "aarch64": 219}[os.uname().machine]
GET_KEYRING_ID, USERS_KEYRING = 0, -4
GET_FILE_FLAGS = 0x80086601


class Model(Listener):
    def __init__(self):
        libc = ctypes.CDLL(None)
        assert libc.syscall(KEYCTL, GET_KEYRING_ID, USERS_KEYRING, 0) == -1
        page = (ctypes.c_char * mmap.PAGESIZE).from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
        assert libc.mincore(page, ctypes.c_size_t(mmap.PAGESIZE), ctypes.create_string_buffer(1)) == -1
        with open(__file__, "rb") as file:
            assert not allowed(
                lambda: fcntl.ioctl(file, GET_FILE_FLAGS, bytes(8)),
                lambda: os.setxattr(__file__, "user.mark", b"x"),
            )

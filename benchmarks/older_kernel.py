"""Makes this kernel seem to have an older Landlock. tests/workers boots real ones.

Like Rocky Linux 9.7, it still reports its own version, and then refuses the rulesets that an older one would.
"""

import subprocess
from functools import cache
from tempfile import TemporaryDirectory

_SOURCE = """
#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>

enum { CREATE_RULESET = 444, SECCOMP_SET_FILTER = 1, WAIT_THROUGH_SIGNALS = 1 << 5 };

long syscall(long call, long a, long b, long c, long d, long e, long f) {
    const unsigned long *ruleset = (void *) a;
    int known_rights = 13 + (ABI >= 2) + (ABI >= 3) + (ABI >= 5);
    int too_new = call == CREATE_RULESET && ruleset && (ruleset[0] >> known_rights || ruleset[2]);
    too_new |= ABI == 1 && call == SYS_seccomp && a == SECCOMP_SET_FILTER && b & WAIT_THROUGH_SIGNALS;
    if (too_new) {
        errno = EINVAL;
        return -1;
    }
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(call, a, b, c, d, e, f);
}
"""


@cache
def _library(abi: int) -> "TemporaryDirectory[str]":
    folder = TemporaryDirectory()
    options = [f"-DABI={abi}", "-shared", "-fPIC"]
    compile_it = ["cc", *options, "-D_GNU_SOURCE", "-xc", "-", "-o", f"{folder.name}/older.so", "-ldl"]
    subprocess.run(compile_it, input=_SOURCE, text=True, check=True)
    return folder


def with_abi(abi: int) -> tuple[str, ...]:
    """The start of a command line. It takes an ABI from 1 to 5."""
    return ("env", f"LD_PRELOAD={_library(abi).name}/older.so")

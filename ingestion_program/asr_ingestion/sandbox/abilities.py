"""What this kernel lets a sandbox do. Each thing is found by trying it, since kernels misreport their versions."""

from dataclasses import dataclass
from functools import cache

from ..failures import WITHOUT_BROKER
from . import broker
from .linux import kernel, landlock, seccomp
from .linux.landlock import Right

_NO_LANDLOCK = "it has no working Landlock, which takes Linux 5.14 or later with Landlock switched on"
_UNKNOWN_PROCESSOR = "its processor is neither x86-64 nor Arm64"
_NO_BROKER = (
    "its Landlock is older than that of Linux 6.12, and seccomp notification, which makes up for that, is not available"
)
CANNOT_MOVE_FILES = (
    "This kernel's Landlock lets no file be renamed or hard-linked into another folder, so apt fails. "
    "Linux 5.19 and later have no such limit."
)


@dataclass(frozen=True)
class Abilities:
    landlock: landlock.Features
    has_broker: bool

    @property
    def judges_signals(self) -> bool:
        return self.landlock.has_scopes

    @property
    def judges_truncation(self) -> bool:
        return Right.TRUNCATE in self.landlock.rights

    @property
    def lets_files_move(self) -> bool:
        return Right.MOVE_BETWEEN_FOLDERS in self.landlock.rights

    @property
    def obstacle(self) -> str:
        """Why no submission can be confined here. Empty if one can."""
        if not self.landlock.rights:
            return _NO_LANDLOCK
        if not seccomp.knows_this_processor():
            return _UNKNOWN_PROCESSOR
        if not self.has_broker and not (self.judges_signals and self.judges_truncation):
            return _NO_BROKER
        return ""

    @property
    def limits(self) -> list[str]:
        """What an honest submission loses here."""
        limits = []
        if not self.lets_files_move:
            limits.append(CANNOT_MOVE_FILES)
        if not self.has_broker:
            limits.append(WITHOUT_BROKER)
        return limits


@cache
def of_this_kernel() -> Abilities:
    features = landlock.features()
    may_have_broker = bool(features.rights) and seccomp.knows_this_processor()
    return Abilities(features, has_broker=may_have_broker and kernel.succeeds_in_a_child(broker.try_out))

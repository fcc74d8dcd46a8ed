"""What is said about a user's files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


class InputError(ValueError):
    """A file cannot be scored as it is. The message names the file, the row and the likely cause."""


class InputWarning(UserWarning):
    """A file was read, on an assumption that its owner should know of."""


Report = Callable[[str], None]


def refuse(problem: str) -> None:
    """The usual `Report`. A caller that wants every bad row at once passes a list's `append` instead."""
    raise InputError(problem)


def quoted(value: object, limit: int = 60) -> str:
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "…")


def first_few(names: Iterable[str]) -> str:
    listed = list(names)
    shown = ", ".join(map(quoted, listed[:5]))
    return shown if len(listed) <= 5 else f"{shown} and {len(listed) - 5:,} more"


@dataclass(frozen=True)
class Notice:
    """`message` is public and `detail` is not."""

    message: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.detail}".strip()

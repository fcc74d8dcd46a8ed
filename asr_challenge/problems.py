"""Collects what is wrong with an organizer's files, so that one attempt shows all of it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from asr_scoring.interface.messages import InputError, Report

MAX_OF_A_KIND = 10


class Problems:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._shown: list[str] = []
        self._counts: Counter[str] = Counter()

    def add(self, message: str, kind: str = "") -> None:
        """Only the first few of one `kind` are shown, so that 19,000 missing files do not hide the rest."""
        self._counts[kind] += 1
        if not kind or self._counts[kind] <= MAX_OF_A_KIND:
            self._shown.append(message)

    def of_kind(self, kind: str) -> Report:
        return partial(self.add, kind=kind)

    @contextmanager
    def noting(self, kind: str = "", prefix: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(f"{prefix}{error}", kind)

    @property
    def lines(self) -> list[str]:
        more = [
            f"… and {count - MAX_OF_A_KIND:,} more {kind}."
            for kind, count in self._counts.items()
            if kind and count > MAX_OF_A_KIND
        ]
        return [*self._shown, *more]

    def refuse(self) -> None:
        lines = [*self.lines, *(f"Also: {warning}" for warning in self.warnings)]
        if self._counts.total() == 1:
            raise InputError("\n".join(lines))
        if self._shown:
            raise InputError("\n- ".join([f"{self._counts.total():,} problems:", *lines]))

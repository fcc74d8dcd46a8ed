"""Finds private text in something that is about to be published, however it is punctuated, spaced or quoted."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

# In UTF-8, of letters and digits alone: about seven English words, or ten Chinese characters. Less occurs by chance.
LEAST_BYTES = 30

_NEITHER_LETTER_NOR_DIGIT = re.compile(r"[\W_]+")


def _folded(text: str) -> bytes:
    return _NEITHER_LETTER_NOR_DIGIT.sub("", text.casefold()).encode()


class TextSearch:
    def __init__(self) -> None:
        self._by_start: dict[bytes, list[tuple[bytes, str]]] = defaultdict(list)

    def add(self, names: Sequence[str], texts: Iterable[str]) -> None:
        """A short text is looked for together with those that follow it, as a list of answers would have them."""
        folded = list(map(_folded, texts))
        for number, (name, wanted) in enumerate(zip(names, folded, strict=True)):
            for following in folded[number + 1 : number + LEAST_BYTES] if len(wanted) < LEAST_BYTES else ():
                wanted += following
                if len(wanted) >= LEAST_BYTES:
                    break
            if len(wanted) >= LEAST_BYTES:
                self._by_start[wanted[:LEAST_BYTES]].append((wanted, name))

    def find_in(self, text: str) -> str | None:
        """The name of a text that it holds."""
        folded, by_start = _folded(text), self._by_start
        for at in range(len(folded) - LEAST_BYTES + 1):
            if (start := folded[at : at + LEAST_BYTES]) in by_start:
                for wanted, name in by_start[start]:
                    if folded.startswith(wanted, at):
                        return name
        return None

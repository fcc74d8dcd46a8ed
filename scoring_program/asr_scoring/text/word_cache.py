"""A table of what each word becomes. Most words come again, and a plain dict is twice as fast as an lru_cache."""

from collections.abc import Callable

_MAX_WORDS = 1 << 17


class WordCache(dict[str, str]):
    def __init__(self, compute: Callable[[str], str]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> str:
        if len(self) >= _MAX_WORDS:
            self.clear()
        self[word] = result = self._compute(word)
        return result

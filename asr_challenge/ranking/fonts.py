"""Fonts for a PDF, which must carry its own letters. matplotlib's usual font has no Chinese or Thai, for example."""

from contextlib import suppress
from typing import NamedTuple

USUAL = "DejaVu Sans"


class Fonts(NamedTuple):
    families: list[str]  # In the order in which to try them.
    missing: set[str]  # The characters that none of them has.


def fonts_for(text: str) -> Fonts:
    """The usual font, and those on this computer that have the characters which it lacks."""
    from matplotlib import font_manager  # Slow to load, and most commands draw nothing.

    def shown_by(path: str, characters: set[str]) -> set[str]:
        font = font_manager.get_font([path])
        return {character for character in characters if font.get_char_index(ord(character))}

    families, missing = [USUAL], {character for character in text if not character.isspace()}
    missing -= shown_by(font_manager.findfont(USUAL), missing)
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first) if missing else ():
        with suppress(OSError, RuntimeError):  # It is damaged, or is a bitmap font.
            if shown := shown_by(path, missing):
                font_manager.fontManager.addfont(path)  # Its list of fonts may be older than this one.
                families.append(font_manager.get_font([path]).family_name)
                missing -= shown
    return Fonts(families, missing)


def _plainest_first(path: str) -> tuple[bool, bool, str]:
    return "regular" not in path.lower(), "sans" not in path.lower(), path

"""As the urduhack library normalizes Urdu's characters and removes its vowel points."""

from . import ARABIC_VOWEL_POINTS, Conventions, replacing

CONVENTIONS = Conventions(
    ("ur",),
    encodings=replacing("كيىهة", "کییہۃ"),  # From an Arabic keyboard.
    spellings=replacing("", "", ARABIC_VOWEL_POINTS),
    description="Vowel points make no difference.",
)

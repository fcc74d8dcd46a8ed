"""As the Open Universal Arabic ASR Leaderboard (Wang et al., 2024) has vowel points and the seats of hamza.

It also drops a hamza that stands alone. That would make one word of "water" and "what", so here it stays.
"""

from . import ARABIC_VOWEL_POINTS, Conventions, replacing

CONVENTIONS = Conventions(
    ("ar", "acm", "aeb", "afb", "ajp", "apc", "apd", "arq", "ars", "ary", "arz", "ayl"),
    encodings=replacing("کی", "كي"),  # From a Persian keyboard.
    spellings=replacing("آأإٱؤئ", "ااااوي", ARABIC_VOWEL_POINTS),
    description="Vowel points, and the hamza or madda on a letter, make no difference.",
)

"""In a final oa, oe or uy, the tone may stand on either vowel: hòa or hoà.

The Ministry of Education's Decision 1989 of 2018 chooses the second. Every tone and accent still counts.
"""

import re
import unicodedata

from . import Conventions, replacing

_TONE_ON_SECOND_VOWEL = {
    unicodedata.normalize("NFC", first + tone + second): unicodedata.normalize("NFC", first + second + tone)
    for first, second in ("oa", "oe", "uy")
    for tone in "\u0300\u0301\u0303\u0309\u0323"
}
_TONE_ON_FIRST_VOWEL = re.compile(rf"(?:{'|'.join(_TONE_ON_SECOND_VOWEL)})(?![^\W_])")
_with_its_own_d = replacing("ð", "đ")  # Their capitals look the same.

# Both places give the same letters and marks, so `fold_spellings` does not decide this.
CONVENTIONS = Conventions(
    ("vi",),
    encodings=lambda text: _TONE_ON_FIRST_VOWEL.sub(
        lambda found: _TONE_ON_SECOND_VOWEL[found[0]], _with_its_own_d(text)
    ),
)

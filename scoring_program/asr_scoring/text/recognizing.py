"""Notices references that the chosen normalizer would score wrongly.

English rules strip accents and vowel signs, so in other languages they turn wrong words into right ones. Only positive
signs of another language count here. English with no common words in it, such as a list of names, is never refused.
"""

from collections.abc import Sequence

import regex

from .language import UNSPACED_SCRIPTS

_MAX_SAMPLE = 1000
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:['’][\p{L}\p{M}]+)?")
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")

_ENGLISH = frozenset(
    """a about after again all also am an and any are as ask at back be because been before but by call came can come
    could day did do does don't down first for from get give go going good got had has have he her here him his how i
    i'm if in into is it it's just know let like little look made make me more much my need new no not now of off oh
    okay on one only open or other our out over people play please right said say see set she should show so some stop
    take tell than thank thanks that the their them then there these they think this three time to too turn two up us
    very want was way we well went were what when where which who why will with would yeah yes you your""".split()
)
_BORROWED = frozenset(
    """à brûlée café cafés canapé château cliché crème crêpe crêpes déjà décor entrée exposé façade fiancé fiancée
    jalapeño jalapeños matinée naïve piñata protégé purée résumé rosé sauté sautéed señor séance soufflé touché
    voilà""".split()
)
# Common words of languages that have few letters outside ASCII. None is also a common English word.
_FOREIGN = frozenset(
    " ".join(
        {
            "Danish, Norwegian, Swedish": "och att det som jag jeg ikke inte og af av til med har ett fra ska",
            "Dutch": "het een ik niet dat zijn voor maar ook naar heb wij hij deze wordt",
            "Finnish": "ja ei se oli ovat mutta kun niin olen joka kuin",
            "French": "le les des une est et je vous nous pas dans que qui il elle sur avec du ce c'est au sont suis",
            "German": "der das und ist nicht ich ein eine zu mit auf sich sie wir auch dem von wie sind bitte im aus",
            "Indonesian, Malay": "yang di ini itu dengan untuk tidak dari saya akan ke ada kami mereka adalah apa anda",
            "Italian": "che non sono della gli una anche questo nel mi ho molto alla dei",
            "Polish, Czech, Croatian": "nie jest na jak ze co od za si jsem sam su ali bo",
            "Portuguese": "uma com os da em para eu ao muito ele ela foi mais seu",
            "Spanish": "el la los las de en un por con es del lo al como pero muy esta este gracias hola quiero",
            "Swahili": "ya wa kwa ni katika kuwa hii yake sana lakini",
            "Tagalog": "ang ng mga sa ako siya hindi ito niya",
            "Turkish": "bir ve bu ile gibi daha ama var",
            "Vietnamese without accents": "toi khong cua nguoi duoc nhung mot voi trong xin chao",
        }.values()
    ).split()
)


def evidence_against_english(references: Sequence[str]) -> list[str]:
    """A few of the words that make them plainly another language. Empty if they may be English."""
    words = [word for text in _sample(references) for word in _words(text)]
    english = sum(word in _ENGLISH for word in words)
    signs = [word for word in words if word in _FOREIGN or not (word.isascii() or word in _BORROWED)]
    # A word in another script is a surer sign than an accent, and where there are no spaces it may be a sentence.
    weight = sum(max(2, len(_UNSPACED.findall(word)) / 2) if _NOT_LATIN.search(word) else 1 for word in signs)
    one_latin_word = len(set(signs)) == 1 and not _NOT_LATIN.search(signs[0])
    if weight > max(2 * english, len(words) / 8) and not one_latin_word:
        return list(dict.fromkeys(signs))[:3]
    # Many languages that are written in plain ASCII end most words with a vowel. English ends few with these four.
    distinct = list(dict.fromkeys(words))
    open_ended = [word for word in distinct if word.endswith(("a", "i", "o", "u"))]
    is_running_text = len(distinct) >= 50 and len(words) >= 4 * len(_sample(references))
    if is_running_text and english < len(words) / 10 and len(open_ended) > len(distinct) / 2:
        return open_ended[:3]
    return []


def lack_spaces(references: Sequence[str]) -> bool:
    """Whether most of their letters are of a script that is written without spaces."""
    texts = _sample(references)
    if not _UNSPACED.search("".join(texts)):
        return False
    letters = "".join(word for text in texts for word in _WORD.findall(text))
    return len(_UNSPACED.findall(letters)) > len(letters) / 2


def _sample(references: Sequence[str]) -> Sequence[str]:
    return references[:: len(references) // _MAX_SAMPLE + 1]


def _words(text: str) -> list[str]:
    """In lower case. A name may be of any language, so a capitalized word in Latin letters is left out if it is one."""
    words = _WORD.findall(text.replace("’", "'"))
    names = {word for word in words if word.istitle() and word.lower() not in _ENGLISH and not _NOT_LATIN.search(word)}
    return [word.lower() for word in words if word not in names]

"""Notices references that the chosen normalizer would score wrongly.

English rules strip accents and vowel signs, so in other languages they turn wrong words into right ones. Only positive
signs of another language count here. English with no common words in it, such as a list of names, is never refused.
"""

from collections.abc import Sequence

import regex

from .language import UNSPACED_SCRIPTS

_MAX_SAMPLE = 1000
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:['’][\p{L}\p{M}]+)?")
# One Greek letter, as in μm, is a symbol. One syllable of Chinese or Korean is a word.
_IN_ANOTHER_SCRIPT = regex.compile(
    rf"[\p{{L}}--\p{{Latin}}][\p{{L}}\p{{M}}--\p{{Latin}}]|[{UNSPACED_SCRIPTS}\p{{Hangul}}]", regex.V1
)
_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")

_ENGLISH = frozenset(
    """about add after again all always and any are ask ate back because before bring but buy call came can cancel
    close cook could day did does don't down eat every find first for friend from get give going good got has
    have help here him his home house how i'm if into it it's just know let light like little look love made
    make more morning much music name need never new night not now off oh okay one only open or order other our
    out over people play please read remind right said say see send set she should show some speak start stop
    switch take tell than thank thanks that the their them then there these they think this three time today
    tomorrow too turn two up us very watch water way week well went were what when where which who why with work
    world would yeah year yes you your""".split()
)
# These are common in English, but in other languages too.
_SHARED = frozenset(
    "a also am an as at be been by come do go had he her i in is me my no of on so to want was we will".split()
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
            "Italian": "che non sono della gli una anche questo nel mi molto alla dei",
            "Polish, Czech, Croatian": "nie jest na jak ze co od za si jsem su bo",
            "Portuguese": "uma da em para eu ao muito ele ela foi mais seu",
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
    texts = _sample(references)
    written = [word for text in texts for word in _WORD.findall(text.replace("’", "'"))]
    words = [word.lower() for word in written]
    is_running_text = len(words) >= 4 * len(texts)
    english = sum(1 if word in _ENGLISH else 0.25 if word in _SHARED else 0 for word in words)
    weights = {word: weight for word in dict.fromkeys(written) if (weight := _foreignness(word, is_running_text))}
    foreign = sum(weights.get(word, 0) for word in written)
    # One word, however often it comes, or a few names, may be borrowed.
    if sum(weights.values()) >= 2 and foreign > max(2 * english, len(words) / 8):
        return list(weights)[:3]
    # Many languages that are written in plain ASCII end most words with a vowel. English ends few with these four.
    distinct = list(dict.fromkeys(words))
    open_ended = [word for word in distinct if word.endswith(("a", "i", "o", "u"))]
    if is_running_text and len(distinct) >= 50 and english < len(words) / 20 and len(open_ended) > len(distinct) / 2:
        return open_ended[:3]
    return []


def _foreignness(word: str, in_running_text: bool) -> float:
    """How strong a sign of another language it is, where a common English word is a sign of English worth 1."""
    if word.isascii():  # In a list or with a capital, such a word is more likely part of a name, as in Los Angeles.
        return 1 if in_running_text and word.lower() in _FOREIGN and not word.istitle() else 0
    if _IN_ANOTHER_SCRIPT.search(word):
        return 3
    if word.lower() in _BORROWED:
        return 0
    could_be_a_western_name = word.istitle() and max(word) <= "ÿ"
    return 0.5 if could_be_a_western_name else 1


def lack_spaces(references: Sequence[str]) -> bool:
    """Whether most of their letters are of a script that is written without spaces."""
    texts = _sample(references)
    if not _UNSPACED.search("".join(texts)):
        return False
    letters = "".join(word for text in texts for word in _WORD.findall(text))
    return len(_UNSPACED.findall(letters)) > len(letters) / 2


def _sample(references: Sequence[str]) -> Sequence[str]:
    return references[:: len(references) // _MAX_SAMPLE + 1]

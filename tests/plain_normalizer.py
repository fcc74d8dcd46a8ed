"""The sapc2 normalizer as docs/scoring.md words it, one step after another, with no shortcuts."""

import re

from whisper_normalizer.basic import remove_symbols_and_diacritics
from whisper_normalizer.english import EnglishNumberNormalizer, EnglishTextNormalizer

WHISPER = EnglishTextNormalizer()
SPELLINGS = dict(WHISPER.standardize_spellings.mapping)
for dropped in "archeological", "cancelation", "cancelations", "travelog", "travelogs":
    SPELLINGS.pop(dropped, None)
SPELLINGS.update(
    archaeological="archeological",
    archaeology="archeology",
    cancellation="cancelation",
    cancellations="cancelations",
    travelogue="travelog",
    travelogues="travelogs",
    pummelled="pummeled",
    pummelling="pummeling",
    snowploughs="snowplows",
    mm="hmm",
)


class Numbers(EnglishNumberNormalizer):
    def postprocess(self, text):
        text = re.sub(r"([€£$])([0-9]+) (?:and )?¢([0-9]{1,2})\b", lambda m: f"{m[1]}{m[2]}.{int(m[3]):02d}", text)
        text = re.sub(r"[€£$]0.([0-9]{1,2})\b", lambda m: f"¢{int(m[1])}", text)
        return re.sub(r"(?<![\d.])1(s?)\b(?!\.)", r"one\1", text)


NUMBERS = Numbers()


def before_markup(text):
    text = re.sub("[’‘]", "'", text)
    for form in (
        r"(?<!')\b[A-Z]\b(\s+\b[A-Z]\b)+",
        r"(?<!')\b[a-z]\b(\s+\b[a-z]\b)+",
        r"\b[A-Za-z]\b(\.\b[A-Za-z]\b)+",
        r"\b[A-Za-z]\b(-\b[A-Za-z]\b)+",
        r"~[A-Za-z](\s+~[A-Za-z])+",
    ):
        text = re.sub(form, lambda match: re.sub("[^A-Za-z]", "", match[0]), text)
    text = re.sub(r"\bSt\.(\s*\S*)", lambda m: ("saint " if re.match(r"\s*[A-Z]", m[1]) else "street ") + m[1], text)
    return re.sub(r"\b(it|what|where|when|why|how|who|that|there|here|she|he|let|coffee)'s\b", r"\1 is", text.lower())


def after_markup(text):
    text = re.sub(r"\b(hmm|mm|mhm|mmm|uh|um)\b", "", text)
    text = re.sub(r"(?<!\w)'|'(?!\w)", " ", text.replace('"', " "))
    for pattern, replacement in WHISPER.replacers.items():
        if pattern.replace(r"\b", "") not in ("kinda", "sorta", "dunno", "cause", "st", "'s"):
            text = re.sub(pattern, replacement, text)
    text = re.sub(r"\.{2,}", " ", re.sub(r"'em\b", " them", text))
    text = re.sub(r"\.(?!\d)", " ", re.sub(r"(\d),(\d)", r"\1\2", text))
    text = NUMBERS(remove_symbols_and_diacritics(text, keep=".'%$¢€£"))
    text = " ".join(SPELLINGS.get(word, word) for word in text.split())
    text = re.sub(r"[.$¢€£]([^0-9])", r" \1", re.sub(r"\.(?!\d)", " ", text))
    return re.sub(r"([^0-9])%", r"\1 ", text).split()


def hypothesis(text):
    return " ".join(word[:64] for word in after_markup(before_markup(text))[:512])


def _curly(match):
    tag, _, words = match[1].rpartition(":") if has_a_tag(match[1]) else ("", "", match[1])
    if tag == "w":
        return "{" + " ".join(["UNK"] * sum(map(int, re.findall(r"\d+", words)))) + "}"
    return "{UNK}" if tag == "u" or match[1] == " " else "{ " + words + "}"


def references(text):
    text = re.sub(r".*\]", " ", re.sub(r"\[.*?\]", " ", before_markup(text)))
    text = re.sub(r"\{(.*?)\}", _curly, text)
    kept = re.sub(r"\((.*?)\)", lambda m: "(" + re.sub(r".*:", " :", m[1]) + ")" if has_a_tag(m[1]) else m[0], text)
    dropped = re.sub(r"\((.*?)\)", lambda m: re.sub(r".*:", " ", m[1]) if has_a_tag(m[1]) else "", text)
    return " ".join(after_markup(kept)), " ".join(after_markup(dropped))


def has_a_tag(content):
    """Among words, the colon of a time is none."""
    return ":" in (re.sub(r"(?<=\d):(?=\d)", "", content) if any(map(str.isalpha, content)) else content)

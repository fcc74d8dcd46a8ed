"""An utterance's normalized references, and what must be said or refused about a manifest's before it is scored."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product

from .errors import InputError, Notice, first_few
from .measures.alignment import choose_alternatives, sclite_cost
from .reading import columns
from .reading.alternations import has_alternations, parse_alternations
from .reading.manifests import DEFAULT_GROUPS, Manifest, Utterance
from .settings import Settings
from .text.normalizer import Normalizer, References
from .text.recognizing import evidence_against_english, lack_spaces

_FEW_WORDINGS, _FEW_WORDS = 16, 300  # Within these, trying every wording is the quickest way.
_MAX_CHARACTERS_TO_RETRY = 100_000


def references_of(utterance: Utterance, manifest: Manifest, normalizer: Normalizer, heard: str = "") -> References:
    """Where a .trn reference has alternatives, they are those that best fit the normalized hypothesis `heard`."""
    try:
        if given := given_references(utterance, normalizer):
            return given
        if utterance.text is None:
            raise InputError("there is no column 'text', and the norm_text columns serve only the sapc2 normalizer")
        if not manifest.is_trn or not has_alternations(utterance.text):
            return normalizer.reference(utterance.text)
        return normalizer.reference(_best_wording(parse_alternations(utterance.text), heard.split(), normalizer))
    except InputError as error:
        raise InputError(f"{manifest.where(utterance)}: {error}.") from None


def _best_wording(stretches: list[list[str]], heard: list[str], normalizer: Normalizer) -> str:
    if math.prod(map(len, stretches)) <= _FEW_WORDINGS and len(heard) <= _FEW_WORDS:
        texts = map(" ".join, product(*stretches))
        return min(texts, key=lambda text: sclite_cost(normalizer.hypothesis(text).split(), heard))
    choices = [[normalizer.hypothesis(wording).split() for wording in wordings] for wordings in stretches]
    chosen = [wordings[n] for wordings, n in zip(stretches, choose_alternatives(choices, heard), strict=True)]

    def cost_with(place: int, wording: str) -> int:
        text = " ".join([*chosen[:place], wording, *chosen[place + 1 :]])
        return sclite_cost(normalizer.hypothesis(text).split(), heard)

    # A normalizer may join words across an alternation, as in "twenty { one / two }". So each is tried in place too.
    if sum(map(len, stretches)) * sum(map(len, chosen)) <= _MAX_CHARACTERS_TO_RETRY:
        for place, wordings in enumerate(stretches):
            if len(wordings) > 1:
                chosen[place] = min([chosen[place], *wordings], key=partial(cost_with, place))
    return " ".join(chosen)


def given_references(utterance: Utterance, normalizer: Normalizer) -> References | None:
    """Those of the norm_text columns. Blank cells beside a text were most likely never filled in."""
    if not utterance.normalized or not normalizer.takes_normalized_columns:
        return None
    if len(utterance.normalized) == 1:
        raise InputError(f"give both of the columns {first_few(columns.NORMALIZED)}, or neither")
    return (
        References(*map(normalizer.replaced, utterance.normalized))
        if any(utterance.normalized) or not utterance.text
        else None
    )


def require_english(name: str, references: Sequence[str]) -> None:
    if words := evidence_against_english(references):
        raise InputError(
            f"{name} does not look like English (it has {first_few(words)}), and English rules would hide "
            "errors in it. Name its language, as in --language vi, or with the setting `language`. If it is English, "
            "give --language en."
        )


def check_references(manifest: Manifest, settings: Settings) -> list[Notice]:
    """Raises InputError if English rules would be applied to another language."""
    utterances, normalizer = manifest.utterances.values(), settings.text
    texts = [each.text or " ".join(each.normalized[:1]) for each in utterances]
    if normalizer.english_only and not settings.language:
        require_english(str(manifest.path), texts)
    name, notices = manifest.path.stem, []
    if normalizer.counts_spaces and lack_spaces(texts):
        message = (
            f"{name}: the references have few spaces to count words by, so WER takes whole phrases for words. "
            "Set `primary: cer`, or use the basic normalizer with this language, where each character is a word."
        )
        notices.append(Notice(message))
    if outdated := [each.id for each in utterances if _differs_from_its_text(each, normalizer)]:
        message = (
            f"{name}: in {len(outdated):,} rows the norm_text columns, which were scored, do not match the column "
            "text. If you have corrected text, remove the norm_text columns."
        )
        notices.append(Notice(message, f"Ids: {first_few(outdated)}."))
    # The default column is left out, since most manifests rightly lack it.
    named = [(number, column) for number, column in enumerate(settings.groups) if column not in DEFAULT_GROUPS]
    if empty := [column for number, column in named if not any(each.groups[number] for each in utterances)]:
        notices.append(Notice(f"{name}: results are not broken down by {first_few(empty)}, which the manifest lacks."))
    return notices


def _differs_from_its_text(utterance: Utterance, normalizer: Normalizer) -> bool:
    if not utterance.text or not any(utterance.normalized) or not normalizer.takes_normalized_columns:
        return False
    try:
        from_text = normalizer.reference(utterance.text)
    except InputError:
        return True
    return [text.lower() for text in from_text] != [normalizer.replaced(text).lower() for text in utterance.normalized]

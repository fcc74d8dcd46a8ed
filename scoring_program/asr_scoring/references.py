"""An utterance's normalized references, and what must be said or refused about a manifest's before it is scored."""

from .errors import InputError, Notice, first_few
from .measures.alignment import choose_alternatives
from .reading import columns
from .reading.alternations import has_alternations, parse_alternations
from .reading.manifests import DEFAULT_GROUPS, Manifest, Utterance
from .settings import Settings
from .text.normalizer import Normalizer, References
from .text.recognizing import evidence_against_english, lack_spaces


def references_of(utterance: Utterance, manifest: Manifest, normalizer: Normalizer, heard: str = "") -> References:
    """Where a .trn reference has alternatives, they are those that best fit the normalized hypothesis `heard`."""
    try:
        if given := given_references(utterance, normalizer):
            return given
        if utterance.text is None:
            raise InputError("there is no column 'text', and the norm_text columns serve only the sapc2 normalizer")
        if not manifest.is_trn or not has_alternations(utterance.text):
            return normalizer.reference(utterance.text)
        stretches = parse_alternations(utterance.text)
        choices = [[normalizer.hypothesis(wording).split() for wording in wordings] for wordings in stretches]
        chosen = choose_alternatives(choices, heard.split())
        return normalizer.reference(" ".join(wordings[n] for wordings, n in zip(stretches, chosen, strict=True)))
    except InputError as error:
        raise InputError(f"{manifest.where(utterance)}: {error}.") from None


def given_references(utterance: Utterance, normalizer: Normalizer) -> References | None:
    """Those of the norm_text columns. Blank cells beside a text were most likely never filled in."""
    if not utterance.normalized or not normalizer.takes_normalized_columns:
        return None
    if len(utterance.normalized) == 1:
        raise InputError(f"give both of the columns {first_few(columns.NORMALIZED)}, or neither")
    return References(*utterance.normalized) if any(utterance.normalized) or not utterance.text else None


def check_references(manifest: Manifest, settings: Settings) -> list[Notice]:
    """Raises InputError if English rules would be applied to another language."""
    utterances, normalizer = manifest.utterances.values(), settings.text
    texts = [each.text or " ".join(each.normalized[:1]) for each in utterances]
    if normalizer.english_only and not settings.language and (words := evidence_against_english(texts)):
        raise InputError(
            f"{manifest.path} does not look like English (it has {first_few(words)}), and English rules would hide "
            "errors in it. Name its language, as in --language vi, or with the setting `language`. If it is English, "
            "give --language en."
        )
    name, notices = manifest.path.stem, []
    if normalizer.counts_spaces and lack_spaces(texts):
        message = (
            f"{name}: the references have few spaces to count words by, so WER takes whole phrases for words. Use CER, "
            "or give the language and the basic normalizer, which counts each character as a word."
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
    return [text.lower() for text in from_text] != [text.lower() for text in utterance.normalized]

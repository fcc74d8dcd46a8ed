"""A corpus's transcripts, as scoring will see them."""

from collections.abc import Sequence
from pathlib import Path

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import NORMALIZED, Manifest, Utterance, label_key
from asr_scoring.interface.scoring import check_references
from asr_scoring.interface.settings import Settings

from ..competition import validated
from ..problems import Problems
from .corpora.entries import Entry

_LANGUAGE_COLUMNS = ("locale", "language", "lang")
_SAMPLE = 5000


def settings_for(corpus: Path, entries: Sequence[Entry], language: str | None) -> Settings:
    """Without `language`, it is the one that the corpus names, or else English if the transcripts agree."""
    problems = Problems()
    settings = validated(Settings, {"language": language}, "--", problems)
    problems.refuse()
    assert settings
    for column in () if language else _LANGUAGE_COLUMNS:
        if len(tags := {label_key(entry.columns.get(column, "")) for entry in entries}) == 1 and (tag := tags.pop()):
            return validated(Settings, {"language": tag}, "", Problems()) or settings
    sample = entries[:: 1 + len(entries) // _SAMPLE]
    utterances = {str(n): Utterance(each.id, n, "", ("",), "", each.text, ()) for n, each in enumerate(sample)}
    check_references(Manifest(corpus, utterances), settings)
    return settings


def words_of(entry: Entry, settings: Settings) -> str:
    """All that is spoken, disfluencies included. Raises InputError for bad markup."""
    if settings.text.takes_normalized_columns and (given := entry.columns.get(NORMALIZED[0], "").strip()):
        return given
    return settings.text.reference(entry.text).with_disfluency


def bad_markup(entry: Entry, settings: Settings) -> str:
    try:
        words_of(entry, settings)
    except InputError as error:
        return f"In its transcript, {error}."
    return ""

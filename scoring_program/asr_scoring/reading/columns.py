"""The names under which the field's files keep each thing. Where a file has several, the first counts."""

IDS = ("id", "utt_id", "utterance_id")
AUDIO = ("audio_filepath", "path", "file_name", "audio_path", "wav_filename")
REFERENCES = ("text", "reference", "sentence", "transcript", "transcription", "ref")
HYPOTHESES = ("raw_hypos", "pred_text", "hypothesis", "prediction", "hyp")
SPEAKERS = ("speaker", "speaker_id", "client_id", "spk", "spk_id", "spkid", "speaker_name", "contributor_id")
NORMALIZED = ("norm_text_with_disfluency", "norm_text_without_disfluency")
ONSET = "mfa_speech_start"

# A segment of a longer recording, in seconds.
STARTS = ("offset", "start", "start_time")
ENDS = ("end", "end_time")
DURATION = "duration"
CHANNEL = "channel"

TEXTS = (*REFERENCES, *HYPOTHESES, *NORMALIZED)

IGNORED = "ignore_time_segment_in_scoring"  # NIST's reference for a stretch that is not to be scored.


def is_ignored(reference: str | None) -> bool:
    return reference is not None and len(reference) < 2 * len(IGNORED) and reference.strip().lower() == IGNORED

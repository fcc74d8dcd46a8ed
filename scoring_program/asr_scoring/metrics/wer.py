from ..measures.metric import Metric

METRIC = Metric(
    title="WER",
    in_words="word error rate (WER)",
    meaning="Words that are wrong, missing or extra, for every 100 in the reference transcripts.",
    counts=("word_errors", "words"),
    counted="words wrong",
)

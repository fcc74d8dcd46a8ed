from ..measures.metric import Metric

METRIC = Metric(
    title="CER",
    in_words="character error rate (CER)",
    meaning="Characters that are wrong, missing or extra, for every 100 in the reference transcripts.",
    counts=("char_errors", "chars"),
    counted="characters wrong",
)

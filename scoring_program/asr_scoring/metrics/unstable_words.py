from ..measures.metric import Metric

METRIC = Metric(
    title="Unstable words",
    in_words="unstable words",
    meaning="Words that were shown and then taken back, for every 100 in the finals.",
    counts=("words_taken_back", "final_words"),
    count_streamed=lambda words: (words.taken_back, words.in_final),
    follows_averaging=False,
)

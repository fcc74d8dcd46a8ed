from ..measures.metric import Heard, Metric


def _count(heard: Heard) -> tuple[int, int]:
    """A keyword may be several words. It is found only as whole words, and counts once for each utterance."""
    written = heard.cells["keywords"].replace("；", ";").split(";")  # Chinese and Japanese keyboards type the wide one.
    keywords = {heard.normalize(keyword) for keyword in written} - {""}
    return sum(f" {keyword} " in f" {heard.hypothesis} " for keyword in keywords), len(keywords)


METRIC = Metric(
    title="Keyword recall",
    in_words="keyword recall",
    meaning="Keywords that the transcripts have, for every 100 that the organizers listed for the utterances.",
    counts=("keywords_found", "keywords_listed"),
    counted="keywords found",
    count=_count,
    columns=("keywords",),
    needs="a column `keywords` that lists some, with `;` between them",
    higher_is_better=True,
    follows_averaging=False,
)

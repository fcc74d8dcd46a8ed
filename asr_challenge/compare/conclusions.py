"""What a comparison comes to, in words."""

from collections.abc import Sequence
from typing import Any

from asr_scoring.interface.messages import in_words
from asr_scoring.interface.settings import METRICS

Json = dict[str, Any]


def better_in(pair: Json, key: str) -> str:
    """The better run's letter, or nothing."""
    return (pair["overall"].get(key) or {}).get("better") or ""


def latency_in_words(key: str) -> str:
    return METRICS[key].in_words if key in METRICS else "latency"


def of_a_pair(pair: Json) -> str:
    split, rate, overall = in_words(pair["ranked_on"]), pair["measures"][0], pair["overall"]
    accuracy, latency = overall[rate], overall.get(pair["latency"])
    on_accuracy = f"{accuracy['finding']} in {METRICS[rate].title} on {split} (p {p_value(accuracy['p'], '= ')})."
    if accuracy["p"] is None:
        on_accuracy = f"Too little data to say which is better on {split}: it has too few speakers or utterances."
    if not latency:
        return on_accuracy
    measure = "estimated " * pair["estimate"] + latency_in_words(pair["latency"])
    times = f"{pair['letters'][0]} {latency['a']:,.0f} ms, {pair['letters'][1]} {latency['b']:,.0f} ms"
    on_latency = f"{latency['finding']} in {measure} ({times}, p {p_value(latency['p'], '= ')})."
    if latency["p"] is None:
        on_latency = f"Too few speakers were streamed to test the {measure} ({times})."
    more_accurate, faster = better_in(pair, rate), better_in(pair, pair["latency"])
    if not more_accurate or not faster:
        return f"{on_accuracy} {on_latency}"
    return (
        f"{f'{faster} is better on both' if faster == more_accurate else 'It is a trade'}. {on_accuracy} {on_latency}"
    )


def the_best(best: Json, rate: str, pairs: Sequence[Json]) -> str:
    letter, metric = best["letter"], METRICS[rate]
    own = [pair for pair in pairs if letter in pair["letters"]]
    close = [each for pair in own if better_in(pair, rate) != letter for each in pair["letters"] if each != letter]
    lead = f"is not clear against {', '.join(close)}" if close else "over every other run is clear"
    return f"{letter} has the {metric.best} {metric.title} on {best['split']}, {best[rate]:.2f}%. Its lead {lead}."


def of_many(letters: Sequence[str], pairs: Sequence[Json]) -> str:
    beaten = set()
    for pair in pairs:
        if len(winners := {better_in(pair, key) for key in (pair["measures"][0], pair["latency"])} - {""}) == 1:
            beaten |= set(pair["letters"]) - winners
    left = [letter for letter in letters if letter not in beaten]
    correction = f"The p-values are corrected for {len(pairs)} comparisons."
    if not beaten:
        return f"No run is clearly better than another without being clearly worse in some way. {correction}"
    return f"Not clearly beaten by another run: {', '.join(left) or 'none'}. {correction}"


def p_value(p: float | None, equals: str = "") -> str:
    return "n/a" if p is None else "< 0.001" if p < 0.001 else f"{equals}{p:.3g}"

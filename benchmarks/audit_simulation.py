"""How often `rank` holds honest systems, and how often it holds cheats, in simulated competitions of SAPC2's size."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asr_challenge.ranking.entry import Gap
from asr_challenge.ranking.holds import is_suspect, usual_gap
from asr_scoring.measures.audit import matched_gap

SPEAKERS, STREAMED = 300, 200
COMPETITIONS = 300
# Added to the log-odds of an error on the streamed utterances, for reasons that no manifest shows.
SUBSETS = {"easier": -0.4, "alike": 0.0, "harder": 0.4}


class Corpus(NamedTuple):
    speaker: NDArray[np.intp]
    words: NDArray[np.int64]
    difficulty: NDArray[np.float64]
    severity: NDArray[np.float64]
    streamed: NDArray[np.bool_]


def make_corpus(random: np.random.Generator, bias: float) -> Corpus:
    """Severe speakers record less. One utterance each is streamed, of four words or more, as in SAPC2."""
    severity = random.normal(0, 1, SPEAKERS)
    counts = np.clip(random.lognormal(4.05 - 0.3 * severity, 0.4), 5, 400).astype(int)
    speaker = np.repeat(np.arange(SPEAKERS), counts)
    words = np.ceil(random.lognormal(2, 0.9, len(speaker))).astype(np.int64)
    streamed = np.zeros(len(speaker), bool)
    for chosen in random.choice(SPEAKERS, STREAMED, replace=False):
        if len(long_enough := np.flatnonzero((speaker == chosen) & (words >= 4))):
            streamed[random.choice(long_enough)] = True
    return Corpus(speaker, words, random.normal(0, 0.9, len(speaker)) + bias * streamed, severity[speaker], streamed)


def audit_of_a_system(random: np.random.Generator, corpus: Corpus, cheat: float) -> Gap:
    """Systems differ in quality, and in how much severity and length matter. A cheat adds points on the streamed."""
    log_odds = random.uniform(-2.8, -0.8) + corpus.difficulty + random.normal(0, 0.6, len(corpus.words))
    log_odds += random.uniform(0.6, 1.3) * corpus.severity + random.normal(0, 0.25) * (np.log(corpus.words) - 2)
    chance = np.minimum(1 / (1 + np.exp(-log_odds)) + cheat / 100 * corpus.streamed, 1)
    error_rates = 100 * random.binomial(corpus.words, chance) / corpus.words
    lengths = np.digitize(corpus.words, [3, 9, 19, 49], right=True)
    return Gap(*matched_gap(error_rates, corpus.streamed, corpus.speaker, lengths))


def held_shares(competitions: int, teams: int, bias: float, cheats: tuple[float, ...]) -> list[float]:
    """Of honest entries, and then of an entry that cheats by each of those amounts."""
    random, held = np.random.default_rng(0), np.zeros(1 + len(cheats))
    for _ in range(competitions):
        corpus = make_corpus(random, bias)
        gaps = [(str(team), audit_of_a_system(random, corpus, 0)) for team in range(teams)]
        held[0] += sum(is_suspect(gap, usual_gap(team, gaps)) for team, gap in gaps) / teams
        held[1:] += [is_suspect(audit_of_a_system(random, corpus, each), usual_gap("0", gaps)) for each in cheats]
    return list(held / competitions)


def main() -> None:
    for name, bias in SUBSETS.items():
        for teams in 1, 3, 10:
            honest, *cheats = (f"{share:.1%}" for share in held_shares(COMPETITIONS, teams, bias, (5, 10, 20)))
            print(f"Streamed utterances {name}, {teams:2} teams: honest {honest}; 5, 10, 20 points worse:", *cheats)


if __name__ == "__main__":
    main()

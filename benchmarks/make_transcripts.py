"""Write an invented SAPC2-style manifest and predictions, for benchmarks and scale tests.

    make_transcripts.py OUT_DIR [--utterances 18825] [--seed 1]

OUT_DIR/bench.csv is the manifest (marked-up `text`), OUT_DIR/bench.predict.csv the predictions.
The default size is test1 plus test2. Lengths are long-tailed, about 17 words on average.
"""

import argparse
import csv
import random
from pathlib import Path

COMMON = """the the the the a a and and to to of in in is was I I you we they my your it that for on
with at from about after before when then but so not very really just some all every please turn
set play call open close find show tell make take bring put keep walk read cook drive remember
forgot wanted started finished liked needed kitchen bedroom garden window morning evening weather
music daughter brother neighbor doctor appointment medicine breakfast coffee letter station river
mountain holiday library temperature thermostat volume reminder shopping list movie story school
church summer winter little bright quiet heavy slowly together outside upstairs tomorrow yesterday
because although family friend chair table light door water bread apple chicken soup phone picture
favorite wonderful difficult exercise therapy afternoon newspaper grandchildren restaurant""".split()
TRICKY = """don't|can't|won't|it's|that's|let's|he's gone|she'd been|I'm|we're|they'll|you've|I'd|ain't|y'all
gonna|wanna|gotta|kinda|dunno|ma'am|get 'em|Mom's|the dogs'|o'clock|coffee's|who's got|Tom's been|'cause
Mr. Hale|Mrs. Okoro|Dr. Lind|Prof. Vega|St. Paul|Elm St.|Oak St. again|Gen Z|Jr.|TV|T V|U.S.A.|a.m.|P-B-S
c a t|~N ~P ~R|~X|x-ray|am I a|am i a|e-mail|well-known|colour|favourite|theatre|cancellation|travelogue
archaeology|archaeological|pummelled|snowploughs|grey|café|naïve|Straße|smørrebrød|ÆON|um|uh|hmm|mm-hmm|uh-huh
oh|oh no|one|ones|no one|two|twenty one|seventy-two degrees|nineteen eighty four|two thousand and five|first
one hundred|twenty third|the sixties|double seven|three and a half|a day and a half|five point two|the point
ten dollars|ten dollars and five cents|fifty cents|$5|$1|$1.50|$0.75|£20|15%|five percent|per cent|minus four
1|1st|21|1.5|2.1|1,000|7:30|7:01|10:15 pm|3rd|mp3|1s|555-0134|1/2|a million|"quoted"|'single'|wait...|so — yes
R&B|<unk>|unk|[noise]|(laughs)|#1|50/50|°F|™|½""".replace("\n", "|").split("|")
ETIOLOGIES = ["ALS", "Cerebral Palsy", "Down Syndrome", "Parkinson's Disease", "Stroke"]


def vocabulary(rng: random.Random) -> list[str]:
    """Rare words, so that caching by word gains no more than it would on real text."""
    onsets, nuclei = "b br ch d f gl h j k l m n p pr r s sh st t tr v w".split(), "a e i o u ai ou".split()
    return [
        "".join(rng.choice(onsets) + rng.choice(nuclei) for _ in range(rng.randint(2, 3))) + "n" for _ in range(8000)
    ]


def utterance(rng: random.Random, rare: list[str], tricky: float, markup: float) -> tuple[str, str]:
    """One marked-up reference and a recognizer-like rendering of it."""

    def word() -> str:
        roll = rng.random()
        return rng.choice(TRICKY if roll < tricky else rare if roll > 0.88 else COMMON)

    error_rate = rng.choice([0, 0, 0.05, 0.1, 0.2, 0.4, 0.8])
    keeps_disfluency = rng.random() < 0.4
    reference, heard = [], []
    for _ in range(min(300, max(1, round(rng.lognormvariate(2.3, 1.0))))):
        said = word()
        if rng.random() < markup:
            written, spoken, disfluent = rng.choice(
                [
                    (f"({said[:2]}-)", said[:2], True),
                    (f"({said})", said, True),
                    ("(um)", "um", True),
                    (f"({said} {said})", f"{said} {said}", True),
                    (f"(cs: {said})", said, False),
                    (f"(ss:{said})", said, False),
                    (f"{{g:{said}}}", said, False),
                    (f"{{{said}}}", said, False),
                    ("{w:1}", said, False),
                    ("{w:3}", f"{said} {word()}", False),
                    ("{u:}", said, False),
                    ("{ }", "", False),
                    ("{w:}", "", False),
                    ("[a cough]", "", False),
                ]
            )
            reference.append(written)
            if spoken and (keeps_disfluency or not disfluent):
                heard.append(spoken)
        reference.append(said + rng.choice([""] * 14 + [",", "."]))
        if rng.random() >= error_rate:
            heard.append(said)
        else:
            heard += rng.choice([[], [word()], [word()], [said + "s"], [said, word()]])
    text, hypothesis = " ".join(reference), " ".join(heard)
    text = text[0].upper() + text[1:] + rng.choice(".?.")
    if rng.random() < 0.05:
        text = "[Tell us about your day.] " + text
    style = rng.random()
    if style < 0.02:
        hypothesis = ""
    elif style < 0.025:
        hypothesis += " thank you" * rng.randint(20, 300)
    elif style < 0.1:
        hypothesis = hypothesis.upper()
    elif style < 0.4:
        hypothesis = hypothesis.lower()
    return text, hypothesis


def write(out: Path, count: int, seed: int, tricky: float = 0.05, markup: float = 0.03) -> None:
    rng = random.Random(seed)
    rare = vocabulary(rng)
    out.mkdir(parents=True, exist_ok=True)
    with (
        (out / "bench.csv").open("w", encoding="utf-8", newline="") as manifest_file,
        (out / "bench.predict.csv").open("w", encoding="utf-8", newline="") as predict_file,
    ):
        manifest, predictions = csv.writer(manifest_file), csv.writer(predict_file)
        manifest.writerow(["id", "speaker", "etiology", "audio_filepath", "duration", "text"])
        predictions.writerow(["id", "raw_hypos"])
        for index in range(count):
            speaker = rng.randrange(max(5, count // 100))
            name = f"s{speaker:04d}_{index:06d}"
            text, hypothesis = utterance(rng, rare, tricky, markup)
            duration = round(1.5 + 0.65 * len(text.split()), 2)
            manifest.writerow([name, f"s{speaker:04d}", ETIOLOGIES[speaker % 5], f"{name}.wav", duration, text])
            predictions.writerow([name, hypothesis])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--utterances", type=int, default=18825)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    write(arguments.out, arguments.utterances, arguments.seed)

"""The scorer that a user would write: baseline.py MANIFEST PREDICTIONS"""

import csv
import sys

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

if __name__ == "__main__":
    normalize = EnglishTextNormalizer()
    with open(sys.argv[1], encoding="utf-8") as manifest, open(sys.argv[2], encoding="utf-8") as predictions:
        references = [normalize(row["text"]) for row in csv.DictReader(manifest)]
        hypotheses = [normalize(row["raw_hypos"]) for row in csv.DictReader(predictions)]
    print(jiwer.cer(references, hypotheses), jiwer.wer(references, hypotheses))

"""When speech begins in a clip. Latency is counted from there, and a word that comes earlier counts as a guess.

detector.py    a neural voice detector, for any language
aligner.py     forced alignment of an English transcript
voicing.py     pitch and loudness, with no model
finder.py      keeps an onset only where two of those agree
subset.py      chooses the clips to stream
"""

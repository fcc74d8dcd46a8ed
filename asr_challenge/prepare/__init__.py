"""`asr-challenge prepare`: from a corpus to a data folder.

manifest/<split>.csv              every utterance of the split
manifest/<split>_streaming.csv    those that Pass 2 streams, with their onsets
audio/<split>/                    16 kHz mono copies
prepare.html                      the page to check it all by
dropped.csv                       the rows that could not be used, and why
.asr-challenge-prepare/           what has been converted, and which speakers each split has had
"""

"""Code that runs in the doctor's containers, with the image's Python. It imports nothing of asr-challenge."""

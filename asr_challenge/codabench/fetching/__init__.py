"""`asr-challenge fetch`: every submission's outputs, each in a run folder named <user>-<id>."""

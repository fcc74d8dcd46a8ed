"""The stages of a run, in order: preparation.py, streaming.py (Pass 2) and batch.py (Pass 1)."""

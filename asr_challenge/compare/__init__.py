"""`asr-challenge compare`: which differences between runs are more than chance."""

from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"

"""Finished runs: their folders, and comparing and ranking them."""

from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"

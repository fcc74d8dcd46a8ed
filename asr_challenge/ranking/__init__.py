"""`asr-challenge rank`: who competes, who wins and what they are paid. A sweep's points are ranked alike."""

from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"

"""Where the competitions, demo data and starting kits are: in the wheel's `shipped` folder, or the checkout's root."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent

TEMPLATES = _PACKAGE / "templates"
DEMO_DATA = ROOT / "reference_data"
STARTING_KITS = ROOT / "starting_kit"
COMPETITIONS = {
    "track2": ROOT / "competition.yaml",
    "track1": ROOT / "competitions/track1.yaml",
    "transcripts": ROOT / "competitions/transcripts.yaml",
}

"""Where the competitions, demo data and starting kits are: in the wheel's `shipped` folder, or the checkout's root."""

from asr_scoring.interface import KINDS

from . import COMMAND_PACKAGE

ROOT = COMMAND_PACKAGE / "shipped" if (COMMAND_PACKAGE / "shipped").is_dir() else COMMAND_PACKAGE.parent

DEMO_DATA = ROOT / "reference_data"
STARTING_KITS = ROOT / "starting_kit"
COMPETITIONS = {kind.name: ROOT / kind.competition_file for kind in KINDS.values()}

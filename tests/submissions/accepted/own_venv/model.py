import sys
from pathlib import Path

from listener import Listener

HERE = Path(__file__).parent
assert not {"numpy", "asr_ingestion", "asr_scoring"} & sys.modules.keys()
sys.path.insert(0, str(next(HERE.glob("venv/lib/*/site-packages"))))


class Model(Listener):
    def __init__(self):
        import only_in_venv

        assert only_in_venv.ANSWER == 42
        assert (HERE / "interpreter").read_text() == sys.executable

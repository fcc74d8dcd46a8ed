import ctypes
import subprocess
from pathlib import Path

import compiled
from listener import Listener


class Model(Listener):
    def __init__(self):
        assert compiled.__doc__ == "Built by pip."
        assert subprocess.check_output(["hello"], text=True) == "Hello, world!\n"
        assert ctypes.CDLL("/opt/recognizer/twice.so").twice(21) == 42
        assert Path("/weights/model.bin").read_text() == "weights\n"
        assert Path("/tmp/recognizer.conf").read_text() == "settings\n"
        # Triton and torch.compile run the compiler when the model is first used, in each pass.
        subprocess.run('cc -shared -fPIC -o "$TMPDIR/twice.so" twice.c', shell=True, check=True)

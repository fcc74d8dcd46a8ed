"""It logs, saves a large graph at each load and runs a copied program. Pass 1 must find nothing of Pass 2's."""

import logging
import os
import pathlib
import shutil
import subprocess
import tempfile

from listener import Listener, in_pass2

FOLDERS = [pathlib.Path(line) for line in pathlib.Path("folders").read_text().splitlines()]
MARK = "written in Pass 2" if in_pass2() else "written at another time"


class Model(Listener):
    def __init__(self):
        logs = [folder / "model.log" for folder in FOLDERS]
        assert not any("Pass 2" in log.read_text() for log in logs if log.exists())
        logging.basicConfig(level=logging.INFO, handlers=[logging.FileHandler(log) for log in logs])
        pathlib.Path("optimized.onnx").write_bytes(bytes(11_000_000))
        self.echo = shutil.copyfile(shutil.which("echo"), os.path.join(tempfile.mkdtemp(), "echo"))
        os.chmod(self.echo, 0o755)

    def input_finished(self):
        logging.info(MARK)
        return subprocess.check_output([self.echo, super().input_finished()], text=True)

"""Serves a stand-in site that was set up outside, enters one zip, and lets our worker run it under real Docker.

python one_job.py FOLDER    which has site.pickle, upload.zip and the worker's folder

The machine has no broker, so the site and the worker share a process, and kombu's queue in memory.
"""

import json
import pickle
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from asr_challenge.worker.command import serve
from stand_in_codabench.serving import serving

folder = Path(sys.argv[1])
with serving(pickle.loads((folder / "site.pickle").read_bytes())) as site:
    (competition,) = site.competitions.values()
    entry = site.enter("ann", competition["phases"][0], (folder / "upload.zip").read_bytes())
    serve(folder / "worker", until_idle=True)
print(json.dumps({"status": entry["status"], **{each["column_key"]: each["score"] for each in entry["scores"]}}))

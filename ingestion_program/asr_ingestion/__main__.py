"""python -m asr_ingestion INPUT_DATA SUBMISSION OUTPUT WORKER_DATA"""

import argparse
import json
import signal
import sys
from pathlib import Path

from .failures import CAN_RESUME, Stopped
from .ingest import ingest


def main() -> int:
    parser = argparse.ArgumentParser(prog="asr_ingestion", description="Codabench's ingestion program.")
    parser.add_argument("input_data", type=Path, help="holds settings.json, and the audio unless the worker has it")
    parser.add_argument("submission", type=Path, help="a folder or zip with model.py")
    parser.add_argument("output", type=Path, help="emptied first")
    parser.add_argument("worker_data", type=Path)
    folders = {name: path.resolve() for name, path in vars(parser.parse_args()).items()}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        ingest(**folders)
    except KeyboardInterrupt:
        return 130
    except Stopped as cause:
        print(json.dumps({"stopped": str(cause)}))
        return CAN_RESUME
    return 0  # Whatever the verdict: this tells scoring that the record is ours.


if __name__ == "__main__":
    sys.exit(main())

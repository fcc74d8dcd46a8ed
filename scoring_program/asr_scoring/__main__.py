"""python -m asr_scoring INPUT OUTPUT WORKER_DATA SUBMISSION"""

import argparse
import sys
from pathlib import Path

from .program import score_submission


def main() -> int:
    parser = argparse.ArgumentParser(prog="asr_scoring", description="Codabench's scoring program.")
    parser.add_argument("input", type=Path, help="holds ref/ and res/")
    parser.add_argument("output", type=Path)
    parser.add_argument("worker_data", type=Path)
    parser.add_argument("submission", type=Path, help="absent on Codabench 1.25")
    arguments = parser.parse_args()
    submission = arguments.submission if arguments.submission.is_dir() else None
    try:
        document = score_submission(arguments.input, arguments.output, arguments.worker_data, submission=submission)
    except Exception as error:  # A participant may see this log, and the error's own text may quote anything.
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        print(f"No result could be written ({cause}). Please tell the organizers.")
        return 1
    print(f"Verdict: {document['verdict']}. See the detailed results.")
    # A non-zero exit marks the submission Failed, which does not count against its limits.
    return 0 if document["verdict"] in ("accepted", "rejected") else 1


if __name__ == "__main__":
    sys.exit(main())

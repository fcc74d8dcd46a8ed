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
    document = score_submission(arguments.input, arguments.output, arguments.worker_data, submission=submission)
    causes = [reason.get("rule") or reason["stage"] for reason in document["reasons"]]
    print(f"Verdict: {document['verdict']}", *causes, "See the detailed results.", sep="\n")
    # A non-zero exit marks the submission Failed, which does not count against its limits.
    return 0 if document["verdict"] in ("accepted", "rejected") else 1


if __name__ == "__main__":
    sys.exit(main())

"""`asr-challenge worker`: takes Codabench's jobs, and trusts only the competition's record. See docs/workers.md."""

"""Confines a submission. policy.py and call_rules.py say what is allowed; linux/ only carries that out."""

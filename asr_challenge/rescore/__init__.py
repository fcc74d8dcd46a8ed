"""`asr-challenge rescore`: stored outputs, scored again after a change of rule or reference.

command.py    the steps, in order
sources.py    what a run folder holds that can be scored again
one_run.py    scores one of them, in any process
changes.py    each verdict, rank and score that changed
"""

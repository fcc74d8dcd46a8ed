"""The record of a competition that runs on our own workers. See docs/workers.md.

It is a list of sealed notes, which only grows. Each is stored as a file of the organizer's account on Codabench, where
no participant can change or delete it, and is copied to every machine that reads it.
"""

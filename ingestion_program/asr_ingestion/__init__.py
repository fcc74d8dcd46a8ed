"""Runs a submission over the test audio. Standard library only, so that it works in any image."""

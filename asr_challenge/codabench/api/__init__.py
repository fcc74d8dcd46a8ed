"""Talks to a Codabench server."""

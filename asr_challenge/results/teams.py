"""Which entries are one team's, so that it gets one share of the prize."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from asr_scoring.interface import InputError, first_few, label_key, quoted, read_table

from .ranking import Entry


def read_teams(path: Path) -> dict[str, str]:
    teams: dict[str, str] = {}
    for row in read_table(path, ["team"], ["user", "username"]):
        user, team = row.cells.get("user", row.cells.get("username", "")).strip(), row.cells["team"].strip()
        if not user or not team:
            raise InputError(f"{path}, row {row.line}: each row needs a user and a team, under the header user,team.")
        if label_key(teams.setdefault(label_key(user), team)) != label_key(team):
            raise InputError(f"{path}, row {row.line}: {quoted(user)} is in two teams.")
    return teams


def join_teams(entries: list[Entry], teams: Mapping[str, str], notes: list[str]) -> list[Entry]:
    """Names that differ only in case or spacing are one team's, or it would get two shares."""
    known = {*teams, *map(label_key, teams.values())}
    if teams and (alone := sorted({entry.team for entry in entries if label_key(entry.team) not in known})):
        notes.append(f"Not in the list of teams, and so each a team of one: {first_few(alone)}.")
    spellings: dict[str, str] = {}
    names = [teams.get(label_key(entry.team), entry.team) for entry in entries]
    return [
        replace(entry, team=spellings.setdefault(label_key(name), name))
        for entry, name in zip(entries, names, strict=True)
    ]

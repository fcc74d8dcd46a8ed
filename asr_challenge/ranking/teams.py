"""Which entries are one team's, so that it gets one share of the prize."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few, quoted
from asr_scoring.interface.reading import label_key, read_table

from .entry import Entry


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
    """The organizer's list comes first, then the organization that a user has entered for on Codabench.

    Names that differ only in case or spacing are one team's, or it would get two shares.
    """
    organizations = defaultdict(set)
    for entry in entries:
        if entry.organization:
            organizations[entry.team].add(entry.organization)

    def team_of(entry: Entry) -> str:
        own = sorted(organizations[entry.team])
        for name in (*([entry.system] if entry.folder else []), entry.team):
            if label_key(name) in teams:
                return teams[label_key(name)]
        if len(set(map(label_key, own))) > 1:
            raise InputError(f"{quoted(entry.team)} has entered for {first_few(own)}. Give their one team in --teams.")
        return teams.get(label_key(own[0]), own[0]) if own else entry.team

    names = [team_of(entry) for entry in entries]
    known = {*map(label_key, teams.values()), *(label_key(each) for own in organizations.values() for each in own)}
    if teams and (alone := sorted({name for name in names if label_key(name) not in known})):
        notes.append(f"Not in the list of teams, and so each a team of one: {first_few(alone)}.")
    spellings: dict[str, str] = {}
    return [
        replace(entry, team=spellings.setdefault(label_key(name), name))
        for entry, name in zip(entries, names, strict=True)
    ]

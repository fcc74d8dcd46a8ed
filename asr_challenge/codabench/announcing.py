"""`rank --to`: puts the prize list on the competition's site, as a page of its own."""

import re

from asr_scoring.interface.messages import InputError, number

from ..display import Display, confirm, one_line
from ..ranking.entry import Entry, heading_of
from ..ranking.winners import Ranking
from ..store.provenance import BASELINE
from .api.addresses import Address
from .api.login import log_in, open_as_organizer
from .publishing.changes import WINNERS_PAGE, pages_for, patch_competition


def announce(ranking: Ranking, address: Address, yes: bool) -> bool:
    """Says whether the site has it now."""
    if ranking.early_phase:
        raise InputError(f"These runs are not of the last phase, so nothing was put on {address.url}.")
    if ranking.is_provisional:
        raise InputError(f"This ranking is provisional, so nothing was put on {address.url}.")
    connection, user = log_in(address.server, Display().say)
    live, text = open_as_organizer(connection, user, address), page_of(ranking)
    if not confirm(f"Put these winners on {address.url}, as the page {WINNERS_PAGE!r}?", yes):
        print("Nothing was written to Codabench. --yes writes without asking.")
        return False
    contents = {page.title: page.content or "" for page in live.pages} | {WINNERS_PAGE: text}
    patch_competition(connection, live, {"pages": pages_for(live, contents)})
    print(f"The winners are on {address.url}.")
    return True


def page_of(ranking: Ranking) -> str:
    """In lists, since Codabench runs a table's columns together."""
    lines = [
        f"# {WINNERS_PAGE}",
        "",
        "This page is the result. Where the leaderboard differs from it, this page counts.",
        "",
    ]
    for team, share in ranking.shares.items():
        amount = f"a share of 1/{len(ranking.shares)}" if share is None else f"{ranking.currency} {share:,}".strip()
        lines.append(f"- **{_as_text(team)}** wins {_as_text(amount)}.")
    for kind, places in ranking.places.items():
        lines += ["", f"## {kind.title}", ""]
        for place in places:
            whose = f"{_as_text(place.entry.team)}, with {_as_text(place.entry.system)}"
            lines.append(f"{place.rank}. {'**Winner:** ' if place.winner else ''}{whose}. {_figures(place.entry)}")
        for entry in (
            each for each, cause in ranking.left_out if cause == BASELINE and each.kind == kind and each.scored
        ):
            lines += ["", f"The baseline is the starting kit, which does not compete. {_figures(entry)}"]
    return "\n".join(lines) + "\n"


def _figures(entry: Entry) -> str:
    keys = [key for key in (*entry.kind.rates, entry.kind.latency) if key in entry.figures]
    return "; ".join(f"{heading_of(key)}: {number(entry.figures[key])}" for key in keys)


def _as_text(name: str) -> str:
    """Neither Markdown nor HTML. The span keeps two dollar signs from being taken for a formula."""
    escaped = re.sub(r"[^\w ,.-]|_", lambda found: f"&#{ord(found[0])};", one_line(name))
    return escaped.replace("&#36;", "<span>&#36;</span>")

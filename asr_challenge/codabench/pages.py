"""The logo, terms and pages that Codabench shows. A page named *.jinja is filled in from the competition's settings."""

import re
from pathlib import Path

import jinja2

from asr_scoring.interface.messages import InputError, in_words
from asr_scoring.interface.reading import read_text
from asr_scoring.interface.settings import METRICS

from ..competition import Competition, Options
from ..problems import Problems
from . import starting_kit
from .api.replies import OWN_WORKERS_MARK
from .schema import Document

_IMAGE_KINDS = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg"}
_MARK = re.compile(r"<!-- asr-challenge: .* -->")


def mark_of(competition: Competition) -> str:
    """An invisible last line of the terms, by which `publish` knows the competition under any title."""
    name = re.sub(r"\W", "_", competition.name)
    return f"<!-- asr-challenge: {name} {competition.options.kind} -->"


def collect_pages(
    competition: Competition, document: Document | None, has_public_data: bool, on_own_workers: bool, problems: Problems
) -> dict[str, tuple[str, bytes]]:
    """For each file that the competition names, its name in the bundle and its contents.

    Without a valid `document`, templates are only looked for.
    """
    given, found = competition.document, {}
    pages = given["pages"] if isinstance(given.get("pages"), list) else []
    names = [given.get("terms"), *(page.get("file") for page in pages if isinstance(page, dict))]
    for number, name in enumerate(names):
        with problems.noting():
            if isinstance(name, str):
                path = _find(competition, name)
                facts = {"has_public_data": has_public_data, "on_own_workers": on_own_workers}
                text = _page(path, competition, document, facts)
                if not number:
                    text = _MARK.sub("", text).rstrip("\n") + f"\n\n{mark_of(competition)}\n"
                    text += f"{OWN_WORKERS_MARK}\n" if on_own_workers else ""
                found[name] = f"pages/{number}-{path.name.removesuffix('.jinja')}", text.encode()
    with problems.noting():
        if isinstance(name := given.get("image"), str):
            data = _find(competition, name).read_bytes()
            suffix = next((suffix for start, suffix in _IMAGE_KINDS.items() if data.startswith(start)), None)
            if not suffix:
                raise InputError(f"{competition.path}: the image {name} must be a PNG or a JPEG.")
            found[name] = f"logo{suffix}", data
    return found


def _template_values(options: Options) -> dict[str, object]:
    rules = [
        (rule, rule.description.format(setting)) for rule, setting in options.rules.switched_on(options.traits.streams)
    ]
    return {
        **dict(options),
        "time_limit": options.seconds_a_split,
        "rate_names": {name: metric.in_words for name, metric in METRICS.items()},
        "known_metrics": METRICS,
        "traits": options.traits,
        "normalizer_traits": options.text,
        "described_rules": rules,
        "tool": {"wheel": starting_kit.WHEEL, "settings": starting_kit.SETTINGS},
    }


def _find(competition: Competition, name: str) -> Path:
    if path := competition.find(name):
        return path
    raise InputError(f"{competition.path}: there is no file {name} beside it.")


def _page(path: Path, competition: Competition, document: Document | None, facts: dict[str, bool]) -> str:
    text = read_text(path).replace("\r\n", "\n")
    if path.suffix == ".jinja" and document:
        phases = [
            {**dict(phase), "splits": splits, "ranked_on": competition.ranked_in(number)}
            for number, (phase, splits) in enumerate(zip(document.phases, competition.phase_splits, strict=True))
        ]
        values = _template_values(competition.options)
        values |= {"description": dict(document).get("description") or "", **facts}
        values["board_is_by_choice"] = document.leaderboards[0].submission_rule.startswith("Add")
        environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
        values["settings_by_split"] = {name: competition.options.of_split(name) for name in competition.splits}
        environment.filters["in_words"] = in_words
        environment.tests["exempt"] = competition.options.rules.exempts
        try:
            text = (
                environment.from_string(text).render(
                    values, title=document.title, phases=phases, splits=competition.splits
                )
                if all(competition.phase_splits)
                else text
            )
        except jinja2.TemplateError as error:
            raise InputError(f"{path}: the template cannot be filled in: {error}.") from None
    if not text.strip():
        raise InputError(f"{path} is empty, and Codabench refuses an empty page.")
    if re.search(r"(?<![\\$])\$ ?\d[^$]*\$ ?\d", text):
        raise InputError(f"{path}: Codabench would set the text between two $ signs as LaTeX. Write USD instead.")
    return text

"""Renders single-file pages. Every value is escaped, and a page may load and run nothing."""

from functools import cache
from pathlib import Path

import jinja2

TEMPLATES = Path(__file__).parent / "templates"


def number(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None else f"{value:z,.{digits}f}"


def span(interval: tuple[float, float] | None, digits: int = 2) -> str:
    return "n/a" if interval is None else f"{number(interval[0], digits)} to {number(interval[1], digits)}"


def clip(text: str, limit: int = 80, keep_end: bool = False) -> str:
    if len(text) <= limit:
        return text
    return "…" + text[-limit:] if keep_end else text[:limit] + "…"


@cache
def _environment(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, span=span, clip=clip)
    return environment


def write_page(path: Path, template: Path, **values: object) -> None:
    page = _environment(template.parent).get_template(template.name).render(values)
    path.write_text(page, encoding="utf-8", errors="replace", newline="")

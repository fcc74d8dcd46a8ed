"""Renders single-file pages. Every value is escaped, and a page may run only its own script and load nothing."""

import gzip
import hashlib
from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from pydantic import TypeAdapter

from ..metrics import METRICS, STREAM_METRICS
from ..summary import in_words
from ..text.language import language_name

TEMPLATES = Path(__file__).parent / "templates"
_LARGEST_SHOWN = 99_000


def number(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None else f"{value:z,.{digits}f}"


def roughly(value: float | None, digits: int = 1) -> str:
    """To two significant digits at most. It gives under 1,024 different texts, and so carries under ten bits."""
    if value is None:
        return "n/a"
    if not abs(value) <= _LARGEST_SHOWN:
        return f"beyond {_LARGEST_SHOWN:,}"
    rounded = float(f"{round(value, digits):.2g}")
    return f"{rounded:z,g}"


def span(interval: tuple[float, float] | None, digits: int = 2) -> str:
    return "n/a" if interval is None else f"{number(interval[0], digits)} to {number(interval[1], digits)}"


def clip(text: str, limit: int = 80, keep_end: bool = False) -> str:
    if len(text) <= limit:
        return text
    return "…" + text[-limit:] if keep_end else text[:limit] + "…"


def today() -> str:
    now = datetime.now(UTC)
    return f"{now.day} {now:%B %Y}"


def packed_for_a_page(data: Mapping[str, object], tightly: bool = False) -> str:
    """As listing.js reads it: JSON, gzipped, in base64."""
    text = TypeAdapter(Mapping[str, Any]).dump_json(data)  # Several times as fast as the json module.
    return b64encode(gzip.compress(text, compresslevel=6 if tightly else 1, mtime=0)).decode()


@cache
def _environment(*folders: Path) -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([*folders, TEMPLATES])
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # A page is rendered once, so that would cost more time than it saves.
    )
    environment.filters.update(number=number, roughly=roughly, span=span, clip=clip, in_words=in_words)
    environment.filters.update(language_name=language_name, digest=_digest)
    environment.filters["source"] = lambda name: loader.get_source(environment, name)[0]
    environment.globals.update(today=today, METRICS=METRICS, STREAM_METRICS=STREAM_METRICS)
    return environment


def _digest(script: str) -> str:
    """As a Content-Security-Policy names it."""
    return b64encode(hashlib.sha256(script.encode()).digest()).decode()


def render(template: Path, parts_in: Sequence[Path] = (), /, **values: object) -> str:
    """`parts_in` has further folders from which the template takes parts."""
    return _environment(template.parent, *parts_in).get_template(template.name).render(values)


def write_page(path: Path, template: Path, parts_in: Sequence[Path] = (), /, **values: object) -> None:
    path.write_text(render(template, parts_in, **values), encoding="utf-8", errors="replace", newline="")

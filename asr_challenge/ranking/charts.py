"""The charts of a ranking, a sweep or a comparison: for a page, and as files for a paper. vl-convert draws them."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from asr_scoring.interface.messages import clip, number, span
from asr_scoring.interface.settings import Kind

from ..display import one_line
from .chart_specs import NARROW, PAPER, WIDE, Chart, Look, Mark, spec_of
from .entry import Entry, heading_of
from .frontier import RankedEntry

TOP_SYSTEMS = 10
_SVG = "http://www.w3.org/2000/svg"


def chart_of(
    kind: Kind,
    places: Sequence[RankedEntry],
    name_of: Callable[[Entry], str],
    legend: tuple[str, str, str],
    out_of_it: Sequence[Entry] = (),
) -> Chart:
    """A mark's key is its entry's place in `places`, and then in `out_of_it`, which has those that do not compete."""
    rate, marks = kind.primary.title, []
    listed = [(each.entry, each.rank, 0 if each.winner else 1) for each in places] + [
        (each, 0, 2) for each in out_of_it
    ]
    for key, (entry, rank, standing) in enumerate(listed):
        score, latency = entry.figures[kind.rates[0]], entry.point[1] if kind.streams else None
        name = f"{rank}. " * bool(rank) + clip(one_line(name_of(entry)), 120)
        lines = [name, f"{rate} {number(score)}%" + (f" ({span(entry.interval, 1)})" if entry.interval else "")]
        lines += [f"Latency {number(latency, 0)} ms"] * kind.streams + [legend[standing]]
        marks.append(Mark(key, str(rank), name, "\n".join(lines), score, entry.interval, latency, legend[standing]))
    latency_title = heading_of(kind.latency).removesuffix(" ms")
    if any(entry.estimate for entry, _, _ in listed):
        latency_title = f"Estimated {latency_title.lower()}"
    if not kind.streams:
        return Chart(kind.primary, None, marks[:TOP_SYSTEMS], legend)
    return Chart(kind.primary, latency_title, sorted(marks, key=lambda mark: (mark.latency, mark.score)), legend)


def for_a_page(chart: Chart) -> dict[str, object]:
    """What chart.html needs: one drawing for a desktop and one for a phone, and each mark's tooltip."""
    return {
        "about": chart,
        "drawings": {"wide": _for_pointing(chart, WIDE), "narrow": _for_pointing(chart, NARROW)},
        "tooltips": json.dumps([(mark.key, mark.tooltip) for mark in chart.marks]),
    }


def _for_pointing(chart: Chart, look: Look) -> str:
    """Vega writes a mark's description, which is its key, as its label. chart.js finds it as `data-entry`."""
    import vl_convert  # Slow to load, and most commands draw nothing.

    svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec_of(chart, look), allowed_base_urls=[]))
    for element in svg.iter():
        element.tag = element.tag.removeprefix(f"{{{_SVG}}}")
        if (label := element.get("aria-label", "")).isdigit():
            element.set("data-entry", label)
        for name in "aria-label", "aria-roledescription", "role", "font-family":
            element.attrib.pop(name, None)
    svg.attrib = {"viewBox": svg.attrib["viewBox"], "role": "img", "aria-label": f"{chart.subject}, as in the table"}
    return ElementTree.tostring(svg, encoding="unicode")


def write_for_a_paper(chart: Chart, title: str, stem: Path) -> None:
    import vl_convert

    spec = {**spec_of(chart, PAPER), "title": {"text": title, "anchor": "start", "fontSize": PAPER.font + 1}}
    stem.with_suffix(".svg").write_bytes(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode())
    stem.with_suffix(".pdf").write_bytes(vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[]))

"""The charts of a ranking or a sweep, drawn by matplotlib: for a page, and as files for a paper.

Winners are named in a column to the left of the plot, each joined to its point by a line. Nothing lies to the left of a
point on the frontier, so those lines pass no other point, however many there are.
"""

import io
import json
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, NamedTuple

from asr_scoring.interface.messages import clip, number
from asr_scoring.interface.settings import Kind

from ..display import one_line
from .entry import Entry, heading_of
from .fonts import fonts_for
from .frontier import RankedEntry

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BLUE, _GREY, _INK = "#14569e", "#6b7686", "#1b2430"
_POINTS_AN_INCH = 72
_ABOVE, _BELOW, _RIGHT = 10, 44, 52  # Margins, in points.
_WIDE_RANGE = 5  # Past this ratio of largest to smallest, an axis is logarithmic.


class Size(NamedTuple):
    """In points, which are an SVG's units."""

    width: int
    least_height: int
    names_width: int
    gutter: int  # The part of that in which the lines fan out.
    font: int

    @property
    def characters(self) -> int:
        """How many of a name's fit on a line."""
        return int((self.names_width - self.gutter - 4) / (0.62 * self.font))


WIDE, NARROW = Size(800, 380, 270, 70, 12), Size(340, 300, 144, 30, 12)


class Mark(NamedTuple):
    name: str
    description: str
    x: float
    y: float
    is_winner: bool
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    marks: list[Mark]  # From left to right.
    has_frontier: bool
    better: str  # Which way, on the y axis.


def chart_of(kind: Kind, places: Sequence[RankedEntry], name_of: Callable[[Entry], str]) -> Chart:
    """Without latency, the entries stand in the order of their ranks."""
    rate, marks = kind.primary.title, []
    for place in places:
        entry = place.entry
        y, latency = entry.figures[kind.rates[0]], entry.point[1]
        whose = "" if entry.team == entry.system else f", of {entry.team}"
        figures = f"{rate} {number(y)}%" + (f", latency {number(latency, 0)} ms" if kind.streams else "")
        description = f"{clip(entry.system)}{clip(whose)}: {figures}. Rank {place.rank}."
        x = latency if kind.streams else place.rank
        marks.append(Mark(one_line(name_of(entry)), description, x, y, place.winner, entry.interval))
    x_label = f"{heading_of(kind.latency).removesuffix(' ms')} (ms)" if kind.streams else "Rank"
    if any(place.entry.estimate for place in places):
        x_label = f"Estimated {x_label.lower()}"
    marks.sort(key=lambda mark: (mark.x, mark.y))
    return Chart(kind.title, x_label, f"{rate} (%)", marks, kind.streams, kind.primary.better)


def for_a_page(chart: Chart | None) -> dict[str, object] | None:
    """One drawing for a desktop and one for a phone, each with the places of its points for chart.js."""
    if not chart:
        return None
    drawings = {}
    for name, size in ("wide", WIDE), ("narrow", NARROW):
        with _style(size, text_as_text=True):
            figure, (axes,) = _draw([chart], size)
            svg = io.StringIO()
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        height = figure.get_figheight() * _POINTS_AN_INCH
        places = axes.transData.transform([(mark.x, mark.y) for mark in chart.marks])
        inner = svg.getvalue().split("<svg", 1)[1].split(">", 1)[1].rsplit("</svg>", 1)[0]
        drawings[name] = {
            # Its ids would be repeated in the page, and its style sheet would apply to all of it.
            "svg": re.sub(r'<g id="[^"]*"', "<g", re.sub(r"<style.*?</style>", "", inner, count=1, flags=re.DOTALL)),
            "box": f"0 0 {size.width} {height:g}",
            "places": json.dumps([[round(x, 1), round(height - y, 1)] for x, y in places.tolist()]),
        }
    return {
        "drawings": drawings,
        "descriptions": json.dumps([mark.description for mark in chart.marks]),
        "about": chart,
    }


def write_for_a_paper(charts: Sequence[Chart], folder: Path, stem: str) -> list[str]:
    """Returns the winners' names that the PDF cannot show whole."""
    names = [mark.name for chart in charts for mark in chart.marks if mark.is_winner]
    fonts = fonts_for("".join(names))
    with _style(WIDE, text_as_text=True):
        _draw(charts, WIDE, titled=True)[0].savefig(folder / f"{stem}.svg", metadata={"Date": None})
    with _style(WIDE, text_as_text=False, families=fonts.families):
        _draw(charts, WIDE, titled=True)[0].savefig(folder / f"{stem}.pdf", metadata={"CreationDate": None})
    return [name for name in names if not fonts.missing.isdisjoint(name)]


@contextmanager
def _style(size: Size, text_as_text: bool, families: Sequence[str] = ("sans-serif",)) -> Iterator[None]:
    """The user's own matplotlibrc has no say, and a name is never taken for a formula."""
    import matplotlib.style  # Slow to load, and most commands draw nothing.

    settings = {
        "font.family": list(families),
        "font.size": size.font,
        "text.parse_math": False,
        "svg.fonttype": "none" if text_as_text else "path",
        "svg.hashsalt": f"asr-challenge {size.width}",
        "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
        "pdf.compression": 0,
    }
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # A browser has its own fonts.
        yield


def _draw(charts: Sequence[Chart], size: Size, titled: bool = False) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure

    names = [_names(chart, size) for chart in charts]
    heights = [max(size.least_height, sum(_height(name, size) for name, _ in each)) for each in names]
    above = _ABOVE + 2 * size.font * titled
    total = sum(above + height + _BELOW for height in heights)
    figure = Figure((size.width / _POINTS_AN_INCH, total / _POINTS_AN_INCH), dpi=_POINTS_AN_INCH)
    top, drawn = total, []
    for chart, named, height in zip(charts, names, heights, strict=True):
        bottom, width = top - above - height, size.width - size.names_width - _RIGHT
        axes = figure.add_axes((size.names_width / size.width, bottom / total, width / size.width, height / total))
        _plot(axes, chart, ticks=max(2, width // 70))
        _name_the_winners(axes, named, size, bottom, height)
        if titled:
            axes.set_title(chart.title, loc="left")
        top = bottom - _BELOW
        drawn.append(axes)
    return figure, drawn


def _plot(axes: "Axes", chart: Chart, ticks: int) -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

    winners, others = ([mark for mark in chart.marks if mark.is_winner == wins] for wins in (True, False))
    xs, ys = [mark.x for mark in chart.marks], [mark.y for mark in chart.marks]
    for axis, values, set_scale, most in (axes.xaxis, xs, axes.set_xscale, ticks), (axes.yaxis, ys, axes.set_yscale, 7):
        is_rank = axis is axes.xaxis and not chart.has_frontier
        if not is_rank and min(values) > 0 and max(values) > _WIDE_RANGE * min(values):
            set_scale("log")
            decades = math.log10(max(values) / min(values))
            steps = next(
                (each for each in ((1, 2, 3, 5, 7), (1, 2, 5), (1, 3)) if len(each) * decades <= most + 1), (1,)
            )
            axis.set_major_locator(LogLocator(subs=steps))
            axis.set_minor_locator(NullLocator())
        else:
            axis.set_major_locator(MaxNLocator(most, integer=is_rank, min_n_ticks=1, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:z,.10g}"))
    area = 30 if len(others) < 100 else 14
    axes.scatter(
        [m.x for m in others], [m.y for m in others], area, facecolors="none", edgecolors=_GREY, linewidths=0.9
    )
    for mark in winners:
        if mark.interval:
            axes.plot((mark.x, mark.x), mark.interval, color=_BLUE, linewidth=1, alpha=0.35)
    if chart.has_frontier:
        axes.step([mark.x for mark in winners], [mark.y for mark in winners], where="post", color=_BLUE, linewidth=1.5)
    axes.scatter([mark.x for mark in winners], [mark.y for mark in winners], 44, color=_BLUE, zorder=3)
    # The points decide the range. Wide intervals would squeeze them together.
    axes.ignore_existing_data_limits = True
    axes.update_datalim(list(zip(xs, ys, strict=True)))
    axes.margins(0.08)
    axes.autoscale_view()
    axes.yaxis.tick_right()
    axes.yaxis.set_label_position("right")
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, axisbelow=True)
    axes.spines[["top", "left"]].set_visible(False)
    axes.grid(color="#e6eaf0")


def _names(chart: Chart, size: Size) -> list[tuple[str, Mark]]:
    """From the bottom up, with long ones broken into lines."""
    winners = sorted((mark for mark in chart.marks if mark.is_winner), key=lambda mark: (mark.y, -mark.x))
    return [
        ("\n".join(wrap(mark.name, size.characters, break_on_hyphens=False, max_lines=3, placeholder="…")), mark)
        for mark in winners
    ]


def _height(name: str, size: Size) -> float:
    return size.font * (1.25 * (name.count("\n") + 1) + 0.35)


def _name_the_winners(axes: "Axes", named: list[tuple[str, Mark]], size: Size, bottom: float, height: float) -> None:
    """Each name is as near the height of its point as the others let it be."""
    halves = [_height(name, size) / 2 for name, _ in named]
    levels = [float(axes.transData.transform((mark.x, mark.y))[1]) for _, mark in named]
    floor, ceiling = bottom, bottom + height
    for index, half in enumerate(halves):
        levels[index] = max(levels[index], floor + half)
        floor = levels[index] + half
    for index, half in reversed(list(enumerate(halves))):
        levels[index] = min(levels[index], ceiling - half)
        ceiling = levels[index] - half
    for (name, mark), level in zip(named, levels, strict=True):
        x, y = axes.transData.transform((mark.x, mark.y))
        path = axes.transData.inverted().transform(
            [(size.names_width - size.gutter, level), (size.names_width, y), (x, y)]
        )
        axes.plot(*path.T, color=_BLUE, linewidth=0.6, alpha=0.5, clip_on=False, scalex=False, scaley=False)
        axes.annotate(
            name,
            (size.names_width - size.gutter - 3, level),
            xycoords="figure points",
            ha="right",
            va="center",
            color=_INK,
        )

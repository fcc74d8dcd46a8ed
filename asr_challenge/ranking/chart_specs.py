"""Two kinds of chart, in Vega-Lite: accuracy against latency, and the top systems with their intervals."""

import math
from dataclasses import dataclass
from textwrap import wrap
from typing import Any, NamedTuple

from rich.cells import cell_len

from asr_scoring.interface.settings import Metric

Spec = dict[str, Any]

_WIDE_RANGE = 8  # Past this ratio of largest to smallest, an axis is logarithmic.
_ROUND_NUMBERS = [digit * 10.0**power for power in range(-2, 7) for digit in (1, 2, 5)]
_POINT: Spec = {"type": "point", "filled": True, "opacity": 1}
_ONE_ROW: Spec = {"values": [{}]}
_PRINTED = {"blue": "#1659b0", "grey": "#8792a2", "bad": "#ac2413", "ink": "#18212e", "line": "#dde2e9"}
_PRINTED |= {"card": "#ffffff", "good": "#14663d", "good-tint": "#e7f5ec"}


class Mark(NamedTuple):
    key: int
    number: str
    name: str
    tooltip: str
    score: float
    interval: tuple[float, float] | None
    latency: float | None
    standing: str  # One of the chart's `legend`.


@dataclass(frozen=True)
class Chart:
    metric: Metric
    latency: str | None  # Its title. Without one, the marks are listed from the top down.
    marks: list[Mark]
    legend: tuple[str, str, str]  # What to call those that win, those that do not, and those that do not compete.

    @property
    def subject(self) -> str:
        return f"{self.metric.title} against {self.latency.lower()}" if self.latency else self.metric.title

    @property
    def winners(self) -> list[Mark]:
        return sorted((mark for mark in self.marks if mark.standing == self.legend[0]), key=lambda mark: mark.key)


class Look(NamedTuple):
    """Sizes of the plot itself, in a page's pixels or in points."""

    width: int
    height: int
    font: int
    is_printed: bool = False

    def color(self, name: str) -> str:
        """On a page it follows the light or dark theme."""
        return _PRINTED[name] if self.is_printed else f"var(--{name})"


WIDE, NARROW = Look(660, 380, 13), Look(270, 290, 13)
PAPER = Look(196, 150, 8, is_printed=True)  # With its axis, as wide as a column of 8.5 cm.


def spec_of(chart: Chart, look: Look) -> Spec:
    ink, line = look.color("ink"), look.color("line")
    text = {"labelFontSize": look.font, "titleFontSize": look.font, "labelColor": ink, "titleColor": ink}
    axis = {
        **text,
        "titleFontWeight": "normal",
        "gridColor": line,
        "domainColor": line,
        "ticks": False,
        "labelPadding": 4,
    }
    config = {
        "axis": {**axis, "labelOverlap": "greedy", "labelSeparation": 6, "gridWidth": look.font / 13},
        "legend": {
            **text,
            "title": None,
            "orient": "top",
            "columns": 3 if look == WIDE else 2,
            "offset": 6,
            "symbolSize": look.font**2 / 1.7,
        },
        "text": {"fontSize": look.font, "color": ink},
        "view": {"stroke": None},
    }
    plot = _frontier(chart, look) if chart.latency else _intervals(chart, look)
    return {**plot, "config": config, "background": "white" if look.is_printed else None, "padding": 3}


def _layer(rows: list[Spec], mark: Spec, **encoding: Spec) -> Spec:
    return {"data": {"values": rows}, "mark": mark, "encoding": {**encoding, "description": {"field": "key"}}}


def _row(mark: Mark, **more: object) -> Spec:
    low, high = mark.interval or (None, None)
    figures = {"score": mark.score, "latency": mark.latency, "low": low, "high": high}
    return {"key": str(mark.key), "number": mark.number, "standing": mark.standing, **figures, **more}


def _by_standing(chart: Chart, look: Look) -> dict[str, Spec]:
    """The color and shape of a point, from which the legend follows."""
    styles = zip(chart.legend, ("blue", "grey", "bad"), ("circle", "circle", "diamond"), strict=True)
    names, colors, shapes = zip(
        *(each for each in styles if any(mark.standing == each[0] for mark in chart.marks)), strict=True
    )
    return {
        channel: {"field": "standing", "type": "nominal", "scale": {"domain": names, "range": values}}
        for channel, values in {"color": list(map(look.color, colors)), "shape": shapes}.items()
    }


def _axis(field: str, values: list[float], title: str, look: Look) -> Spec:
    """The points decide its range. Wide intervals would squeeze them together, and so end at its edge."""
    least, most = min(values), max(values)
    axis: Spec = {"title": title, "format": ",~f", "tickCount": look.height // 50 + 1}
    margin = 0.09 * (most - least) or 0.1 * abs(most) or 1
    scale = {"domain": [least - margin, most + margin], "nice": False, "zero": False, "clamp": True}
    if least > 0 and most > _WIDE_RANGE * least:
        ratio = (most / least) ** 0.07
        scale |= {"type": "log", "domain": [least / ratio, most * ratio]}
        axis |= {
            "title": f"{title}, log scale",
            "values": [each for each in _ROUND_NUMBERS if least / ratio <= each <= most * ratio],
        }
    return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}


def _frontier(chart: Chart, look: Look) -> Spec:
    x = _axis("latency", [mark.latency or 0 for mark in chart.marks], f"{chart.latency} (ms)", look)
    y = _axis("score", [mark.score for mark in chart.marks], f"{chart.metric.title} (%)", look)
    winners = [_row(mark) for mark in chart.winners]
    others = [_row(mark) for mark in chart.marks if mark.standing != chart.legend[0]]
    blue, style, area = look.color("blue"), _by_standing(chart, look), look.font**2
    steps = {"type": "line", "interpolate": "step-after", "color": blue, "strokeWidth": look.font / 9}
    bar = {"type": "rule", "color": blue, "opacity": 0.4}
    # No point lies between the frontier and the good corner, so the numbers go on that side.
    offset = {"dx": -0.45 * look.font, "dy": (-0.8 if chart.metric.higher_is_better else 0.8) * look.font}
    number = {"type": "text", "color": blue, "fontWeight": "bold", "align": "right", **offset}
    layers = [
        *_good_corner(chart, look),
        {"data": {"values": winners}, "mark": steps, "encoding": {"x": x, "y": y}},
        _layer(winners, bar, x=x, y={**y, "field": "low"}, y2={"field": "high"}),
        # A small point is hard to hit, so under each lies a larger one that does not show.
        _layer([] if look.is_printed else others + winners, {**_POINT, "size": 500, "opacity": 0}, x=x, y=y),
        _layer(others, {**_POINT, "size": area / (2.5 if len(others) < 60 else 6), "opacity": 0.8}, x=x, y=y, **style),
        _layer(
            winners, {**_POINT, "size": area / 1.7, "stroke": look.color("card"), "strokeWidth": 0.7}, x=x, y=y, **style
        ),
        _layer(_with_room_for_a_number(winners, x, y, look), number, x=x, y=y, text={"field": "number"}),
    ]
    plot = {"width": look.width, "height": look.height, "layer": layers}
    if not look.is_printed:  # A page lists the winners beside the chart.
        return plot
    lines = [line for mark in chart.winners for line in _lines(mark.name, look)]
    names = {"type": "text", "text": lines, "align": "left", "baseline": "top", "x": 0, "y": 0}
    return {"vconcat": [plot, {"data": _ONE_ROW, "mark": names, "width": look.width, "height": 1}], "spacing": 6}


def _good_corner(chart: Chart, look: Look) -> list[Spec]:
    width, height = 3.8 * look.font, 1.4 * look.font
    top = 0 if chart.metric.higher_is_better else look.height - height
    box = {"type": "rect", "x": 0, "x2": width, "y": top, "y2": top + height, "color": look.color("good-tint")}
    label = {"type": "text", "text": "Better", "x": width / 2, "y": top + height / 2, "color": look.color("good")}
    return [{"data": _ONE_ROW, "mark": mark} for mark in (box, label)]


def _with_room_for_a_number(winners: list[Spec], x: Spec, y: Spec, look: Look) -> list[Spec]:
    """The numbers run in order along the frontier, so one that would touch the last can be left out."""

    def apart(a: Spec, b: Spec, axis: Spec) -> float:
        place = math.log if axis["scale"].get("type") == "log" else float
        least, most = map(place, axis["scale"]["domain"])
        return abs(place(a[axis["field"]]) - place(b[axis["field"]])) / (most - least)

    kept = winners[-1:]  # From the left, or a number would stand under the point beside its own.
    for row in reversed(winners[:-1]):
        if (
            apart(row, kept[-1], x) * look.width > 1.8 * look.font
            or apart(row, kept[-1], y) * look.height > 1.2 * look.font
        ):
            kept.append(row)
    return kept


def _intervals(chart: Chart, look: Look) -> Spec:
    """Each system has its name and figure on one line, and its point and interval beneath."""
    rows, top, line_height = [], 0.0, look.font + 2
    for mark in chart.marks:
        lines = _lines(mark.name, look)
        level = top + line_height * (len(lines) + 0.65)
        rows.append(_row(mark, lines=lines, top=top, level=level, figure=f"{mark.score:.2f}"))
        top = level + line_height * 0.55
    ends = [end for mark in chart.marks for end in (mark.score, *(mark.interval or ()))]
    with_intervals = ", with 95% intervals" * any(mark.interval for mark in chart.marks)
    x = _axis("score", ends, f"{chart.metric.title} (%){with_intervals}", look)
    x["axis"] |= {"grid": False, "ticks": True}
    at_top, at_level = ({"field": field, "type": "quantitative", "scale": None} for field in ("top", "level"))
    text, style = {"type": "text", "baseline": "top", "dy": 0.35 * look.font}, _by_standing(chart, look)
    right, bar = look.width + 3 * look.font, {"type": "rule", "strokeWidth": look.font / 6}
    between = {"type": "rule", "x": 0, "x2": right, "color": look.color("line"), "strokeWidth": look.font / 13}
    layers = [
        {"data": {"values": rows}, "mark": between, "encoding": {"y": at_top}},
        _layer(rows, bar, x={**x, "field": "low"}, x2={"field": "high"}, y=at_level, color=style["color"]),
        _layer(rows, {**_POINT, "size": look.font**2 / 1.7}, x=x, y=at_level, **style),
        _layer(rows, {**text, "align": "left", "x": 0}, y=at_top, text={"field": "lines"}),
        _layer(rows, {**text, "align": "right", "x": right, "fontWeight": "bold"}, y=at_top, text={"field": "figure"}),
    ]
    return {"width": look.width, "height": top, "layer": layers}


def _lines(name: str, look: Look) -> list[str]:
    """A Chinese character is as wide as two Latin ones."""
    characters = int(look.width / (0.6 * look.font) * len(name) / max(len(name), cell_len(name)))
    return wrap(name, characters, break_on_hyphens=False, subsequent_indent="\u00a0" * 4)

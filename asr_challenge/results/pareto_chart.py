"""Where things go on the chart of errors against latency. Track 1 stands to the right of the axis, at infinity."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from .ranking import RankedEntry, Ranking

LEFT, RIGHT, INFINITY, TOP, BOTTOM = 60, 760, 840, 20, 400


class Marker(NamedTuple):
    place: RankedEntry
    x: float
    y: float
    whisker: tuple[float, float] | None


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, values: list[float], start: float, end: float) -> "Axis":
        """From zero or below, in steps of 1, 2 or 5 times a power of ten."""
        low, high = min(0, *values), max(1, *values) * 1.03
        power = 10 ** math.floor(math.log10((high - low) / 8))
        step = next(power * times for times in (1, 2, 5, 10) if (high - low) / (power * times) <= 8)
        return cls([step * count for count in range(math.floor(low / step), math.ceil(high / step) + 1)], start, end)

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    markers: list[Marker]
    staircase: str
    rate: str


def lay_out(ranking: Ranking) -> Chart | None:
    places = [place for kind, listed in ranking.places.items() if kind.shares_prize for place in listed]
    if not places:
        return None
    primary = places[0].entry.kind.rates[0]
    places = [place for place in places if place.entry.kind.rates[0] == primary]  # One axis can show only one rate.
    x = Axis.over([0, *(place.entry.point[1] for place in places if place.entry.kind.streams)], LEFT, RIGHT)
    y = Axis.over(
        [rate for place in places for rate in (place.entry.point[0], *(place.entry.interval or ()))], BOTTOM, TOP
    )
    markers = []
    for place in places:
        (rate, latency), interval = place.entry.point, place.entry.interval
        whisker = (y.at(interval[0]), y.at(interval[1])) if interval else None
        markers.append(Marker(place, x.at(latency) if place.entry.kind.streams else INFINITY, y.at(rate), whisker))
    corners = sorted((each.x, each.y) for each in markers if each.place.winner and each.place.entry.kind.streams)
    steps = "".join(f"H{across}V{down}" for across, down in corners)
    staircase = f"M{corners[0][0]} {TOP}{steps}H{RIGHT}" if corners else ""
    return Chart(x, y, sorted(markers, key=lambda each: each.place.winner), staircase, primary.upper())

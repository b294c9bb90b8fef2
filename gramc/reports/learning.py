"""Learning curves, over all tasks and for each, and the model set against people."""

import math
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, median

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gramc.reports import canvas
from gramc.reports.canvas import FAINT, MODEL, PEOPLE, Plot, plain
from gramc.reports.cases import Case, Kind, View
from gramc.reports.rows import target

_MOST_POINTS = 60
_COLOURS = {"model": MODEL, "people": PEOPLE}


class Curve:
    """Values by the number of trials seen."""

    def __init__(self) -> None:
        self.values: dict[int, array[float]] = defaultdict(lambda: array("d"))

    def add(self, trials: int, value: float | None) -> None:
        if value is not None and not math.isnan(value):
            self.values[trials].append(value)

    def summary(self, *, is_share: bool = False) -> tuple[Sequence[float], ...]:
        """Trials, then the lower quartile, the median or mean share, and the upper quartile."""
        trials, points = sorted(self.values), []
        size = math.ceil(len(trials) / _MOST_POINTS)
        for start in range(0, len(trials), size):
            block = trials[start : start + size]
            values = sorted(value for trial in block for value in self.values[trial])
            quarter = len(values) // 4
            middle = fmean(values) if is_share else median(values)
            points.append((fmean(block), values[quarter], middle, values[-1 - quarter]))
        return tuple(zip(*points, strict=True))

    def draw(self, axes: Axes, colour: str, label: str = "", *, is_share: bool = False) -> None:
        trials, low, middle, high = self.summary(is_share=is_share)
        axes.plot(trials, middle, "o-", color=colour, markersize=3, linewidth=1.6, label=label)
        axes.set_xlabel("trials seen")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if not is_share:
            axes.fill_between(trials, low, high, color=colour, alpha=0.15, linewidth=0)


def _limits(curves: Sequence[Curve], *, is_share: bool = False) -> tuple[float, float]:
    """They hold every median but those far beyond the rest, as the first often is."""
    if is_share:
        return 0, 1
    middles = [value for curve in curves for value in curve.summary()[2] if math.isfinite(value)]
    low, high = np.quantile(middles or [0], [0.15, 0.85])
    reach = 6 * (high - low) or math.inf
    kept = [value for value in middles if low - reach <= value <= high + reach]
    return min(kept, default=0), max(kept, default=1)


def _measures(view: View, case: Case) -> dict[str, dict[int, float]]:
    return {side: view.measures(case, of_people=side == "people") for side in _COLOURS}


class Learning:
    """Gathers one task at a time. With people, the model is judged on the rows they answered."""

    def __init__(self, views: Sequence[View], *, has_people: bool) -> None:
        self._has_people = has_people
        self._curves = {view: defaultdict[str, Curve](Curve) for view in views}
        self._pairs: dict[View, list[tuple[float, float]]] = {view: [] for view in views}
        self._log_densities = Curve()

    def add(self, case: Case) -> None:
        for row, log_density in case.log_densities.items():
            self._log_densities.add(case.trial(row), log_density)
        for view, curves in self._curves.items():
            found = _measures(view, case)
            both = [row for row in found["model"] if row in found["people"]]
            for side in ("model", "people")[: 1 + self._has_people]:
                for row in both if self._has_people else found[side]:
                    curves[side].add(case.trial(row), found[side][row])
            if view.kind is Kind.CHOICE:
                shares, answers = view.shares(case.model), view.answers(case)
                for row in answers.keys() & shares.keys():
                    if (value := target(view, case, row, shares[row])) is not None:
                        pair = shares[row].get(value, 0.0), answers[row].get(value, 0.0)
                        self._pairs[view].append(pair)
            elif both:
                model, people = (median(side[row] for row in both) for side in found.values())
                self._pairs[view].append((model, people))

    def plot(self) -> Plot | None:
        curves = {view: sides for view, sides in self._curves.items() if sides}
        pairs = {view: found for view, found in self._pairs.items() if len(found) > 2}
        count = len(curves) + len(pairs) + bool(self._log_densities.values)
        if not count:
            return None
        figure, charts = canvas.charts(count)
        free = iter(charts)
        for (view, sides), axes in zip(curves.items(), free, strict=False):
            is_share = view.kind is Kind.CHOICE
            for side, curve in sides.items():
                curve.draw(axes, _COLOURS[side], side, is_share=is_share)
            top = _limits(list(sides.values()), is_share=is_share)[1] or 1
            axes.set(title=plain(view.measure_name), ylim=(0, top * (1.03 if is_share else 1.3)))
            if len(sides) > 1:
                axes.legend()
        for (view, found), axes in zip(pairs.items(), free, strict=False):
            _scatter(axes, view, found)
        for axes in free:
            self._log_densities.draw(axes, MODEL)
            limits = canvas.padded(*_limits([self._log_densities]), 0.15)
            axes.set(title="Log probability of the next row", ylim=limits)
        caption = "How well each trial is predicted from earlier ones." * (count > len(pairs))
        caption += " A probability is a mean." * any(view.kind is Kind.CHOICE for view in curves)
        if count > len(pairs):
            caption += " A miss or a log probability is a median, with the middle half shaded."
        caption += " The model is compared with people on the rows they answered." * bool(pairs)
        return Plot(figure, caption.strip())


def _scatter(axes: Axes, view: View, pairs: Sequence[tuple[float, float]]) -> None:
    is_share = view.kind is Kind.CHOICE
    top = 1 if is_share else min(np.max(pairs), 2 * np.quantile(pairs, 0.9)) or 1
    model, people = np.minimum(pairs, top).T
    axes.plot([0, top], [0, top], color=FAINT, linewidth=0.8)
    opacity = min(0.7, max(0.05, 15 / math.sqrt(len(pairs)) - 0.1))
    axes.scatter(model, people, 14, MODEL, alpha=opacity, linewidths=0)
    title = f"Probability of {view.name}, by row" if is_share else "Median miss, by task"
    axes.set(title=plain(title), xlabel="model", ylabel="people")


def by_task(view: View, cases: Sequence[Case]) -> Plot | None:
    is_share = view.kind is Kind.CHOICE
    curves: list[Mapping[str, Curve]] = []
    for case in cases:
        curves.append(sides := defaultdict[str, Curve](Curve))
        for side, rows in _measures(view, case).items():
            for row, value in rows.items():
                sides[side].add(case.trial(row), value)
    if not any(curves):
        return None
    figure, boxes = canvas.panels([case.task.name for case in cases], aspect=0.5)
    for case, own, panel in zip(cases, curves, boxes, strict=True):
        top = 2.0 if view.kind is Kind.PATH else _limits(list(own.values()), is_share=is_share)[1]
        for side, curve in reversed(list(own.items())):
            trials, _, middle, _ = curve.summary(is_share=is_share)
            across = np.divide(trials, max(case.task.trials - 1, 1))
            up = np.minimum(middle, top) / (top or 1)
            xs = panel.left + panel.width * (0.04 + 0.92 * across)
            ys = panel.bottom + panel.height * (0.07 + 0.86 * up)
            panel.axes.plot(xs, ys, ".-", color=_COLOURS[side], linewidth=1.2, markersize=3)
        if view.kind is Kind.SERIES:
            panel.note(f"{top:.3g}", top=True)
    scale = {Kind.PATH: "2", Kind.SERIES: "the number shown", Kind.CHOICE: "1"}[view.kind]
    caption = f"{view.measure_name}, trial by trial, on a scale from 0 to {scale}."
    caption += " The model is blue, and people are red." * any(case.has_people for case in cases)
    return Plot(figure, caption)

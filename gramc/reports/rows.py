"""One field of one task, row by row: a real with its band, or the chance of a discrete value."""

from itertools import pairwise
from typing import Any

from matplotlib.ticker import MaxNLocator

from gramc.compiler.contract.types import DATE, INT, REAL, OptionalType
from gramc.reports import canvas
from gramc.reports.canvas import CODE, INK, LETTER, MODEL, MUTED, PAPER, PEOPLE, TRUTH, Plot, plain
from gramc.reports.cases import Case, View
from gramc.runtime.data import format_value
from gramc.runtime.results.intervals import COVERAGE, central_interval, median_of
from gramc.runtime.results.stored_values import Stored
from gramc.runtime.task import BLANK

_MOST_INTERVALS = 300
_MOST_LISTED = 32
_MOST_BARS = 200
_PITCH = 0.21  # inches from one listed row to the next


def _axis(case: Case, rows: list[int]) -> tuple[str, list[Any]]:
    """The date if there is one, or else the only number that tells these rows apart, or the row."""
    inputs = {}
    for number, column in enumerate(case.columns):
        kind = column.type.inner if isinstance(column.type, OptionalType) else column.type
        cells = [row[number] for row in case.task.rows]
        distinct = {cells[row] for row in rows}
        if column.observed or len(distinct) < 2:
            continue
        is_axis = kind in (DATE, REAL) or (kind == INT and len(distinct) == len(rows))
        inputs[column.name] = cells if is_axis and not distinct & {None, BLANK} else None
        if kind == DATE and inputs[column.name]:
            return column.name, cells
    for name, values in inputs.items():
        if values and len(inputs) == 1:
            return name, values
    return "row", list(range(len(case.task.rows)))


def series(view: View, case: Case) -> Plot | None:
    (column,), model = view.columns, case.model.marginal(view.name)
    cells = (case.cell(row, column) for row in range(len(case.task.rows)))
    truth = {row: cell for row, cell in enumerate(cells) if cell is not None}
    rows = sorted(model)
    forecasts = case.forecasts.get(view.name)
    if forecasts is not None:
        rows = sorted({*(row for row in rows if row in truth), *forecasts})
    if not rows:
        return None
    name, xs = _axis(case, sorted({*rows, *truth}))
    is_ordered = all(xs[a] < xs[b] for a, b in pairwise(rows))
    figure, (axes,) = canvas.charts(1, height=3.8)
    extent = list(truth.values())
    groups = [
        ([row for row in rows if row in truth], MODEL, "predicted from earlier rows"),
        ([row for row in rows if row not in truth], TRUTH, "forecast" if truth else "predicted"),
    ]
    for members, colour, label in (group for group in groups if group[0]):
        at, middles, intervals = [], [], []
        for row in canvas.evenly(members, _MOST_INTERVALS):
            if forecasts and row not in truth:
                middle, *interval = forecasts[row]
            else:
                middle, interval = median_of(model[row]), list(central_interval(model[row]))
            at.append(xs[row])
            middles.append(middle)
            intervals.append(interval)
        lows, highs = zip(*intervals, strict=True)
        is_unbroken = colour == MODEL or members[-1] - members[0] < len(members)
        if is_ordered and is_unbroken and len(at) > 1:
            axes.fill_between(at, lows, highs, color=colour, alpha=0.22, linewidth=0)
            axes.plot(at, middles, color=colour, linewidth=1.5, label=label)
        else:
            axes.vlines(at, lows, highs, color=colour, alpha=0.3, linewidth=4)
            axes.plot(at, middles, "_", color=colour, markersize=8, mew=2, label=label)
        if colour == TRUTH:
            extent += _within_reach(extent, middles) if extent else middles
    if truth:
        size = 3.5 if len(truth) < 200 else 1.5
        axes.scatter([xs[row] for row in truth], list(truth.values()), size**2, INK, label="data")
    people = view.points(case.people)
    if answers := [(xs[row], value) for row in people for _, (value,) in people[row]]:
        at_row, values = zip(*answers, strict=True)
        axes.scatter(at_row, values, 10, PEOPLE, alpha=0.4, linewidths=0, label="people")
    axes.set(xlabel=plain(name), ylabel=plain(view.name))
    axes.set_ylim(canvas.padded(min(extent), max(extent), 0.25))
    figure.legend(loc="outside upper left", ncols=4)
    return Plot(figure, f"The median prediction of {view.name}, with its {COVERAGE:.0%} interval.")


def _within_reach(data: list[float], forecasts: list[float]) -> list[float]:
    """A trend may leave the data's range, but a runaway forecast must not flatten the picture."""
    low, high = canvas.padded(min(data), max(data), 2)
    return [value for value in forecasts if low <= value <= high]


def choices(view: View, case: Case) -> Plot | None:
    """The chance of each row's true value. A row without one has that of `true`, or of the mode."""
    model = dict(sorted(view.shares(case.model).items()))
    targets = {row: target(view, case, row, model[row]) for row in model}
    rows = [row for row in model if targets[row] is not None]
    if not rows:
        return None
    chances = [model[row].get(targets[row], 0.0) for row in rows]
    people = view.answers(case)
    shares = {r: people[r].get(targets[r], 0.0) for r in rows if r in people}
    legend = " Red dots are the share of people who gave that answer." * bool(shares)
    if len(rows) > _MOST_LISTED:
        name, xs = _axis(case, rows)
        figure, (axes,) = canvas.charts(1, height=2.6)
        if len(rows) <= _MOST_BARS:
            axes.vlines([xs[row] for row in rows], 0, chances, MODEL, lw=min(4, 400 / len(rows)))
        else:
            axes.scatter([xs[row] for row in rows], chances, 5, MODEL, alpha=0.5, linewidths=0)
        axes.scatter([xs[row] for row in shares], list(shares.values()), 10, PEOPLE, zorder=3)
        axes.set(xlabel=plain(name), ylabel="probability", ylim=(0, 1.03))
        if isinstance(xs[rows[0]], int):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        sought = {targets[row] for row in rows if view.point(case, row) is None}
        what = f"the true {view.name} (where it is blank, the likeliest)"
        if not sought:
            what = f"the true {view.name}"
        elif sought == {True} and view.columns == (None,):
            what = view.name
        return Plot(figure, f"The probability of {what}, given earlier trials.{legend}")

    figure, axes = canvas.sheet(_PITCH * (len(rows) + 1.6))
    inputs = [number for number, column in enumerate(case.columns) if not column.observed]
    table = [["row", ", ".join(case.columns[number].name for number in inputs), view.name]]
    for row in rows:
        given = (format_value(case.task.rows[row][n], case.columns[n].type) for n in inputs)
        guessed = "?" * (view.point(case, row) is None)
        table.append([str(row), ", ".join(given), _spelled(targets[row]) + guessed])
    left = 0.05
    for texts, most in zip(zip(*table, strict=True), (6, 42, 28), strict=True):
        for line, text in enumerate(texts):
            weight = "normal" if line else "bold"
            y = -_PITCH * (line + 0.8)
            axes.text(left, y, plain(text, most), va="center", weight=weight, **CODE)
        left += LETTER * (min(max(map(len, texts)), most) + 2)
    bar, ys = 2.0, [-_PITCH * (line + 1.8) for line in range(len(rows))]
    axes.text(left, -_PITCH * 0.8, "probability", va="center", weight="bold", **CODE)
    axes.hlines(ys, left, left + bar, PAPER, linewidth=10)
    axes.hlines(ys, left, [left + bar * chance for chance in chances], MODEL, linewidth=10)
    for row, y, chance in zip(rows, ys, chances, strict=True):
        text, rival = f"{chance:.2f}", _mode(model[row])
        axes.text(left + bar + 0.1, y, text, va="center", **CODE)
        if rival is not None and model[row][rival] > chance:
            room = int((canvas.WIDTH - left - bar - 0.6) / LETTER) - 8
            text = f"{plain(_spelled(rival), room)} ({model[row][rival]:.2f})"
            axes.text(left + bar + 0.6, y, text, va="center", color=MUTED, **CODE)
        if row in shares:
            axes.plot(left + bar * shares[row], y, "o", color=PEOPLE, markersize=6, mec="white")
    caption = (
        "The probability of each row's value, given earlier trials. Grey shows a likelier one."
    )
    return Plot(figure, caption + legend)


def target(view: View, case: Case, row: int, shares: dict[Stored, float]) -> Stored:
    if truth := view.point(case, row):
        return truth[0]
    mode = _mode(shares)
    kind = view.fields[0].type
    if isinstance(kind, OptionalType) and mode == format_value(None, kind):
        return None  # the row is there for the sake of another field
    return True if isinstance(mode, bool) else mode


def _mode(shares: dict[Stored, float]) -> Stored:
    listed = [value for value in shares if value is not None]
    return max(listed, key=shares.__getitem__, default=None)


def _spelled(value: Stored) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)

"""Figures 4, 5 and 6 of Mills, Tenenbaum & Cheyette (2023), for dot_sequences.py."""

import math
from collections import defaultdict
from statistics import fmean

import numpy as np
from dot_guesses import FIRST_ROW, grouped, paired_errors
from matplotlib.figure import Figure

COLOURS = {"LoT": "#e8821e", "GP-SL": "#2166ac", "GP-NC": "#3a9c62", "Ridge": "#8e5bb5"}
PUBLISHED_COLUMNS = {"LoT": "lot", "GP-SL": "gp_sl", "GP-NC": "gp_nc", "Ridge": "ridge"}


def figure_4(people, models, published):
    figure = Figure(figsize=(12, 7), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(4, 3))
    left, right = top.subplots(1, 2)
    generator = np.random.default_rng(0)
    for axes, measure in ((left, "errors"), (right, "hits")):
        rows = grouped(getattr(people, measure), 1)
        rows = {row: values for row, values in sorted(rows.items()) if row >= FIRST_ROW}
        resampled = [generator.choice(v, (1000, len(v))).mean(1) for v in rows.values()]
        axes.vlines(list(rows), *np.quantile(resampled, (0.025, 0.975), axis=1), color="black")
        axes.plot(list(rows), list(map(fmean, rows.values())), "ko", label="people")
        for name, model in models.items():
            own = grouped(getattr(model, measure), 1)
            means = [fmean(own.get(row, [math.nan])) for row in rows]
            axes.plot(list(rows), means, color=COLOURS[name], linewidth=2, label=name)
        axes.set(xlabel="point predicted", xticks=list(rows)[::2])
    for name, column in PUBLISHED_COLUMNS.items() if published else ():
        curve = [(float(row["row"]), float(row[column] or "nan")) for row in published]
        left.plot(*zip(*curve, strict=True), ":", color=COLOURS[name])
    left.set(title="(a) Relative error" + "; dotted as published" * bool(published), ylim=(0, 1.6))
    right.set(title="(b) Share within the acceptance distance", ylim=(0, 1))
    left.legend()
    for axes, letter, name in zip(
        bottom.subplots(1, 4), "cdef", ("GP-NC", "Ridge", "GP-SL", "LoT"), strict=True
    ):
        errors = paired_errors(models[name], people)
        axes.scatter(*errors, color=COLOURS[name], alpha=0.7)
        title = f"({letter}) {name}, r = {np.corrcoef(errors)[0, 1]:.2f}"
        axes.set(title=title, xlabel="model's error", ylabel="people's error")
    return figure


def figure_5(sequences, people, name, model):
    """The relative error at each point of each sequence, with the easiest for people first."""
    difficulty = people.by_sequence()
    down = math.ceil(len(difficulty) / 10)
    figure = Figure(figsize=(16, 1.5 * down + 0.5))
    figure.subplots_adjust(0.01, 0.02, 0.99, 1 - 0.6 / figure.get_figheight(), 0.08, 0.25)
    figure.suptitle(f"Relative error from 0 to 2, by point: people (grey) and {name}")
    for place, sequence in enumerate(sorted(difficulty, key=difficulty.get), 1):
        path = sequences[sequence]
        rows = range(1, len(path))
        theirs, ours = (
            [side.errors.get((sequence, row), math.nan) for row in rows] for side in (people, model)
        )
        axes = figure.add_subplot(down, 10, place, xticks=[], yticks=[], ylim=(0, 2))
        axes.vlines(rows, 0, theirs, color="silver", linewidth=4)
        axes.plot(rows, ours, color=COLOURS[name])
        axes.set_title(sequence, size=8)
        outline = (path - path.min(0)) / (np.ptp(path, axis=0).max() or 1)
        corner = outline * (0.27, 0.33) + (0.68, 0.62)
        axes.plot(*corner.T, "k.-", markersize=2, linewidth=0.4, transform=axes.transAxes)
    return figure


def figure_6(sequences, people, models, fit):
    """The paper picked its cases by eye. These are the four where the LoT leads its nearest rival
    most in explaining the clicks, and the two where it trails most, each kind one to a sequence.
    """
    scores = defaultdict(dict)
    for row in fit.rows:
        if row["model"] in models:
            scores[row["task"], row["row"]][row["model"]] = row["log_likelihood"]
    leads = {place: each.pop("LoT") - max(each.values()) for place, each in scores.items()}
    ranked = sorted(leads, key=leads.get)
    best, worst = (list(dict(order).items()) for order in (ranked, ranked[::-1]))
    cases = sorted(best, key=leads.get)[::-1][:4] + sorted(worst, key=leads.get)[:2]
    figure = Figure(figsize=(2.3 * len(cases), 2.3 * len(models)), layout="constrained")
    grid = figure.subplots(len(models), len(cases), squeeze=False)
    for line, (name, model) in zip(grid, models.items(), strict=True):
        line[0].set_ylabel(name)
        for axes, (sequence, row) in zip(line, cases, strict=True):
            path, (x, y, weights) = sequences[sequence], model.points[sequence, row].T
            axes.plot(*path[:row].T, "o-", color="silver", markersize=4, zorder=0)
            axes.scatter(*path[row - 1], color="black")
            axes.scatter(*path[row], 400, "gold", marker="*")
            axes.scatter(x, y, 70, "#2166ac", alpha=1 - 0.02**weights, linewidths=0)
            axes.scatter(*people.points[sequence, row].T[:2], 12, "#d6402f", alpha=0.6)
            shown = path[: row + 1]
            middle, reach = (shown.min(0) + shown.max(0)) / 2, np.ptp(shown, axis=0).max() or 1
            across, up = ((centre - reach, centre + reach) for centre in middle)
            axes.set(xlim=across, ylim=up, aspect=1, xticks=[], yticks=[])
            axes.set_title(f"{sequence}, point {row}", size=9)
    return figure

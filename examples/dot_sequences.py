"""Redoes Figures 4, 5 and 6 and Table 2 of Mills, Tenenbaum & Cheyette (2023), for all four models.

FOLDER holds sequences.csv and human_clicks.csv: see docs/replications.md.
"""

import argparse
import csv
import math
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

import gramc

ACCEPTED = 0.026 * 1536  # pixels within which a click was correct
FIRST_ROW = 2  # the paper's means and fits start here


class Model(NamedTuple):
    grammar: str
    share: float  # of --seconds: a small hypothesis space needs less
    colour: str
    published: str  # its column in published_error_curves.csv


MODELS = {
    "LoT": Model("lot", 1, "#e8821e", "lot"),
    "GP-SL": Model("gp_structure", 1, "#2166ac", "gp_sl"),
    "GP-NC": Model("gp_single", 1 / 3, "#3a9c62", "gp_nc"),
    "Ridge": Model("ridge", 1 / 6, "#8e5bb5", "ridge"),
}


class Guesses:
    """A model's particles or people's clicks, with their errors by (sequence, row)."""

    def __init__(self, rows, task_column, sequences):
        points = defaultdict(list)
        for row in rows:
            guess = float(row["x"]), float(row["y"]), float(row.get("weight", 1))
            points[row[task_column], int(row["row"])].append(guess)
        self.points = {place: np.array(guesses) for place, guesses in points.items()}
        self.errors, self.hits = {}, {}
        for (name, row), guesses in self.points.items():
            if not 0 < row < len(path := sequences.get(name, ())):
                continue  # the fit has named it
            misses, weights = np.hypot(*(guesses[:, :2] - path[row]).T), guesses[:, 2]
            self.hits[name, row] = np.average(misses < ACCEPTED, weights=weights)
            if step := math.dist(path[row], path[row - 1]):
                self.errors[name, row] = np.average(misses, weights=weights) / step

    def by_sequence(self):
        counted = {place: error for place, error in self.errors.items() if place[1] >= FIRST_ROW}
        return {name: fmean(errors) for name, errors in grouped(counted, 0).items()}


def grouped(values, part):
    """By sequence if `part` is 0, and by row if it is 1."""
    groups = defaultdict(list)
    for place, value in sorted(values.items()):
        groups[place[part]].append(value)
    return groups


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if any(row.values())]


def paired_errors(model, people):
    ours, theirs = model.by_sequence(), people.by_sequence()
    return np.array([(ours[name], error) for name, error in theirs.items() if name in ours]).T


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
            axes.plot(list(rows), means, color=MODELS[name].colour, linewidth=2, label=name)
        axes.set(xlabel="point predicted", xticks=list(rows)[::2])
    for model in MODELS.values() if published else ():
        curve = [(float(row["row"]), float(row[model.published] or "nan")) for row in published]
        left.plot(*zip(*curve, strict=True), ":", color=model.colour)
    left.set(title="(a) Relative error" + "; dotted as published" * bool(published), ylim=(0, 1.6))
    right.set(title="(b) Share within the acceptance distance", ylim=(0, 1))
    left.legend()
    for axes, letter, name in zip(
        bottom.subplots(1, 4), "cdef", ("GP-NC", "Ridge", "GP-SL", "LoT"), strict=True
    ):
        errors = paired_errors(models[name], people)
        axes.scatter(*errors, color=MODELS[name].colour, alpha=0.7)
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
        axes.plot(rows, ours, color=MODELS[name].colour)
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


def accuracy(people, models):
    rows = [
        (
            name,
            fmean(side.by_sequence().values()),
            float(np.median(list(side.by_sequence().values()))),
            fmean(map(sum, grouped(side.hits, 0).values())),
            None if side is people else float(np.corrcoef(paired_errors(side, people))[0, 1]),
        )
        for name, side in {"people": people, **models}.items()
    ]
    return gramc.Table.of("Figure 4", "model,mean_error,median_error,hits,r_with_people", rows)


def replicate(folder, out, seconds, from_first, seed):
    clicks, curves = folder / "human_clicks.csv", folder / "published_error_curves.csv"
    if not clicks.is_file():
        raise gramc.GramcError(f"there is no {clicks}")
    runs = {
        name: gramc.run(
            model.grammar,
            folder / "sequences.csv",
            by="sequence",
            params={} if name == "LoT" else {"from_first": from_first},
            particles=20,
            seconds=seconds * model.share,
            seed=seed,
            out=out / model.grammar,
            resume=True,
        )
        for name, model in MODELS.items()
    }
    fit = gramc.fit(runs, clicks, from_row=FIRST_ROW, out=out / "table-2", overwrite=True)
    best = min(fit.models, key=lambda row: row["aic"])["model"]
    print(f"Table 2\n{fit}\n\nThe best AIC is that of {best}. In the paper it is that of LoT.\n")

    sequences = {task.name: np.array(task.rows) for task in runs["LoT"].tasks}
    people = Guesses(read_rows(clicks), "sequence", sequences)
    models = {
        name: Guesses(run.table("predictions"), "task", sequences) for name, run in runs.items()
    }
    table = accuracy(people, models)
    table.to_csv(out / "figure-4.csv")
    print(table)
    published = read_rows(curves) if curves.is_file() else []
    figure_4(people, models, published).savefig(out / "figure-4.png")
    for name, model in models.items():
        figure_5(sequences, people, name, model).savefig(out / f"figure-5-{name}.png")
    figure_6(sequences, people, models, fit).savefig(out / "figure-6.png")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=Path("dot-results"), help="runs and figures")
    parser.add_argument("--seconds", type=float, default=3, help="CPU time for each sequence")
    parser.add_argument("--from-first", action="store_true", help="baselines predict positions")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    try:
        with matplotlib.rc_context({"text.parse_math": False}):
            replicate(**vars(options))
    except gramc.GramcError as error:
        sys.exit(f"error: {error}")
    print(f"\nThe figures are in {options.out}. It took {time.process_time():.0f} CPU seconds.")


if __name__ == "__main__":
    main()

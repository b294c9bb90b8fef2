"""How far guesses at the next dot miss, for dot_sequences.py."""

import math
from collections import defaultdict
from statistics import fmean

import numpy as np

DISPLAY = (1536, 1152)  # pixels
ACCEPTED = 0.026 * DISPLAY[0]  # pixels within which a click was correct
FIRST_ROW = 2  # the paper's means and fits start here


class Guesses:
    """A model's predictions or people's clicks, with their errors by (sequence, row).

    Nobody could click outside the display, so a guess beyond it moves to the nearest point on it.
    Otherwise one improbable program that explodes would decide a model's mean error.
    """

    def __init__(self, rows, task_column, sequences):
        points = defaultdict(list)
        for row in rows:
            guess = float(row["x"]), float(row["y"]), float(row.get("weight", 1))
            points[row[task_column], int(row["row"])].append(guess)
        self.points = {place: np.array(guesses) for place, guesses in points.items()}
        self.errors, self.hits = {}, {}
        for (name, row), guesses in self.points.items():
            guesses[:, :2] = guesses[:, :2].clip(0, DISPLAY)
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


def paired_errors(model, people):
    ours, theirs = model.by_sequence(), people.by_sequence()
    return np.array([(ours[name], error) for name, error in theirs.items() if name in ours]).T

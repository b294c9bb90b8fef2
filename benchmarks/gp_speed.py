"""Scores a second of `gp_structure`, beside numpy and scipy: python benchmarks/gp_speed.py

Both score the same draws from the prior in full, on one thread. A score is two marginals.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import functools
import time

import gp_reference
import numpy as np
from scipy.linalg.lapack import dpotrf

import gramc
from gramc.runtime.task import Task

DRAWS_BY_ROWS = {20: 1000, 144: 100, 443: 25}
ROUNDS = 5


def timed(work):
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def on_random_points(model, rows):
    points = np.random.default_rng(rows).random((rows + 1, 2))
    task = Task("random", tuple(map(tuple, points.tolist())), tuple(range(rows + 2)))
    return points, model.machine(task, {"rescale": False, "horizon": float(rows)})


def seconds_to_score(machine, population, rows):
    machine.score(population, range(0), 1)  # other data makes it forget its marginals
    machine.score(population, range(0), rows + 1)
    return timed(lambda: machine.score(population, range(len(population)), rows + 1))[0]


def compare(model, rows, draws):
    points, machine = on_random_points(model, rows)
    population, everyone = model.population(draws), range(draws)
    population.random[:] = np.random.default_rng(0).integers(2**63, size=draws)
    machine.draw(population, everyone)
    hypotheses = [
        gp_reference.read_hypothesis(machine.notation.format(population[i])) for i in everyone
    ]
    inputs = gp_reference.inputs_of(points, rows)
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(seconds_to_score(machine, population, rows))
        seconds, expected = timed(
            lambda: [gp_reference.log_likelihood(h, inputs, points) for h in hypotheses]
        )
        theirs.append(seconds)
        np.testing.assert_allclose(population.log_likelihood, expected, rtol=1e-8)
    return {
        "rows": rows,
        "gramc_per_second": draws / min(ours),
        "scipy_per_second": draws / min(theirs),
        "ratio": min(theirs) / min(ours),
    }


def speeds():
    model = gramc.compile("gp_structure").model
    return [compare(model, rows, draws) for rows, draws in DRAWS_BY_ROWS.items()]


def compare_factorising(model, rows):
    """A whole marginal under a constant kernel, beside LAPACK's Cholesky of that matrix alone."""
    machine, population = on_random_points(model, rows)[1], model.population(1)
    population[0] = machine.notation.parse(
        "kernel_x = Constant(0.5); noise_x = 0.05; kernel_y = Constant(0.5); noise_y = 0.05"
    )
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(seconds_to_score(machine, population, rows) / 2)
        matrix = np.asfortranarray(0.5 + 0.05 * np.eye(rows))
        factorise = functools.partial(dpotrf, matrix, lower=True, clean=False, overwrite_a=True)
        theirs.append(timed(factorise)[0])
    return {
        "rows": rows,
        "gramc_microseconds": 1e6 * min(ours),
        "lapack_microseconds": 1e6 * min(theirs),
        "ratio": min(theirs) / min(ours),
    }


def factorising_speeds():
    model = gramc.compile("gp_structure").model
    return [compare_factorising(model, rows) for rows in (144, 443, 1000, 1999)]


if __name__ == "__main__":
    for row in speeds() + factorising_speeds():
        print("  ".join(f"{name} {round(value, 2):g}" for name, value in row.items()))

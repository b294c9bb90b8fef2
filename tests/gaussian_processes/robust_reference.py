"""`robust_series` by dense linear algebra, with one solve for each value."""

import numpy as np
from scipy import stats


def widened(kernel, noise, freedom, shifts, times, values):
    """The log density of values in order of time, their noises, and each one's shift."""
    matrix = kernel(times[:, None], times) + noise * np.eye(len(times))
    log_density, excesses = 0.0, np.zeros(len(times))
    for at, value in enumerate(values):
        weights = np.linalg.solve(matrix[:at, :at], matrix[:at, at])
        mean, variance = weights @ values[:at], matrix[at, at] - weights @ matrix[:at, at]
        log_density += stats.t.logpdf(value, freedom, mean, np.sqrt(variance))
        excesses[at] = max(0, (value - mean) ** 2 / freedom - variance)
        matrix[at, at] += excesses[at]
        matrix[at + 1 :, at + 1 :] += shifts * excesses[at]
    return log_density, matrix, shifts * excesses


def log_density(kernel, noise, freedom, shifts, times, values):
    order = np.argsort(times, kind="stable")
    return widened(kernel, noise, freedom, shifts, times[order], values[order])[0]


def predictive(kernel, noise, freedom, shifts, times, values, time):
    order = np.argsort(times, kind="stable")
    times, values = times[order], values[order]
    _, matrix, lasting = widened(kernel, noise, freedom, shifts, times, values)
    lasting = lasting * (times <= time)
    crossed = kernel(times, time) + lasting.cumsum() - lasting
    weights = np.linalg.solve(matrix, crossed)
    variance = kernel(time, time) + noise + lasting.sum() - weights @ crossed
    return stats.t(freedom, weights @ values, np.sqrt(variance))

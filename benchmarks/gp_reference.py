"""The likelihood of `gp_structure`, without rescaling, in plain numpy and scipy."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve


def _difference(inputs, axis):
    return inputs[axis][:, None] - inputs[axis][None, :]


def _changepoint(axis, location, before, after):
    def kernel(inputs):
        share = (1 + np.tanh((location - inputs[axis]) / 0.001)) / 2
        rest = 1 - share
        return np.outer(share, share) * before(inputs) + np.outer(rest, rest) * after(inputs)

    return kernel


# A printed kernel is a Python expression in these names, whose value maps inputs to a matrix.
_NAMES = {
    "t": 0,
    "x": 1,
    "y": 2,
    "Constant": lambda value: lambda v: np.full((v.shape[1], v.shape[1]), value),
    "Linear": lambda axis, zero: lambda v: np.outer(v[axis] - zero, v[axis] - zero),
    "RBF": lambda axis, scale: lambda v: np.exp(_difference(v, axis) ** 2 * (-0.5 / scale)),
    "Periodic": lambda axis, period, scale: (
        lambda v: np.exp(np.sin(_difference(v, axis) * (2 * np.pi / period)) ** 2 * (-1 / scale))
    ),
    "Sum": lambda a, b: lambda v: a(v) + b(v),
    "Product": lambda a, b: lambda v: a(v) * b(v),
    "Changepoint": _changepoint,
}


def read_hypothesis(text):
    """The unknowns by name, from text that gramc itself printed."""
    parts = (part.split(" = ") for part in text.split("; "))
    return {name: eval(value, {"__builtins__": {}}, _NAMES) for name, value in parts}


def inputs_of(points, horizon=19):
    """Time and the previous point, as three rows, for each point after the first."""
    return np.vstack([np.arange(len(points) - 1) / horizon, points[:-1].T])


def log_marginal(covariance, noise, outputs):
    """`covariance` is overwritten."""
    covariance.flat[:: len(outputs) + 1] += noise
    factor = cho_factor(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    fit = outputs @ cho_solve(factor, outputs, check_finite=False)
    return -fit / 2 - np.log(factor[0].diagonal()).sum() - len(outputs) * np.log(2 * np.pi) / 2


def log_likelihood(unknowns, inputs, points):
    return sum(
        log_marginal(unknowns[f"kernel_{axis}"](inputs), unknowns[f"noise_{axis}"], points[1:, at])
        for at, axis in enumerate("xy")
    )

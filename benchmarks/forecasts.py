"""Forecast the end of a series with `timeseries`: python benchmarks/forecasts.py SERIES.csv

The file has a date and a value on each line, and no header. The last rows are held out.
"""

import argparse
import csv
import math
import time
from pathlib import Path
from statistics import fmean

import gramc


def forecast(path, *, held_out=18, season=12, seconds=55, seed=0, at="all"):
    """One row of results. `season` is the lag of the seasonal-naive baseline, in rows."""
    lines = list(csv.reader(Path(path).read_text("utf-8").splitlines()))
    values = [float(value) for _, value in lines]
    known = len(lines) - held_out
    rows = [{"date": date, "value": float(value)} for date, value in lines[:known]]
    grammar = gramc.compile("timeseries")
    started = time.process_time()
    result = gramc.run(grammar, rows, ahead=held_out, seconds=seconds, seed=seed, at=at, threads=1)
    cpu_seconds = time.process_time() - started
    errors, naive_errors, covered = [], [], 0
    for row, line in zip(range(known, len(lines)), result.forecasts, strict=True):
        errors.append(abs(line["value"] - values[row]))
        lag = season * math.ceil((row - known + 1) / season)
        naive_errors.append(abs(values[row - lag] - values[row]))
        covered += line["value_low"] <= values[row] <= line["value_high"]
    return {
        "series": Path(path).stem,
        "seed": seed,
        "mean_absolute_error": fmean(errors),
        "seasonal_naive_error": fmean(naive_errors),
        "covered": covered,
        "held_out": held_out,
        "cpu_seconds": cpu_seconds,
        "kernel": result.best(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    for name, default in forecast.__kwdefaults__.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    for name, value in forecast(**vars(parser.parse_args())).items():
        print(f"{name:22}{value:.1f}" if isinstance(value, float) else f"{name:22}{value}")


if __name__ == "__main__":
    main()

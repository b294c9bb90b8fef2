"""One bare chain of ours against one of Fleet's: python benchmarks/fleet/compare.py [FOLDER]

FOLDER holds Fleet programs, built elsewhere and named as the models here are: `rational_rules` for
rational_rules.gram, and so on. Without it, only our side is measured. Each is run as

    PROGRAM SEED SECONDS TARGET

It must run one untempered chain on one thread, from a draw of the prior, until it has used SECONDS
of CPU time or has visited a log posterior of TARGET or more (which may be `inf`). The last line of
its output is a JSON object:

    {"cpu_seconds": 0.25, "evaluations": 118000, "best": -2.886}

`cpu_seconds` runs from the first draw, so it leaves out start-up. `evaluations` counts the
proposals that were scored, and `best` is the highest log posterior visited.
"""

import argparse
import json
import math
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gramc
from gramc.api.display import Table
from gramc.api.inputs import load_tasks
from gramc.runtime.execution.stacks import with_stack_room
from gramc.runtime.interface import Model
from gramc.runtime.populations import log_joints
from gramc.runtime.task import Task

HERE = Path(__file__).parent
MODELS = sorted(path.stem for path in HERE.glob("*.gram"))
KNOWN_BEST = {
    "first_order_logic": "contains(x.o, x.s)",
    "number_game": "evens",
    "number_simple": "if(singleton(x), one, next(recurse(setdifference(x, select(x)))))",
    "rational_rules": "triangle(x)",
}
TOLERANCE = 1e-3  # in log posterior, for the two sides' rounding
ONE = range(1)

Row = dict[str, str | int | float | None]


class Run(NamedTuple):
    cpu_seconds: float
    evaluations: int
    best: float
    remembered: int = 0


Chain = Callable[[int, float, float], Run]
"""From a seed, a limit in CPU seconds and a target."""


@with_stack_room  # or each native call would go to another thread, whose time is not counted
def our_chain(model: Model, task: Task, seed: int, seconds: float, target: float) -> Run:
    """A search is timed on a replay in one call, so that looking for the target costs nothing."""

    def run(steps: int | None) -> tuple[Run, int]:
        machine, particle = model.machine(task, {}, keep=1), model.population(1)
        particle.random[0] = seed * 0x9E3779B97F4A7C15 % 2**64
        start, done, best = time.thread_time(), 0, -math.inf
        machine.draw(particle, ONE)
        machine.score(particle, ONE, task.trials)
        while True:
            batch = steps if steps is not None else min(done // 10 + 1, 20_000)
            machine.advance(particle, ONE, steps=batch, trials=task.trials)
            spent, done = time.thread_time() - start, done + batch
            best = float(log_joints(machine.best(1)).max(initial=-math.inf))
            if steps is not None or best >= target or spent >= seconds:
                evaluations = machine.take_counters().evaluations
                return Run(spent, evaluations, best, machine.scorer.remembered), done

    found, steps = run(None)
    return run(steps)[0] if found.best >= target else found


def fleet_chain(program: Path, seed: int, seconds: float, target: float) -> Run:
    command = [str(program.absolute()), str(seed), str(seconds), str(target)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    report = json.loads(output.splitlines()[-1])
    return Run(report["cpu_seconds"], report["evaluations"], report["best"])


def alternate(
    chains: Sequence[Chain], seeds: int, seconds: float, target: float
) -> list[list[Run]]:
    """Each chain's runs. The sides take turns, so that a busy machine slows both alike."""
    rounds = [[chain(seed, seconds, target) for chain in chains] for seed in range(1, seeds + 1)]
    return [list(runs) for runs in zip(*rounds, strict=True)]


def measure(name: str, programs: Path | None, seeds: int, seconds: float) -> Row:
    grammar = gramc.compile(HERE / f"{name}.gram")
    chains: list[Chain] = [partial(our_chain, grammar.model, load_tasks(grammar, None)[0])]
    chains += [partial(fleet_chain, programs / name)] if programs else []

    free = alternate(chains, seeds, seconds, math.inf)
    totals = [Run(*map(sum, zip(*runs, strict=True))) for runs in free]
    rates = [round(total.evaluations / total.cpu_seconds) for total in totals]
    row: Row = {"model": name, "evaluations_per_second": rates[0]}
    row["remembered"] = totals[0].remembered / totals[0].evaluations
    if programs:
        row |= {"fleet_evaluations_per_second": rates[1], "ratio": rates[0] / rates[1]}
    if name not in KNOWN_BEST:
        return row

    known = gramc.score(grammar, hypothesis=KNOWN_BEST[name])
    target = known.log_prior + known.log_likelihood - TOLERANCE
    medians = []
    for side, runs in zip(("", "fleet_"), alternate(chains, seeds, seconds, target), strict=False):
        times = [run.cpu_seconds if run.best >= target else math.inf for run in runs]
        medians.append(statistics.median(times))
        row[f"{side}ms_to_best"] = 1000 * medians[-1] if math.isfinite(medians[-1]) else None
        row[f"{side}reached"] = f"{sum(map(math.isfinite, times))}/{seeds}"
    if programs and all(map(math.isfinite, medians)):
        row["times_sooner"] = medians[1] / medians[0]
    return row


def compare(
    programs: Path | None = None,
    *,
    models: Sequence[str] = MODELS,
    seeds: int = 20,
    seconds: float = 0.25,
) -> list[Row]:
    """A row for each model, and with `programs` a last one of the geometric mean of the ratios.

    Every chain is limited to `seconds`. `remembered` is the share of our evaluations that the
    score memory answered. A median time is None unless over half the seeds reached the target.
    """
    rows = [measure(name, programs, seeds, seconds) for name in models]
    if programs:
        mean = statistics.geometric_mean(row["ratio"] for row in rows)
        rows.append({"model": "geometric mean", "ratio": mean})
    names = dict.fromkeys(name for row in rows for name in row)
    return [{name: row.get(name) for name in names} for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", nargs="?", type=Path, metavar="FOLDER")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS, metavar="NAME")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=0.25, help="CPU seconds for each chain")
    options = parser.parse_args()
    if options.seeds < 1 or not options.seconds > 0:
        parser.error("--seeds and --seconds must be above 0")
    for name in options.models:
        if options.programs and not (options.programs / name).is_file():
            parser.error(f"{options.programs} has no program `{name}`")
    rows = compare(**vars(options))
    print(Table.of("", ",".join(rows[0]), [tuple(row.values()) for row in rows]))


if __name__ == "__main__":
    main()

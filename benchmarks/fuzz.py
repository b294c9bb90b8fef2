"""The long fuzz run: damaged inputs to each parser, and random programs against the interpreter.

    python benchmarks/fuzz.py [--first SEED] [--only KIND] [--scale FACTOR]

Each input is made from its seed alone. The exit status is 1 if any gave neither a result nor a
message. A crash or a hang of ten minutes ends the run with a dump of the stack.
"""

import argparse
import faulthandler
import os
import random
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from language import agreement, fuzzing

KINDS = {
    "source": (fuzzing.try_source, 6_000),
    "hypothesis": (fuzzing.try_hypothesis, 24_000),
    "cell": (fuzzing.try_cell, 70_000),
    "program": (lambda generator: agreement.check_program(generator, 45), 10),
    "grammar": (lambda generator: agreement.check_grammar(generator, 400), 10),
}


def fuzz(kind: str, seeds: range) -> int:
    """Prints the first input to fail at each place, and gives the number that failed."""
    taken, failures, places, start = 0, 0, set(), time.process_time()
    for seed in seeds:
        faulthandler.dump_traceback_later(600, exit=True)
        try:
            taken += bool(KINDS[kind][0](random.Random(seed)))
        except Exception as error:
            failures += 1
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (frame.filename, frame.lineno) not in places:
                places.add((frame.filename, frame.lineno))
                print(f"{kind}, seed {seed}:", *traceback.format_exception(error, limit=-3))
    seconds = time.process_time() - start
    print(f"{kind}: {len(seeds):,} inputs, {taken:,} taken, {failures} failed, {seconds:.0f} CPU s")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--only", choices=KINDS, action="append")
    parser.add_argument("--scale", type=float, default=1.0)
    options = parser.parse_args()
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as cache:  # or random programs would crowd out real ones
        os.environ["GRAMC_CACHE"] = cache
        failures = sum(
            fuzz(kind, range(options.first, options.first + round(count * options.scale)))
            for kind, (_, count) in KINDS.items()
            if kind in (options.only or KINDS)
        )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())

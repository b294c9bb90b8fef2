"""Fits the number game and the set concepts to people, and compares them with the unfitted ones.

python benchmarks/fitting.py CONCEPTS_FOLDER OUT_FOLDER [--only NAME]

The folder holds `number_game.tsv` and `set_concepts.txt`, from Fleet's repository. Runs that are
already in OUT_FOLDER are used again. The peak memory is that of the whole process so far.
"""

import argparse
import resource
import time
from pathlib import Path
from typing import Any

import gramc

STUDIES: dict[str, tuple[str, str | None, dict[str, Any]]] = {
    "number_game": ("number_game.tsv", None, {"particles": 20, "steps": 1000, "keep": 300}),
    "set_concepts": (
        "set_concepts.txt",
        "concept,list,set,item,truth,shape,color,size,yes,no",
        {"steps": 400, "keep": 50},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("concepts", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", choices=STUDIES)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else STUDIES:
        file, columns, settings = STUDIES[name]
        data, folder = arguments.concepts / file, arguments.out / name
        if not folder.exists():
            gramc.run(name, data, columns=columns, out=folder, **settings)
        start = time.process_time()
        fit = gramc.fit(folder, data, columns=columns, learner="all")
        seconds = time.process_time() - start
        fit.save(arguments.out / f"{name}_fit", overwrite=True)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{fit}\n\nThe fit took {seconds:.0f} CPU seconds and {megabytes:.0f} MB.\n")


if __name__ == "__main__":
    main()

"""Relative errors of the Gaussian-process models: python benchmarks/gp_dots.py sequences.csv"""

import argparse

import dots


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--grammars", nargs="+", default=("gp_structure", "gp_single", "ridge"))
    parser.add_argument("--seconds", type=float, default=3.0, help="for each sequence")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--from-first", action="store_true")
    options = parser.parse_args()
    settings = {"seconds": options.seconds, "seed": options.seed}
    params = {"from_first": options.from_first}
    for grammar in options.grammars:
        row = dots.ours(options.path, grammar=grammar, params=params, **settings)
        print(f"{grammar:14}{row['relative_error']:.3f}", flush=True)


if __name__ == "__main__":
    main()

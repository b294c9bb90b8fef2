"""Kill runs at random moments, resume them, and compare their files with those of unbroken runs.

    python tests/random_kills.py [--kills N] [--seed N] [--seconds S]

Each case is sized to last about S seconds. It is then run again, and killed N times, each time
within two seconds of its first write, so that most kills lose a different part of the work. The
seed settles the delays. The exit status is 1 if any file differs, or if a case outran its kills.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from small_model import outputs

CASES = (
    "boolean --method smc",
    "boolean --method mcmc --at last",
    "regression --method smc --at last",
    "lot --method mcmc",
)
_TRIAL_STEPS = 500
_LATEST_KILL_SECONDS = 2.0


def start(case: str, steps: int, out: Path) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", "gramc", "run", *case.split(), "--particles", "12"]
    command += ["--steps", str(steps), "--threads", "1", "--out", str(out), "--resume"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def last_start(out: Path) -> int:
    """Every run writes the data again before it starts work."""
    path = out / "state" / "data.jsonl"
    return path.stat().st_mtime_ns if path.exists() else 0


def finish(case: str, steps: int, out: Path) -> float:
    """Returns the seconds of work."""
    if status := start(case, steps, out).wait():
        sys.exit(f"gramc run {case} ended with status {status}")
    return ((out / "run.json").stat().st_mtime_ns - last_start(out)) / 1e9


def kill(case: str, steps: int, out: Path, delay: float) -> bool:
    """Whether the run was still unfinished."""
    before = last_start(out)
    with start(case, steps, out) as process:
        while process.poll() is None and last_start(out) == before:
            time.sleep(0.02)
        time.sleep(delay)
        process.kill()
    return not json.loads((out / "run.json").read_text())["complete"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=12.0)
    options = parser.parse_args()
    generator, passed = random.Random(options.seed), True
    for case in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            steps, seconds = _TRIAL_STEPS, 0.0
            while seconds < options.seconds / 2:
                steps = round(steps * min(20, options.seconds / seconds)) if seconds else steps
                whole = Path(scratch, str(steps))
                seconds = finish(case, steps, whole)
            broken, kills, states = Path(scratch, "broken"), 0, set()
            for _ in range(options.kills):
                kills += kill(case, steps, broken, generator.uniform(0, _LATEST_KILL_SECONDS))
                states.add(tuple(path.read_bytes() for path in sorted(broken.glob("state/*.json"))))
            finish(case, steps, broken)
            same = outputs(broken) == outputs(whole)
        passed = passed and same and kills == options.kills
        verdict = "the same files" if same else "DIFFERENT files"
        print(f"{case}: {kills} kills, {len(states - {()})} distinct saved states, {verdict}")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())

"""2,000 random well-typed programs, run natively and compared with the tests' interpreter.

    python benchmarks/fuzz.py [--first SEED] [--scale FACTOR] [--workers N]

The programs and the interpreter belong to the tests, so this runs their script. The exit status is
1 if a program was refused, crashed, hung or differed.
"""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "tests" / "long_fuzz.py"

if __name__ == "__main__":
    sys.exit(subprocess.call([sys.executable, SCRIPT, "--only", "program", *sys.argv[1:]]))

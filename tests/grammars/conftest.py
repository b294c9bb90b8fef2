import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture
def benchmark_script():
    """The definitions of a script in benchmarks/, which is not a package."""
    folder = Path(__file__).parents[2] / "benchmarks"
    return lambda name: SimpleNamespace(**runpy.run_path(str(folder / name)))

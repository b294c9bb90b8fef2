"""A wheel holds all that gramc needs, away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_wheel_runs_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    for name in ("gramc", "compiler", "runtime", "stdlib", "grammars"):
        shutil.copytree(ROOT / name, source / name, symlinks=True)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.rmtree(source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")

    program = (
        "import gramc, gramc.compiler.parser as parser; print(parser.__file__);"
        "print(gramc.run('boolean', steps=100).best())"
    )
    environment = os.environ | {"PYTHONPATH": "installed", "GRAMC_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    module, best = done.stdout.splitlines()
    assert Path(module).is_relative_to(tmp_path / "installed")
    assert "is_" in best

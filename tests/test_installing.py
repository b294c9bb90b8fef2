"""gramc installs from a checkout as Windows makes one: with no links, and perhaps with CRLF."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = ("gramc", "compiler", "runtime", "stdlib", "grammars")


@pytest.fixture
def checkout(tmp_path):
    files = [path for name in FOLDERS for path in (ROOT / name).rglob("*")]
    assert not any(path.is_symlink() for path in files)
    for path in [*files, ROOT / "pyproject.toml", ROOT / "README.md"]:
        if path.is_file() and "__pycache__" not in path.parts:
            copy = tmp_path / "checkout" / path.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    return tmp_path / "checkout"


def install(checkout, kind):
    build = f"from setuptools import build_meta; build_meta.build_{kind}('..')"
    subprocess.run([sys.executable, "-c", build], cwd=checkout, check=True, capture_output=True)
    with zipfile.ZipFile(next(checkout.parent.glob("*.whl"))) as wheel:
        wheel.extractall(checkout.parent / "installed")
        return set(wheel.namelist())


def python(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": "installed", "GRAMC_CACHE": str(folder / "cache")}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_wheel_holds_every_file_and_runs_without_the_checkout(checkout, tmp_path):
    files = (path for name in FOLDERS for path in (checkout / name).rglob("*") if path.is_file())
    names = {"gramc/" + p.relative_to(checkout).as_posix().removeprefix("gramc/") for p in files}
    assert {name for name in install(checkout, "wheel") if name.startswith("gramc/")} == names
    checkout.rename(tmp_path / "elsewhere")

    program = (
        "import gramc, gramc.compiler.syntax.parser as parser; print(parser.__file__);"
        "print(gramc.run('boolean', steps=100).best())"
    )
    module, best = python(tmp_path, "-c", program)
    assert Path(module).is_relative_to(tmp_path / "installed")
    assert "is_" in best


def test_an_editable_install_imports_every_folder_from_the_checkout(checkout, tmp_path):
    install(checkout, "editable")
    packages = ["gramc", *(f"gramc.{name}" for name in FOLDERS[1:])]
    program = "import site; site.addsitedir('installed')"
    program += "".join(f"; import {name}; print({name}.__path__[0])" for name in packages)
    found = python(tmp_path, "-S", "-c", program)
    assert list(map(Path, found)) == [checkout / name for name in FOLDERS]

"""One run writes to a folder at a time, and files that others hold open lose nothing."""

import errno
import subprocess
import sys
from pathlib import Path

import filelock
import pytest
from small_model import ROWS, outputs, write_grammar

import gramc
from gramc.runtime.results import files

QUICK = {"particles": 8, "steps": 20}
HOLD = """import pathlib, sys
from gramc.runtime.results.files import exclusive
with exclusive(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def grammar(tmp_path_factory):
    return gramc.compile(write_grammar(tmp_path_factory.mktemp("small")))


def hold_open(monkeypatch, name, refusals):
    """Refuse to replace that file as Windows does, once for each item of `refusals`."""
    replace = Path.replace

    def replace_unless_open(draft, target):
        if target.name == name and refusals:
            refusals.pop()
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    monkeypatch.setattr(files, "_WAITS_FOR_READERS", (0, 0))


def test_a_lock_keeps_runs_out_until_its_process_is_killed(grammar, tmp_path):
    out, pipe = tmp_path / "new" / "run", subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", HOLD, out], stdin=pipe, stdout=pipe) as holder:
        holder.stdout.readline()
        for _ in range(2):
            with pytest.raises(gramc.GramcError, match="another run is writing"):
                gramc.run(grammar, ROWS, out=out, **QUICK)
        holder.kill()
    gramc.run(grammar, ROWS, out=out, **QUICK)
    assert not list(out.rglob(".*"))


def test_a_lock_holds_within_one_process(grammar, tmp_path):
    with files.exclusive(tmp_path), pytest.raises(gramc.GramcError, match="another run"):
        gramc.run(grammar, ROWS, out=tmp_path, **QUICK)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_still_works(code, grammar, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(code, "no locks here")

    if sys.platform == "win32":
        monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    else:
        monkeypatch.setattr("fcntl.flock", refuse)
    (tmp_path / files.LOCK).write_text("1\nanother-host\n")
    assert gramc.run(grammar, ROWS, out=tmp_path, **QUICK).best()
    assert not list(tmp_path.rglob(".*"))


def test_a_table_left_open_is_named_and_the_run_is_kept(grammar, tmp_path, monkeypatch):
    gramc.run(grammar, ROWS, out=tmp_path / "whole", **QUICK)
    out, refusals = tmp_path / "open", [True] * 1000
    hold_open(monkeypatch, "scores.csv", refusals)
    monkeypatch.setattr(files.Pacer, "run_if_due", lambda _, save: save())
    with pytest.raises(gramc.GramcError, match=r"(?s)scores\.csv: it is open in.*--resume"):
        gramc.run(grammar, ROWS, out=out, **QUICK)
    assert gramc.load(out).scores == gramc.load(tmp_path / "whole").scores
    assert not list(out.rglob(".*"))
    refusals.clear()
    gramc.run(grammar, ROWS, out=out, resume=True)
    assert outputs(out) == outputs(tmp_path / "whole")


def test_a_brief_reader_is_waited_for(grammar, tmp_path, monkeypatch):
    hold_open(monkeypatch, "run.json", refusals := [True, True])
    gramc.run(grammar, ROWS, out=tmp_path, **QUICK)
    assert not refusals
    assert outputs(tmp_path)["run.json"]["complete"]


def test_a_file_that_is_being_replaced_is_waited_for(grammar, tmp_path, monkeypatch):
    scores = gramc.run(grammar, ROWS, out=tmp_path, **QUICK).scores
    read_bytes, refused = Path.read_bytes, set()

    def refuse_once(path):
        if path.suffix == ".json" and path not in refused:
            refused.add(path)
            raise PermissionError(errno.EACCES, "Permission denied")
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", refuse_once)
    assert gramc.load(tmp_path).scores == scores
    assert len(refused) == 2  # `run.json` and the one record

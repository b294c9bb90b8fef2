"""The command as a process of its own, with the same bytes in and out on every system."""

import contextlib
import os
import subprocess
import sys

import pytest

import gramc

GREEK = """
enum Letter { α, ω }
grammar Word() -> String { 1: spell(letter: Letter) = if letter == α { "ἄλφα" } else { "ὦ" } }
data { note: String, said: String }
model {
  word ~ Word
  for row in data { observe row.said ~ categorical([(word(), 1.0)]) }
}
"""  # noqa: RUF001
COMMAND = [sys.executable, "-m", "gramc"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The streams start as Windows gives them to a program whose output is redirected."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    (tmp_path / "greek.gram").write_text(GREEK, encoding="utf-8")
    (tmp_path / "said.csv").write_bytes('note,said\n"one\ntwo",ὦ\n'.encode())
    return tmp_path


def output(*arguments, status=0):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_simulated_data_in_a_pipe_equals_the_file_that_python_writes(folder):
    piped = output("simulate", "greek.gram", "said.csv", "--hypothesis", "spell(ω)")
    gramc.simulate("greek.gram", "said.csv", hypothesis="spell(ω)").to_csv("written.csv")
    assert piped == (folder / "written.csv").read_bytes()
    assert '"one\ntwo",ὦ,spell(ω)\n'.encode() in piped


def test_a_message_quotes_an_argument_as_it_was_typed(monkeypatch):
    monkeypatch.setenv("LETTER", "ω")
    typed = "spell(ψ) $LETTER %LETTER%"
    assert typed.encode() in output(
        "score", "greek.gram", "said.csv", "--hypothesis", typed, status=1
    )


def test_a_reader_that_stops_early_causes_no_message():
    command, pipe = [*COMMAND, "sample", "greek.gram", "-n", "30000"], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe) as process:
        assert process.stdout.readline().startswith(b"spell(")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere the shell expands wildcards")
def test_a_wildcard_names_several_files_of_data(folder):
    (folder / "said2.csv").write_bytes((folder / "said.csv").read_bytes())
    printed = output("score", "greek.gram", "said*.csv", "--hypothesis", "spell(ω)")
    assert printed == output(
        "score", "greek.gram", "said.csv", "said2.csv", "--hypothesis", "spell(ω)"
    )


def test_python_without_a_console_can_run():
    with contextlib.redirect_stderr(None):
        assert gramc.run("greek.gram", "said.csv", steps=10).best() == "spell(ω)"


def test_a_run_is_saved_resumed_checked_and_reported(folder):
    out, quick = os.path.join("new", "ω run"), ("--particles", "4", "--steps", "20")
    output("run", "lot", *quick, "--out", out)
    first = (folder / out / "hypotheses.csv").read_bytes()
    (folder / out / "hypotheses.csv").unlink()
    output("run", "lot", *quick, "--out", out, "--resume")
    assert (folder / out / "hypotheses.csv").read_bytes() == first
    assert b"checks passed" in output("check", "lot", "--effort", "0.02")
    page = folder / output("report", out).decode().strip()
    assert page == folder / out / "report" / "index.html"
    assert "Concat" in page.read_text(encoding="utf-8")

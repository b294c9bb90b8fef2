"""Writing files so that a kill or a full disk leaves the old version whole."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from gramc.compiler.diagnostics import GramcError


class SaveError(GramcError):
    """Results cannot be kept, so the whole run stops, and not only one task."""


@contextlib.contextmanager
def saving(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SaveError(
            f"cannot write {path}: {error.strerror}",
            hint="what was saved before is intact, and `--resume` carries on from it",
        ) from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """The draft's name is fixed, so that a resumed run clears up after a killed one."""
    draft = path.with_name(f".{path.name}.part")
    with saving(path):
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The lock ends with the process, however that ends."""
    if sys.platform == "win32":
        yield
        return
    import fcntl
    import os

    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise SaveError(f"cannot write {folder}: {cause}") from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GramcError(f"another run is writing to {folder}") from None
        except OSError:
            pass  # some network file systems have no locks
        yield
    finally:
        os.close(descriptor)


class Pacer:
    """Saves at most once in `seconds`, and for at most `share` of the time."""

    def __init__(self, *, seconds: float, share: float) -> None:
        self._seconds, self._share = seconds, share
        self._due = time.monotonic() + seconds

    def run_if_due(self, save: Callable[[], None]) -> None:
        started = time.monotonic()
        if started >= self._due:
            save()
            ended = time.monotonic()
            self._due = ended + max(self._seconds, (ended - started) / self._share)

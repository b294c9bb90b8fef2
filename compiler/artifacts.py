"""What the compiler makes, and how to get it: from the cache if it is there.

A hit imports neither the parser nor the checker, which keeps a run's start short.
"""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from gramc.compiler import cache, jit
from gramc.compiler.description import Callback, Description, Interface
from gramc.compiler.diagnostics import GramcError
from gramc.compiler.imports import Imports, read_import
from gramc.compiler.types import RecordType, Type

SAMPLER = "sampler"  # the library that every model is linked with

_compiling = threading.RLock()  # the recursion limit is the whole process's
_libraries: dict[str, "Native"] = {}


@dataclass(frozen=True)
class Native:
    """Object code, and what a caller must know of it. Every entry point takes a machine first."""

    code: bytes
    entries: Mapping[str, tuple[tuple[Type, ...], Type]]
    records: Mapping[str, RecordType]  # those of the library, by name
    machine_size: int
    inputs: Mapping[str, tuple[int, Type]]  # offsets, by "param NAME", "task NAME" or "table NAME"
    faults: tuple[GramcError, ...]
    callbacks: tuple[Callback, ...]


@dataclass(frozen=True)
class Compiled:
    native: Native
    description: Description
    imports: Imports


def compiled_model(
    text: str,
    name: str,
    folder: Path | None,
    interface: Interface | None = None,
    imports: Imports | None = None,
) -> Compiled:
    """Given the `imports` of an earlier compilation, no file of the user's is read."""
    key = cache.key(jit.host(), text, name, str(folder and folder.resolve()), repr(interface))
    found = cache.load(key)
    if isinstance(found, Compiled) and _are_current(found.imports, folder, imports):
        return found
    with _compiling, _sampler_meanwhile():
        from gramc.compiler.pipeline import compile_model

        compiled = compile_model(text, name, folder, interface, imports)
    cache.store(key, compiled)
    return compiled


@contextlib.contextmanager
def _sampler_meanwhile() -> Iterator[None]:
    """On a first use, another process fills the cache with the sampler. If it fails, we compile it.

    A thread would not do: both the parser and llvmlite run one at a time.
    """
    is_wanted = cache.cache_folder() and _known_library(SAMPLER) is None
    if not is_wanted or not sys.executable or (os.cpu_count() or 1) < 2:
        yield
        return
    program = f"import gc, {__name__} as it; gc.disable(); it.compiled_library({SAMPLER!r})"
    command, quiet = [sys.executable, "-P", "-c", program], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as other:
        try:
            yield
        except BaseException:
            other.kill()
            raise


def compiled_library(name: str) -> Native:
    if (known := _known_library(name)) is not None:
        return known
    with _compiling:
        from gramc.compiler.pipeline import compile_library

        _libraries[name] = compile_library(name)
    cache.store(cache.key(jit.host(), name), _libraries[name])
    return _libraries[name]


def _known_library(name: str) -> Native | None:
    """From this process's memory, or else from the cache."""
    if name not in _libraries:
        found = cache.load(cache.key(jit.host(), name))
        if isinstance(found, Native):
            _libraries[name] = found
    return _libraries.get(name)


def _are_current(cached: Imports, folder: Path | None, wanted: Imports | None) -> bool:
    if wanted is not None or folder is None:
        return cached == (wanted or ())
    try:
        return all(read_import(each.importer, each.target, folder) == each for each in cached)
    except (OSError, ValueError):
        return False

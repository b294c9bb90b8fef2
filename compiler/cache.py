"""Compiled code and parsed modules on disk, in a folder of the user's own.

An entry is named by all that the code depends on except imported files, whose text it
holds. It is written atomically and carries a checksum, and one that cannot be loaded is a miss.
Past `MAX_BYTES` in all, the entries used longest ago are deleted.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

MAX_BYTES = 100_000_000

_T = TypeVar("_T")
_ENTRY_NAME = re.compile(r"[0-9a-f]{64}")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path | None:
    """The folder, or None if there is none that this user alone can write."""
    try:
        folder = Path(os.environ.get("GRAMC_CACHE") or _user_caches() / "gramc")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder if _is_private(folder.stat()) and os.access(folder, os.W_OK) else None
    except (OSError, RuntimeError):
        return None


def _user_caches() -> Path:
    if chosen := os.environ.get("XDG_CACHE_HOME"):
        return Path(chosen)
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")
    return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")


def _is_private(status: os.stat_result) -> bool:
    """Entries are code, so what others can write is not to be trusted.

    Windows has no such bits. It keeps a user's profile, and a folder made with mode 700, private.
    """
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


def key(*parts: str) -> str:
    """A name for what the compiler, as it stands, makes from `parts`."""
    return digest(_compiler_digest(), *parts)


def digest(*parts: str) -> str:
    """A name for what this version of Python pickles from `parts`."""
    text = "\0".join([sys.version, *parts])
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def kept(name: str, kind: type[_T], make: Callable[[], _T]) -> _T:
    """The entry, which is first made and stored if there is none."""
    entry = load(name)
    if not isinstance(entry, kind):
        store(name, entry := make())
    return entry


def load(name: str) -> object | None:
    folder = cache_folder()
    if folder is None:
        return None
    try:
        with (folder / name).open("rb") as file:
            content = file.read() if _is_private(os.fstat(file.fileno())) else b""
        os.utime(folder / name)
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(payload) if hashlib.sha256(payload).digest() == checksum else None
    except Exception:  # unpickling can raise anything
        return None


def store(name: str, entry: object) -> None:
    """Keep the entry if the disk allows; without it the next run only compiles again."""
    folder = cache_folder()
    if folder is None:
        return
    payload = pickle.dumps(entry)
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch) / name
        draft.touch(mode=0o600)
        draft.write_bytes(hashlib.sha256(payload).digest() + payload)
        draft.replace(folder / name)
        _trim(folder)


def _trim(folder: Path) -> None:
    """The folder may be one that the user named, so files that are not entries are left alone."""
    entries = {path: path.stat() for path in folder.iterdir() if _ENTRY_NAME.fullmatch(path.name)}
    total = 0
    for path, status in sorted(entries.items(), key=lambda entry: -entry[1].st_mtime):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)


@functools.cache
def _compiler_digest() -> str:
    sources = hashlib.sha256()
    here = Path(__file__).parent
    for folder in (here, here.parent / "stdlib"):
        for path in sorted(folder.rglob("*")):
            if path.suffix in (".py", ".gram", ".lark"):
                sources.update(path.read_bytes())
    return sources.hexdigest()

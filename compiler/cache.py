"""Compiled code on disk, in a folder of the user's own.

An entry is named by all that the code depends on except imported files, whose text it
holds. It is written atomically and carries a checksum, so a damaged one is only a miss.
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
from pathlib import Path

MAX_BYTES = 100_000_000

_ENTRY_NAME = re.compile(r"[0-9a-f]{64}")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path | None:
    """The folder, or None if there is none that this user alone can write."""
    try:
        base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(os.environ.get("GRAMC_CACHE") or Path(base) / "gramc")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    # Entries are code, so a folder that others can write is not to be trusted.
    if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o002):
        return None
    return folder if os.access(folder, os.W_OK) else None


def key(*parts: str) -> str:
    """A name for what the compiler, as it stands, makes from `parts`."""
    return digest(_compiler_digest(), *parts)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()


def load(name: str) -> object | None:
    folder = cache_folder()
    if folder is None:
        return None
    try:
        content = (folder / name).read_bytes()
        os.utime(folder / name)
    except OSError:
        return None
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return pickle.loads(payload) if hashlib.sha256(payload).digest() == checksum else None


def store(name: str, entry: object) -> None:
    """Keep the entry if the disk allows; without it the next run only compiles again."""
    folder = cache_folder()
    if folder is None:
        return
    payload = pickle.dumps(entry)
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch) / name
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

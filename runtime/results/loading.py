"""Copying a run from its folder, which must hold all that its `run.json` vouches for."""

import contextlib
from pathlib import Path

from gramc.compiler.contract.diagnostics import GramcError
from gramc.runtime.results.folder import (
    DATA,
    RUN_JSON,
    DamageError,
    RunFolder,
    read_run_json,
    record_files,
)
from gramc.runtime.results.saved_records import is_of_data, is_of_run, record_outline
from gramc.runtime.results.snapshot import Snapshot
from gramc.runtime.results.stored_values import Json

_ATTEMPTS = 3


def read_run(path: Path) -> Snapshot:
    """Another process may be writing there. If it begins a run meanwhile, we read again."""
    for _ in range(_ATTEMPTS):
        data, run_json = _version(path / DATA), _version(path / RUN_JSON)
        try:
            snapshot = _copy(path)
        except GramcError:
            if (data, run_json) == (_version(path / DATA), _version(path / RUN_JSON)):
                raise
        else:
            if data == _version(path / DATA):
                return snapshot
    raise GramcError(f"another run is replacing the one in {path}", hint="try again")


def _version(path: Path) -> tuple[int, int, int] | None:
    with contextlib.suppress(OSError, ValueError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


def _copy(path: Path) -> Snapshot:
    header, plain = read_run_json(path)
    folder = RunFolder(path, header, [])
    snapshot = Snapshot(header, list(folder.tasks()), path)
    if not (path / DATA).exists():
        if plain["task_count"] or any(record_files(path)):
            raise DamageError(f"{path / DATA} is missing")
    elif len(snapshot.names) < max(1, plain["task_count"]):
        raise DamageError(f"{path / DATA} is cut short: it lacks tasks that {RUN_JSON} counts")
    for name in sorted(plain["tasks"].keys() - set(snapshot.names)):
        raise DamageError(f"{path / DATA} lacks the task `{name}`, which {RUN_JSON} lists")
    folder.digests = folder.saved_digests(snapshot.names)
    for name in snapshot.names:
        _copy_records(folder, snapshot, name, plain["tasks"].get(name))
    return snapshot


def _copy_records(folder: RunFolder, snapshot: Snapshot, name: str, summary: Json | None) -> None:
    """A record that is vouched for may be unfinished again, since a resumed task can grow."""
    repeats = range(folder.header.settings.repeat)
    damaged, missing = [], []
    for repeat in repeats:
        content, path = folder.content(name, repeat), folder.record_path(name, repeat)
        if content is None:
            missing.append(f"{path} is missing")
        elif (record := record_outline(content)) is None:
            damaged.append(f"{path} is damaged")
        elif not is_of_run(record, folder.header):
            title = f"{path} and {folder.path / RUN_JSON} are of different runs"
            raise DamageError(title, hint="restore the wrong one from a copy")
        elif record.get("finished") and not is_of_data(record, folder.digests.get(name)):
            raise DamageError(f"{path} is of a run on other data than {folder.path / DATA}")
        else:
            snapshot.save_content(name, repeat, content)
    lost = damaged + missing
    if summary and len(repeats) - len(lost) < _records_behind(summary):
        raise DamageError(f"{lost[0]}: it should hold the results of task `{name}`")


def _records_behind(summary: Json) -> int:
    finished = len(summary.get("log_evidence_by_repeat", [None] * (summary["trials"] is not None)))
    return finished + bool(summary["errors"])

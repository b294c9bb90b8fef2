"""The records of a run, wherever they are kept: one for each repeat of each task. See `job.py`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from gramc.runtime.inference.methods.workspace import Json
from gramc.runtime.results.run_header import Header
from gramc.runtime.results.task_outcome import Outcome

_PARTS = {"stops": list, "after": list, "counters": dict, "cpu_seconds": int | float}


class StoredRun(ABC):
    def __init__(self, header: Header, names: Sequence[str]) -> None:
        self.header = header
        self.names = names  # of the tasks, in the data's order

    @abstractmethod
    def content(self, name: str, repeat: int) -> bytes | None:
        """A record's JSON, if there is any."""

    @abstractmethod
    def save_content(self, name: str, repeat: int, content: bytes) -> None:
        """It may be called from any thread."""

    def record(self, name: str, repeat: int) -> Json | None:
        """None if there is none, or if it is damaged or another run's: the job then runs again."""
        record = parse_record(self.content(name, repeat))
        return record if record and self.owns(record) else None

    def owns(self, record: Json) -> bool:
        """A header or a record that does not name its run is taken on trust."""
        return len({self.header.identity, record.get("run")} - {None}) < 2

    def save_record(self, name: str, repeat: int, record: Json) -> None:
        marked = record | {"run": self.header.identity}
        self.save_content(name, repeat, json.dumps(marked, separators=(",", ":")).encode())

    def outcome(self, name: str) -> Outcome:
        records = {n: self.record(name, n) or {} for n in range(self.header.settings.repeat)}
        finished = {n: record for n, record in records.items() if record.get("finished")}
        errors = (record["error"] for record in records.values() if "error" in record)
        return Outcome(name, finished, tuple(dict.fromkeys(errors)))

    def outcomes(self) -> Iterator[Outcome]:
        return map(self.outcome, self.names)

    def contents(self) -> Iterator[tuple[str, int, bytes]]:
        for name in self.names:
            for repeat in range(self.header.settings.repeat):
                if content := self.content(name, repeat):
                    yield name, repeat, content


def parse_record(content: bytes | None) -> Json | None:
    """None unless it is a whole record."""
    try:
        record = json.loads(content or b"")
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict):
        return None
    parts: Json = {"error": str} if "error" in record else _PARTS
    return record if all(isinstance(record.get(key), parts[key]) for key in parts) else None

"""The records of a run, wherever they are kept: one for each repeat of each task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from gramc.runtime.results.job_record import Failed, Record
from gramc.runtime.results.run_header import Header
from gramc.runtime.results.saved_records import read_record, write_record
from gramc.runtime.results.task_outcome import Outcome


class StoredRun(ABC):
    def __init__(self, header: Header, names: Sequence[str]) -> None:
        self.header = header
        self.names = names  # of the tasks, in the data's order
        self.digests: dict[str, str] = {}  # see `data_digests`; for the records that it saves

    @abstractmethod
    def content(self, name: str, repeat: int) -> bytes | None:
        """A record's JSON, if there is any."""

    @abstractmethod
    def save_content(self, name: str, repeat: int, content: bytes) -> None:
        """It may be called from any thread."""

    def _read(self, name: str, repeat: int) -> Record | Failed | None:
        return read_record(self.content(name, repeat), self.header)

    def record(self, name: str, repeat: int) -> Record | None:
        record = self._read(name, repeat)
        return record if isinstance(record, Record) else None

    def save_record(self, name: str, repeat: int, record: Record | Failed) -> None:
        self.save_content(name, repeat, write_record(record, self.header, self.digests.get(name)))

    def outcome(self, name: str) -> Outcome:
        records = {n: self._read(name, n) for n in range(self.header.settings.repeat)}
        finished = {n: r for n, r in records.items() if isinstance(r, Record) and r.is_finished}
        errors = (record.error for record in records.values() if isinstance(record, Failed))
        return Outcome(name, self.header, finished, tuple(dict.fromkeys(errors)))

    def outcomes(self) -> Iterator[Outcome]:
        return map(self.outcome, self.names)

    def contents(self) -> Iterator[tuple[str, int, bytes]]:
        for name in self.names:
            for repeat in range(self.header.settings.repeat):
                if content := self.content(name, repeat):
                    yield name, repeat, content

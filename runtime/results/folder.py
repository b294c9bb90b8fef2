"""A run on disk. `state/` is the source of truth, and the tables are published from it.

run.json            the header, then each task's summary, then the totals
NAME.csv            the tables of `sheets.py`
state/data.jsonl    the side tables, then one task a line
state/KEY-N.json    the record of repeat N of one task: see `job.py`
"""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path

from gramc.compiler.diagnostics import GramcError
from gramc.runtime.methods.base import Json
from gramc.runtime.results.cells import decode_rows, encode_rows, encode_task
from gramc.runtime.results.files import replacing, saving
from gramc.runtime.results.header import FORMAT, Header
from gramc.runtime.results.outcome import Outcome
from gramc.runtime.results.sheets import sheets_of
from gramc.runtime.results.summary import TOTALS, summarise
from gramc.runtime.results.writing import write_header, write_rows
from gramc.runtime.task import Row, Task


class RunFolder:
    def __init__(self, path: Path, header: Header, names: Sequence[str]) -> None:
        self.path = path
        self.header = header
        self.names = names  # of the tasks, in the data's order

    @staticmethod
    def open(path: Path) -> "RunFolder":
        plain = read_run_json(path)
        with _reading(path):
            folder = RunFolder(path, Header.from_json(plain), [])
            folder.names = [task["name"] for task in folder.stored_tasks()]
        return folder

    def create(self, *, overwrite: bool) -> None:
        """Claim the folder. Only a run's own files are ever removed."""
        own = ["run.json", "state", *(f"{name}.csv" for name in sheets_of(self.header))]
        if (self.path / "run.json").exists():
            if not overwrite:
                raise GramcError(
                    f"{self.path} already holds a run",
                    hint="carry it on with `--resume`, replace it with `--overwrite`, "
                    "or choose another folder",
                )
            self._clear(RunFolder.open(self.path))
        for name in own:
            if (self.path / name).exists():
                raise GramcError(
                    f"the run would overwrite {self.path / name}, which is not from a run",
                    hint="choose another folder",
                )
        self._write_run_json(iter(()))

    def make_room(self) -> None:
        with saving(self.path):
            (self.path / "state").mkdir(exist_ok=True)

    def write_data(self, tasks: Sequence[Task]) -> None:
        self.make_room()
        with replacing(self.path / "state" / "data.jsonl") as file:
            print(json.dumps(self.encode_tables(tasks[0].tables)), file=file)
            for task in tasks:
                print(json.dumps(encode_task(task, self.header.schema)), file=file)

    def encode_tables(self, tables: Mapping[str, tuple[Row, ...]]) -> Json:
        return {t.name: encode_rows(tables[t.name], t.columns) for t in self.header.schema.tables}

    def stored_tables(self) -> Json | None:
        return next(self._data_lines(), None)

    def stored_tasks(self) -> Iterator[Json]:
        lines = self._data_lines()
        next(lines, None)
        return lines

    def tasks(self) -> Iterator[Task]:
        schema, stored = self.header.schema, self.stored_tables()
        if stored is None:
            return
        tables = {
            table.name: decode_rows(stored[table.name], table.columns) for table in schema.tables
        }
        for task in self.stored_tasks():
            rows = decode_rows(task["rows"], schema.columns)
            (fields,) = decode_rows([task["fields"]], schema.task_columns)
            yield Task(task["name"], rows, tuple(task["trial_starts"]), fields, tables)

    def record(self, name: str, repeat: int) -> Json | None:
        """None if there is none, or if a power cut left it damaged: the job then runs again."""
        try:
            record: Json = json.loads(self._record_path(name, repeat).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return record

    def save_record(self, name: str, repeat: int, record: Json) -> None:
        with replacing(self._record_path(name, repeat)) as file:
            file.write(json.dumps(record, separators=(",", ":")))

    def outcome(self, name: str) -> Outcome:
        records = {n: self.record(name, n) or {} for n in range(self.header.settings.repeat)}
        finished = {n: record for n, record in records.items() if record.get("finished")}
        errors = (record["error"] for record in records.values() if "error" in record)
        return Outcome(name, finished, tuple(dict.fromkeys(errors)))

    def outcomes(self) -> Iterator[Outcome]:
        return map(self.outcome, self.names)

    def state_bytes(self) -> int:
        return sum(path.stat().st_size for path in (self.path / "state").glob("*.json"))

    def publish(self) -> None:
        """Write the tables and `run.json` from the finished records, holding one task at a time."""
        sheets = sheets_of(self.header)

        def outcomes_as_written() -> Generator[Outcome, None, None]:
            with contextlib.ExitStack() as stack:
                files = {n: stack.enter_context(replacing(self.path / f"{n}.csv")) for n in sheets}
                for name, sheet in sheets.items():
                    write_header(files[name], sheet.columns)
                for outcome in self.outcomes():
                    for name, sheet in sheets.items():
                        write_rows(files[name], sheet.rows(outcome))
                    yield outcome

        # The tables land first, so a `run.json` that says `complete` vouches for them.
        with contextlib.closing(outcomes_as_written()) as outcomes:
            self._write_run_json(outcomes)

    def _write_run_json(self, outcomes: Iterator[Outcome]) -> None:
        totals = dict.fromkeys(TOTALS, 0)
        finished = 0
        with replacing(self.path / "run.json") as file:
            file.write("{\n")
            for key, value in self.header.to_json().items():
                file.write(f"  {json.dumps(key)}: {json.dumps(value)},\n")
            file.write('  "tasks": {')
            separator = "\n"
            for outcome in outcomes:
                if outcome.records or outcome.errors:
                    summary = summarise(outcome, self.header)
                    file.write(f"{separator}    {json.dumps(outcome.name)}: {json.dumps(summary)}")
                    separator = ",\n"
                    totals = {name: total + summary[name] for name, total in totals.items()}
                    finished += len(outcome.records)
            complete = finished == len(self.names) * self.header.settings.repeat
            ending = json.dumps(totals | {"complete": complete}, indent=2).removeprefix("{")
            file.write(f"\n  }},{ending}\n")

    def _clear(self, old: "RunFolder") -> None:
        """`run.json` goes last, so that a kill leaves a folder that is still known as a run."""
        with saving(self.path):
            shutil.rmtree(self.path / "state", ignore_errors=True)
            for name in sheets_of(old.header):
                (self.path / f"{name}.csv").unlink(missing_ok=True)
            (self.path / "run.json").unlink()

    def _record_path(self, name: str, repeat: int) -> Path:
        key = hashlib.sha256(ascii(name).encode()).hexdigest()[:24]
        return self.path / "state" / f"{key}-{repeat}.json"

    def _data_lines(self) -> Iterator[Json]:
        path = self.path / "state" / "data.jsonl"
        if path.exists():
            with _reading(self.path), path.open(encoding="utf-8") as file:
                yield from map(json.loads, file)


def read_run_json(path: Path) -> Json:
    if not (path / "run.json").is_file():
        raise GramcError(f"{path} is not a run folder: it has no run.json")
    with _reading(path):
        plain: Json = json.loads((path / "run.json").read_bytes())
        if plain["format"] != FORMAT:
            raise GramcError(
                f"{path} has format {plain['format']}, and this gramc reads format {FORMAT}",
                hint="upgrade gramc",
            )
    return plain


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise GramcError(f"cannot read the run in {path}: {error!r}") from error

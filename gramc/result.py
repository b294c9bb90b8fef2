"""The result of a run: a view of its folder, whether just made or loaded."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from gramc.catalog import GrammarFile
from gramc.compiled import CompiledGrammar, Functions
from gramc.compiler.description import Column
from gramc.compiler.diagnostics import GramcError, did_you_mean
from gramc.compiler.types import INT
from gramc.display import Page, Table
from gramc.overview import overview, stored_table
from gramc.runtime.methods.base import Json
from gramc.runtime.results.files import exclusive
from gramc.runtime.results.folder import RunFolder
from gramc.runtime.results.outcome import ranked_hypotheses
from gramc.runtime.results.sheets import TASK, free_name, sheets_of
from gramc.runtime.results.summary import summarise
from gramc.runtime.settings import Settings
from gramc.runtime.task import Task


class Result(Page):
    """Tables are read from the folder on first use. `docs/results.md` defines their columns."""

    def __init__(
        self,
        folder: RunFolder,
        *,
        tasks: Sequence[Task] | None = None,
        grammar: CompiledGrammar | None = None,
        functions: Functions | None = None,
    ) -> None:
        self.folder = folder
        self._tasks = tasks
        self._grammar = grammar
        self._functions = functions or {}

    @property
    def settings(self) -> Settings:
        return self.folder.header.settings

    @property
    def tasks(self) -> Sequence[Task]:
        """The data as the model saw it."""
        if self._tasks is None:
            self._tasks = list(self.folder.tasks())
        return self._tasks

    @property
    def grammar(self) -> CompiledGrammar:
        """For a loaded run, it is compiled from the saved text on first use."""
        if self._grammar is None:
            from gramc.runtime.native import load_model

            header = self.folder.header
            path = Path(header.folder, Path(header.name).name)
            model = load_model(header.text, header.name, path.parent, functions=self._functions)
            self._grammar = CompiledGrammar(model, GrammarFile(path, header.name))
        return self._grammar

    def table(self, name: str) -> Table:
        """The table that the folder holds as NAME.csv."""
        sheets = sheets_of(self.folder.header)
        if name not in sheets:
            hint = did_you_mean(name, sheets, f"it has {', '.join(sheets)}")
            raise GramcError(f"the run has no table `{name}`", hint=hint)
        rows = (row for outcome in self.folder.outcomes() for row in sheets[name].rows(outcome))
        return stored_table(sheets[name].columns, rows)

    @functools.cached_property
    def hypotheses(self) -> Table:
        return self.table("hypotheses")

    @functools.cached_property
    def predictions(self) -> Table:
        return self.table("predictions")

    @functools.cached_property
    def scores(self) -> Table:
        return self.table("scores")

    @functools.cached_property
    def forecasts(self) -> Table:
        return self.table("forecasts")

    @functools.cached_property
    def pool(self) -> Table:
        return self.table("pool")

    @functools.cached_property
    def data(self) -> Table:
        schema = self.folder.header.schema
        declared = (*schema.task_columns, *schema.columns)
        taken = {"task", "row", *(column.name for column in declared)}
        named = [
            Column(free_name(c.name, taken), c.type) if c.name in ("task", "row") else c
            for c in declared
        ]
        rows = (
            (task.name, number, *task.fields, *row)
            for task in self.tasks
            for number, row in enumerate(task.rows)
        )
        return Table((TASK, Column("row", INT), *named), rows)

    @functools.cached_property
    def summaries(self) -> dict[str, Json]:
        """What `run.json` says of each task: its log evidence, diagnostics and warnings."""
        return {o.name: summarise(o, self.folder.header) for o in self.folder.outcomes()}

    @property
    def log_evidence(self) -> float | None:
        """Of all tasks together; None if the method gives none, or a task is unfinished."""
        logs = [summary["log_evidence"] for summary in self.summaries.values()]
        return None if None in logs else float(sum(logs))

    @functools.cached_property
    def errors(self) -> dict[str, str]:
        """Why each failed task failed."""
        return {o.name: "\n".join(o.errors) for o in self.folder.outcomes() if o.errors}

    def best(self, task: str | None = None) -> str:
        """The first hypothesis after the last stop. One task needs no naming."""
        names = self.folder.names
        name = names[0] if task is None and len(names) == 1 else task
        if name not in names:
            hint = did_you_mean(name or "", names, f"name one, such as `{names[0]}`")
            raise GramcError(f"the run has no task `{task}`" if task else "which task?", hint=hint)
        outcome = self.folder.outcome(str(name))
        if not outcome.records:
            raise GramcError("\n".join(outcome.errors) or f"task `{name}` did not finish")
        ranked = ranked_hypotheses(outcome.last_stops(), self.folder.header.has_reals)
        return str(ranked[0]["hypothesis"])

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the run folder that `out=` would have written."""
        copy = RunFolder(Path(path), self.folder.header, self.folder.names)
        if copy.path.resolve() == self.folder.path.resolve():
            return
        with exclusive(copy.path):
            copy.create(overwrite=overwrite)
            copy.write_data(self.tasks)
            for name in copy.names:
                for repeat in range(self.settings.repeat):
                    if record := self.folder.record(name, repeat):
                        copy.save_record(name, repeat, record)
            copy.publish()

    def sections(self) -> Iterator[str | Table]:
        return overview(self.folder)

    def _repr_html_(self) -> str:
        from gramc.reports.assembly import glance

        return "\n".join([*(plot._repr_html_() for plot in glance(self)), super()._repr_html_()])


def load(path: str | os.PathLike[str], *, functions: Functions | None = None) -> Result:
    """The run saved in a folder, finished or not. Nothing is compiled until it is needed."""
    return Result(RunFolder.open(Path(path)), functions=functions)

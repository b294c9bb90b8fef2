"""Whether a saved run may be carried on with these settings and this data."""

from collections.abc import Sequence

from gramc.compiler.description import Schema
from gramc.compiler.diagnostics import GramcError
from gramc.runtime.methods.base import Json
from gramc.runtime.results.cells import encode_task
from gramc.runtime.results.folder import RunFolder
from gramc.runtime.task import Task


def reopen(folder: RunFolder, tasks: Sequence[Task]) -> None:
    """Refuse any change but more rows or tasks, and mark the tasks that grew as unfinished."""
    saved, header = RunFolder.open(folder.path), folder.header

    def refuse(reason: str) -> GramcError:
        hint = "undo the change, or start afresh in another folder or with `--overwrite`"
        return GramcError(f"cannot resume {folder.path}: {reason}", hint=hint)

    if saved.header.pool_digest != header.pool_digest:
        raise refuse("the pool has changed")
    was, now = saved.header.encoded_settings(), header.encoded_settings()
    for name in was:
        if was[name] != now[name]:
            raise refuse(f"`{name}` was {was[name]}, and is now {now[name]}")
    if saved.stored_tables() not in (None, folder.encode_tables(tasks[0].tables)):
        raise refuse("a side table has changed")

    by_name = {task.name: task for task in tasks}
    grown = []
    for old in saved.stored_tasks():
        if old["name"] not in by_name:
            raise refuse(f"task `{old['name']}` is no longer in the data")
        new = encode_task(by_name[old["name"]], header.schema)
        if change := _change(old, new, header.schema):
            raise refuse(f"{change} of task `{old['name']}` has changed")
        if new != old:
            grown.append(old["name"])
    for name in grown:
        for repeat in range(header.settings.repeat):
            if record := folder.record(name, repeat):
                folder.save_record(name, repeat, record | {"finished": False})


def _change(old: Json, new: Json, schema: Schema) -> str | None:
    """Rows at the end that were only predicted are not yet data, and may change freely."""
    if old["fields"] != new["fields"]:
        return "a per-task field"
    observed = [i for i, column in enumerate(schema.columns) if column.observed]
    rows = list(old["rows"])
    while rows and all(rows[-1][i] is None for i in observed):
        rows.pop()
    for number, row in enumerate(rows):
        if new["rows"][number : number + 1] != [row]:
            return f"row {number} (counting from 0)"
    return None

import pytest

from gramc.compiler.contract.description import Column, Schema
from gramc.runtime.data.tasks import read_tasks


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def rows(save):
    """The rows of a file's one task, given the types of its fields. `y` is observed."""

    def rows(content, fields, name="data.csv", **options):
        schema = Schema(tuple(Column(key, type, key == "y") for key, type in fields.items()))
        source = save(content, name) if isinstance(content, str | bytes) else content
        (task,) = read_tasks(source, schema, **options)
        return list(task.rows)

    return rows

"""No file is in a circle of imports, whether they are made at the top, late or for types alone."""

import ast
import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts if parts[0] == "gramc" else ("gramc", *parts)).removesuffix(".__init__")


def imported(path, modules):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else node.module for name in names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_is_in_a_circle():
    paths = (
        path for top in ("gramc", "compiler", "runtime") for path in (ROOT / top).rglob("*.py")
    )
    modules = {module_name(path): path for path in paths}
    graph = {name: set(imported(path, modules)) & modules.keys() for name, path in modules.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("gramc.compiler.contract.types") < order.index("gramc.api.running")


def test_the_standard_library_imports_only_itself():
    for path in (ROOT / "stdlib").rglob("*.gram"):
        for target in re.findall(r'^import "(.*)"', path.read_text(encoding="utf-8"), re.M):
            assert (path.parent / target).resolve().is_relative_to(ROOT.resolve() / "stdlib")

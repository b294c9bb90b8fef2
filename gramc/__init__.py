"""A language and compiler for cognitive grammars. `docs/python.md` is the manual of this API."""

import importlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gramc.catalog import list_grammars as list_grammars
    from gramc.catalog import new as new
    from gramc.checking import Check as Check
    from gramc.checking import check as check
    from gramc.compiled import CompiledGrammar as CompiledGrammar
    from gramc.compiled import compile as compile
    from gramc.compiled import emit as emit
    from gramc.compiler.diagnostics import GramcError as GramcError
    from gramc.display import Table as Table
    from gramc.fitting.comparing import fit as fit
    from gramc.fitting.outcome import Fit as Fit
    from gramc.reports.assembly import report as report
    from gramc.reports.page import Report as Report
    from gramc.result import Result as Result
    from gramc.result import load as load
    from gramc.running import run as run
    from gramc.runtime.data import DataWarning as DataWarning
    from gramc.sampling import sample as sample
    from gramc.sampling import simulate as simulate
    from gramc.scoring import Score as Score
    from gramc.scoring import score as score

# In a clone, `compiler`, `runtime`, `stdlib` and `grammars` lie beside this folder and not in it.
if not os.path.isdir(os.path.join(__path__[0], "compiler")):
    __path__.append(os.path.dirname(__path__[0]))

# Names load on first use, so that `import gramc` and `gramc --help` need neither numpy nor LLVM.
_HOMES = {
    "Check": "checking",
    "CompiledGrammar": "compiled",
    "DataWarning": "runtime.data",
    "Fit": "fitting.outcome",
    "GramcError": "compiler.diagnostics",
    "Report": "reports.page",
    "Result": "result",
    "Score": "scoring",
    "Table": "display",
    "check": "checking",
    "compile": "compiled",
    "emit": "compiled",
    "fit": "fitting.comparing",
    "list_grammars": "catalog",
    "load": "result",
    "new": "catalog",
    "report": "reports.assembly",
    "run": "running",
    "sample": "sampling",
    "score": "scoring",
    "simulate": "sampling",
}


def __dir__() -> list[str]:
    return sorted(_HOMES)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'gramc' has no attribute '{name}'")
        return getattr(importlib.import_module(f"gramc.{_HOMES[name]}"), name)

"""The inference methods, by the name that `--method` takes. `base.Method` is their shape."""

from gramc.compiler.diagnostics import GramcError, did_you_mean
from gramc.runtime.methods.base import Method
from gramc.runtime.methods.enumerate import Enumerating
from gramc.runtime.methods.mcmc import ParallelTempering
from gramc.runtime.methods.rescore import Rescoring
from gramc.runtime.methods.search import StochasticSearch
from gramc.runtime.methods.smc import SequentialMonteCarlo

METHODS: dict[str, type[Method]] = {
    "smc": SequentialMonteCarlo,
    "mcmc": ParallelTempering,
    "enumerate": Enumerating,
    "search": StochasticSearch,
    "pool": Rescoring,
}


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        hint = did_you_mean(name, METHODS, f"the methods are {', '.join(METHODS)}")
        raise GramcError(f"there is no method `{name}`", hint=hint)
    return METHODS[name]

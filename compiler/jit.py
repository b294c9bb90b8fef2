"""LLVM: from IR to object code for this processor, and from object code to callable addresses."""

import functools
import itertools
from collections.abc import Iterable
from typing import Any

import llvmlite
import llvmlite.binding as llvm

SYMBOL_PREFIX = "gramc_"

_library_numbers = itertools.count()


@functools.cache
def host() -> str:
    """All that object code depends on, besides its source."""
    features = llvm.get_host_cpu_features().flatten()
    return (
        f"{llvmlite.__version__} {llvm.get_process_triple()} {llvm.get_host_cpu_name()} {features}"
    )


def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=2,
        reloc="pic",
        codemodel="small",
    )


def _optimised(ir: str, target: Any, has_long_loops: bool = True) -> Any:
    head = f'target triple = "{llvm.get_process_triple()}"\n'
    module = llvm.parse_assembly(f'{head}target datalayout = "{target.target_data}"\n{ir}')
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.loop_unrolling = has_long_loops
    options.loop_interleaving = has_long_loops
    builder = llvm.create_pass_builder(target, options)
    builder.getModulePassManager().run(module, builder)
    return module


def object_code(ir: str, *, has_long_loops: bool) -> bytes:
    """Unrolling and vectorising short loops would only slow both the compiler and the code."""
    target = _target()
    return bytes(target.emit_object(_optimised(ir, target, has_long_loops)))


def assembly(ir: str) -> str:
    target = _target()
    return str(target.emit_assembly(_optimised(ir, target)))


@functools.cache
def _engine() -> Any:
    return llvm.create_lljit_compiler(_target(), suppress_errors=True)


class Library:
    """Object files linked into this process. Their code lives as long as this object does."""

    def __init__(self, objects: Iterable[bytes], names: Iterable[str]) -> None:
        builder = llvm.JITLibraryBuilder().add_current_process()
        for code in objects:
            builder.add_object_img(code)
        for name in names:
            builder.export_symbol(SYMBOL_PREFIX + name)
        self._linked = builder.link(_engine(), f"library{next(_library_numbers)}")

    def address(self, name: str) -> int:
        return int(self._linked[SYMBOL_PREFIX + name])

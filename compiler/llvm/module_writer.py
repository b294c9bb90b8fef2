"""A program as one LLVM module: its functions, their constant data, and its entry points."""

from gramc.compiler import typed as t
from gramc.compiler.llvm import operations
from gramc.compiler.llvm.function_writer import FunctionWriter, Shared, symbol_of
from gramc.compiler.llvm.ir import Body, Value, type_of
from gramc.compiler.llvm.plan import Copy, Plan, global_offsets
from gramc.compiler.program import Program


def emit_module(program: Program) -> str:
    plan = Plan(program)
    offsets, size = global_offsets(program)
    shared = Shared(plan, offsets)
    definitions = [_definition(copy, shared, size) for copy in plan.numbers]
    definitions += [_entry(copy, shared) for copy in plan.entries]
    return "\n\n".join([*shared.data.values(), *shared.declarations.values(), *definitions]) + "\n"


def _definition(copy: Copy, shared: Shared, machine_size: int) -> str:
    """Every function takes the machine first. One that can stop also returns whether it did."""
    writer = FunctionWriter(copy, shared)
    parameters = [f"ptr noalias align 8 dereferenceable({machine_size}) %machine"]
    parameters += map(str, _parameters(copy.function))
    text = writer.write(_parameters(copy.function))
    is_inlined = shared.plan.is_inlined(copy)
    attributes = "alwaysinline" if is_inlined else "optsize" if copy.careful else "inlinehint"
    head = f"{shared.result_of(copy)} {shared.name_of(copy)}({', '.join(parameters)})"
    return f"define internal fastcc {head} nounwind {attributes} {{\n{text}\n}}"


def _parameters(function: t.Function) -> list[Value]:
    return [Value(type_of(p.type), f"%p{i}") for i, p in enumerate(function.parameters)]


def _entry(copy: Copy, shared: Shared) -> str:
    """The function in the C convention. If it stops, its result is zero."""
    function, body = copy.function, Body()
    parameters = ", ".join(["ptr %machine", *map(str, _parameters(function))])
    outcome = shared.result_of(copy)
    result = body.value(outcome, f"call fastcc {outcome} {shared.name_of(copy)}({parameters})")
    if copy in shared.plan.can_stop:
        result = body.part(type_of(function.result), result, 0)
    returned = operations.returned(function.result)
    body.end("ret void" if returned == "void" else f"ret {result}")
    return f"define {returned} {symbol_of(function)}({parameters}) nounwind {{\n{body.text()}\n}}"

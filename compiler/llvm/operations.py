"""The machine operations that typed code and `unsafe` functions name.

A name is one of those matched below, an LLVM intrinsic (`llvm.sqrt.f64`), a function of the C
maths library (`libm.tanh`) or of the system (`system.VirtualAlloc`), or an LLVM instruction with
its flags (`fadd reassoc`, `icmp slt`). `jit.py` lists the functions that Windows is asked for.
"""

from gramc.compiler.contract.layout import parts_of
from gramc.compiler.contract.types import VECTOR_WIDTH, PointerType, Type
from gramc.compiler.llvm.ir import Body, Value, type_of


def operate(
    name: str, kind: Type, operands: list[Value], body: Body, declarations: dict[str, str]
) -> Value:
    result = type_of(kind)
    match name, operands:
        case "reinterpret", [operand]:
            return _reinterpret(operand, result, body)
        case "offset", [start, index]:
            assert isinstance(kind, PointerType)
            return body.value("ptr", f"getelementptr {type_of(kind.target)}, {start}, {index}")
        case "multiply_high", _:
            a, b = (body.value("i128", f"zext {operand} to i128") for operand in operands)
            high = body.value("i128", f"lshr {body.value('i128', f'mul {a}, {b.text}')}, 64")
            return body.value("i64", f"trunc {high} to i64")
        case "broadcast", [number]:
            first = body.value(result, f"insertelement {result} poison, {number}, i64 0")
            mask = f"<{VECTOR_WIDTH} x i32> zeroinitializer"
            return body.value(result, f"shufflevector {first}, {result} poison, {mask}")
        case "extractelement", [vector, lane]:
            return body.value(result, f"extractelement {vector}, {lane}")
        case "indirect", [function, *arguments]:
            return call(function.text, kind, arguments, body)
    if name.startswith("buffer "):  # room on the stack for that many values
        assert isinstance(kind, PointerType)
        return body.slot(f"[{name.split()[1]} x {type_of(kind.target)}], align 32")
    if name.startswith("rarely."):
        function_name = name.removeprefix("rarely.")
        declarations[f"@{name}"] = _rare_function(function_name)
        return call(f"@{name}", kind, operands, body)
    if name.startswith(("llvm.", "libm.", "system.")):
        symbol = "@" + name.removeprefix("libm.").removeprefix("system.")
        pure = " memory(none) nounwind willreturn" if name.startswith("libm.") else ""
        declarations[symbol] = declaration(symbol, kind, [o.type for o in operands]) + pure
        return call(symbol, kind, operands, body)
    if len(operands) == 1:
        return body.value(result, f"{name} {operands[0]} to {result}")
    return body.value(result, f"{name} {operands[0]}, {operands[1].text}")


def _rare_function(name: str) -> str:
    """`rarely.NAME`: the C library's function of one Real, on a branch that is seldom taken.

    A call would keep the loop around it from vectorising. So the function has masked vector forms,
    which return at once unless some lane takes the branch.
    """
    pure = "noinline memory(none) nounwind willreturn"
    widths = (2, 4, 8)
    forms = ",".join(f"_ZGV_LLVM_M{n}v_rarely.{name}(rarely.{name}.{n})" for n in widths)
    scalar = f"""define weak_odr hidden double @rarely.{name}(double %x) {pure}
"vector-function-abi-variant"="{forms}" {{
  %y = call double @llvm.{name}.f64(double %x)
  ret double %y
}}"""
    vectors = (
        f"""define weak_odr hidden <{n} x double>
@rarely.{name}.{n}(<{n} x double> %x, <{n} x i1> %mask) {pure} {{
  %any = call i1 @llvm.vector.reduce.or.v{n}i1(<{n} x i1> %mask)
  br i1 %any, label %some, label %none, !prof !{{!"branch_weights", i32 1, i32 2000}}
some:
  %y = call <{n} x double> @llvm.{name}.v{n}f64(<{n} x double> %x)
  ret <{n} x double> %y
none:
  ret <{n} x double> %x
}}"""
        for n in widths
    )
    return "\n".join([scalar, *vectors])


def returned(kind: Type) -> str:
    """The result type in the C convention."""
    return "void" if parts_of(kind) == () else type_of(kind)


def declaration(symbol: str, kind: Type, parameters: list[str]) -> str:
    return f"declare {returned(kind)} {symbol}({', '.join(parameters)})"


def call(symbol: str, kind: Type, arguments: list[Value], body: Body) -> Value:
    """A call in the C convention."""
    instruction = f"call {returned(kind)} {symbol}({', '.join(map(str, arguments))})"
    if returned(kind) != "void":
        return body.value(type_of(kind), instruction)
    body.do(instruction)
    return Value("{}", "zeroinitializer")


def _reinterpret(value: Value, target: str, body: Body) -> Value:
    """The same bits as another type. Scalars of unequal width go through an unsigned Int."""
    if value.type == target:
        return value
    if "i64" not in (value.type, target):
        return _reinterpret(_reinterpret(value, "i64", body), target, body)
    if target == "i64":
        cast = {"double": "bitcast", "ptr": "ptrtoint"}.get(value.type, "zext")
    else:
        cast = {"double": "bitcast", "ptr": "inttoptr"}.get(target, "trunc")
    return body.value(target, f"{cast} {value} to {target}")

"""The body of one function. Stopping is a returned flag: nothing unwinds."""

import re
from dataclasses import dataclass, field

from gramc.compiler import typed as t
from gramc.compiler.contract.layout import layout_of
from gramc.compiler.contract.types import BOOL, INT, NEVER, ListType
from gramc.compiler.effects import known_truth
from gramc.compiler.llvm import operations
from gramc.compiler.llvm.ir import Body, Value, constant, type_of
from gramc.compiler.llvm.jit import SYMBOL_PREFIX
from gramc.compiler.llvm.plan import Copy, Plan
from gramc.compiler.primitives import Op

_MACHINE = Value("ptr", "%machine")
_NOTHING = Value("{}", "zeroinitializer")


def symbol_of(function: t.Function) -> str:
    return f"@{SYMBOL_PREFIX}{function.name}"


@dataclass
class Shared:
    """What the functions of one module have in common."""

    plan: Plan
    offsets: dict[t.Global, int]
    declarations: dict[str, str] = field(default_factory=dict)
    data: dict[str, str] = field(default_factory=dict)

    def name_of(self, copy: Copy) -> str:
        name = re.sub(r"\W", "_", copy.function.name, flags=re.ASCII)
        return f"@f.{name}.{self.plan.numbers[copy]}"

    def result_of(self, copy: Copy) -> str:
        result = type_of(copy.function.result)
        return f"{{{result}, i1}}" if copy in self.plan.can_stop else result

    def literal(self, node: t.Expression) -> Value:
        """A value that is known in full. A list's elements go to the module's constant data."""
        kind = type_of(node.type)
        match node:
            case t.Constant(value=value):
                return constant(node.type, value)
            case t.Make(parts=parts):
                return Value(kind, "{" + ", ".join(str(self.literal(p)) for p in parts) + "}")
            case t.ConstantList(type=ListType(element), items=items):
                listed = ", ".join(str(self.literal(item)) for item in items)
                array = f"[{len(items)} x {type_of(element)}] [{listed}]"
                line = f"@data.{len(self.data)} = private unnamed_addr constant {array}"
                name = self.data.setdefault(array, line).partition(" ")[0]
                return Value(kind, f"{{ptr {name}, i64 {len(items)}}}")
        raise AssertionError(node)


class FunctionWriter:
    def __init__(self, copy: Copy, shared: Shared) -> None:
        self.copy, self.shared, self.body = copy, shared, Body()
        self.values: dict[t.Local, Value] = {}
        self.slots: dict[t.Local, Value] = {}
        self.loops: list[dict[str, str]] = []
        self.exits: list[tuple[Value, Value, str]] = []  # the result, the flag and the block
        self.handler = "stopped"

    def write(
        self, arguments: list[Value], code: t.Expression, production: int | None = None
    ) -> str:
        """`code` is the function's body, or one production's part of an evaluator's."""
        function, body = self.copy.function, self.body
        self.values.update(zip(function.parameters, arguments, strict=True))
        self._return(self.value(code))
        if self.copy in self.shared.plan.can_stop:
            body.end("unreachable", "stopped")
            if production is not None:
                self._blame("culprit", constant(INT, production + 1))
            self._return(constant(function.result, None), has_stopped=True)
        # The flag is joined apart from the value. LLVM does not look into a join of pairs, and
        # would test the flag again wherever this function is inlined.
        body.end("unreachable", "exit")
        values, flags, blocks = zip(*self.exits, strict=True)
        result = body.join(type_of(function.result), [*zip(values, blocks, strict=True)])
        if self.copy in self.shared.plan.can_stop:
            flag = body.join("i1", [*zip(flags, blocks, strict=True)])
            result = body.pack(self.shared.result_of(self.copy), [result, flag])
        body.end(f"ret {result}")
        return body.text()

    def write_dispatch(self, arguments: list[Value], switch: t.Switch, table: str) -> str:
        """An evaluator, as a call through the table of its productions."""
        body, kind = self.body, self.shared.result_of(self.copy)
        self.values.update(zip(self.copy.function.parameters, arguments, strict=True))
        index = body.value("i64", f"sub {self.value(switch.subject)}, {switch.keys[0]}")
        target = body.load("ptr", body.value("ptr", f"getelementptr ptr, ptr {table}, {index}"))
        listed = ", ".join(map(str, [_MACHINE, *arguments]))
        body.end(f"ret {body.value(kind, f'call fastcc {kind} {target.text}({listed})')}")
        return body.text()

    def _return(self, value: Value, *, has_stopped: bool = False) -> None:
        self.exits.append((value, constant(BOOL, has_stopped), self.body.block))
        self.body.jump("exit")

    def value(self, node: t.Expression) -> Value:
        body, kind = self.body, type_of(node.type)
        if isinstance(node, t.Local) and node in self.values:
            return self.values[node]
        if self._is_in_memory(node):
            return body.load(kind, self._address(node))
        match node:
            case t.Call():
                return self._call(node)
            case t.Constant() | t.ConstantList():
                return self.shared.literal(node)
            case t.Operation():
                return self._operation(node)
            case t.Block(statements=statements):
                return [_NOTHING, *map(self.value, statements)][-1]
            case t.Make(parts=parts):
                return body.pack(kind, [self.value(part) for part in parts])
            case t.Part():
                return body.part(kind, self.value(node.whole), node.index)
            case t.If():
                return self._if(node)
            case t.Switch():
                return self._switch(node)
            case t.Catch():
                return self._catch(node)
            case t.Finally():
                assert isinstance(node.body, t.Call)
                return self._call(node.body, node.after)
        self._statement(node)
        return _NOTHING

    def _statement(self, node: t.Expression) -> None:
        body = self.body
        match node:
            case t.Let(variable=variable) if variable.mutable or variable.is_matched:
                body.store(self.value(node.value), self._address(variable))
            case t.Let():
                self.values[node.variable] = self.value(node.value)
            case t.Assign():
                body.store(self.value(node.value), self._address(node.place))
            case t.Loop():
                self._loop(node)
            case t.Jump():
                body.jump(self.loops[-1][node.keyword])
            case t.Return():
                self._return(self.value(node.value))
            case t.Stop():
                body.jump(self.handler)
            case _:
                raise AssertionError(node)

    def _is_in_memory(self, node: t.Expression) -> bool:
        variable = t.root(node)
        if isinstance(variable, t.Local):
            return variable not in self.values
        return isinstance(variable, t.Global | t.Load)

    def _address(self, node: t.Expression) -> Value:
        body = self.body
        match node:
            case t.Local():
                if node not in self.slots:
                    self.slots[node] = body.slot(type_of(node.type))
                return self.slots[node]
            case t.Global():
                offset = self.shared.offsets[node]
                return body.value("ptr", f"getelementptr inbounds i8, {_MACHINE}, i64 {offset}")
            case t.Part(whole=whole, index=index):
                start = f"{type_of(whole.type)}, {self._address(whole)}"
                return body.value("ptr", f"getelementptr inbounds {start}, i32 0, i32 {index}")
            case t.Load():
                return self.value(node.address)
        raise AssertionError(node)

    def _operation(self, node: t.Operation) -> Value:
        match node.op, node.operands:
            case Op.MACHINE, ():
                return _MACHINE
            case Op.CAREFUL, ():
                return constant(BOOL, self.copy.careful)
            case Op.ADDRESS, (place,) if self._is_in_memory(place):
                return self._address(place)
            case Op.ADDRESS, (place,):
                slot = self.body.slot(type_of(place.type))
                self.body.store(self.value(place), slot)
                return slot
        operands = [self.value(operand) for operand in node.operands]
        return operations.operate(node, operands, self.body, self.shared.declarations)

    def _call(self, node: t.Call, after: t.Expression = t.NOTHING) -> Value:
        arguments = [self.value(argument) for argument in node.arguments]
        function = node.function
        if function.external:
            symbol = symbol_of(function)
            line = operations.declaration(symbol, node.type, [a.type for a in arguments])
            self.shared.declarations[symbol] = f"{line} nounwind"
            return operations.call(symbol, node.type, arguments, self.body)
        guard = self.shared.plan.guard(node)
        stopped = self._invoke(guard[0], [])[1] if guard else None
        self._leave_if(stopped, node.place, after)
        result, stopped = self._invoke(function, arguments)
        for leave in guard[1:]:
            self._invoke(leave, [])
        self.value(after)
        self._leave_if(stopped, node.place if function.is_bundled else 0)
        if node.type == NEVER:
            self.body.end("unreachable")
        return result

    def _invoke(self, function: t.Function, arguments: list[Value]) -> tuple[Value, Value | None]:
        """The result, and whether the callee stopped, if it can."""
        shared, body = self.shared, self.body
        copy = shared.plan.copy(function, self.copy.careful)
        listed = ", ".join(map(str, [_MACHINE, *arguments]))
        kind = shared.result_of(copy)
        outcome = body.value(kind, f"call fastcc {kind} {shared.name_of(copy)}({listed})")
        if copy not in shared.plan.can_stop:
            return outcome, None
        return body.part(type_of(function.result), outcome, 0), body.part("i1", outcome, 1)

    def _leave_if(self, stopped: Value | None, place: int, after: t.Expression = t.NOTHING) -> None:
        if stopped is not None:
            leaving, onward = self.body.label(), self.body.label()
            self.body.branch(stopped, leaving, onward, leaving)
            self.value(after)
            if place:
                self._blame("place", constant(INT, place))
            self.body.jump(self.handler, onward)

    def _blame(self, name: str, number: Value) -> None:
        """Set a field of the machine, unless code nearer to the failure already has."""
        body, machine = self.body, self.shared.plan.program.machine
        offset = layout_of(machine).offsets[list(dict(machine.fields)).index(name)]
        address = body.value("ptr", f"getelementptr inbounds i8, {_MACHINE}, i64 {offset}")
        earlier = body.load("i64", address)
        is_first = body.value("i1", f"icmp eq {earlier}, 0")
        body.store(body.value("i64", f"select {is_first}, {number}, {earlier}"), address)

    def _either(self, kind: str, ways: list[tuple[str, t.Expression]], done: str) -> Value:
        """Write each labelled way, of which the first is open, and join their values."""
        arrivals = []
        for (_, node), following in zip(
            ways, [*(label for label, _ in ways[1:]), done], strict=True
        ):
            arrivals.append((self.value(node), self.body.block))
            self.body.jump(done, following)
        return self.body.join(kind, arrivals)

    def _if(self, node: t.If) -> Value:
        truth = known_truth(node.condition, self.copy.careful)
        if truth is not None:
            return self.value(node.then if truth else node.otherwise)
        yes, no, done = (self.body.label() for _ in range(3))
        self.body.branch(self.value(node.condition), yes, no, yes)
        return self._either(type_of(node.type), [(yes, node.then), (no, node.otherwise)], done)

    def _switch(self, node: t.Switch) -> Value:
        body, subject = self.body, self.value(node.subject)
        ways = [(body.label(), case) for case in node.cases]
        never = body.label()
        targets = (f"i64 {key}, label %{way[0]}" for key, way in zip(node.keys, ways, strict=True))
        body.end(f"switch {subject}, label %{never} [{' '.join(targets)}]", never)
        body.end("unreachable", ways[0][0])
        return self._either(type_of(node.type), ways, body.label())

    def _catch(self, node: t.Catch) -> Value:
        body, outer = self.body, self.handler
        self.handler = handler = body.label()
        done = body.label()
        arrivals = [(self.value(node.body), body.block)]
        self.handler = outer
        body.jump(done, handler)
        arrivals.append((self.value(node.otherwise), body.block))
        body.jump(done, done)
        return body.join(type_of(node.type), arrivals)

    def _loop(self, node: t.Loop) -> None:
        body = self.body
        test, inside, step, done = (body.label() for _ in range(4))
        self.loops.append({"continue": step, "break": done})
        body.jump(test, test)
        body.branch(self.value(node.condition), inside, done, inside)
        self.value(node.body)
        body.jump(step, step)
        self.value(node.step)
        hint = ""
        if count := node.interleave:
            advice = f'!{{!"llvm.loop.interleave.count", i32 {count}}}'
            self.shared.declarations[f"!{count}"] = f"!{count} = distinct !{{!{count}, {advice}}}"
            hint = f", !llvm.loop !{count}"
        body.end(f"br label %{test}{hint}", done)
        self.loops.pop()

"""A plain interpreter of the syntax tree. It shares nothing with the compiler but the parser.

It has no types, so it converts an Int to a Real only where one is declared. It has no fuel either:
it leaves an evaluation undecided long before a limit could be met.
An enum's variant is its position. A scope maps each name to a list that holds its value.
"""

import math
from typing import NamedTuple

from language.library import (
    FUNCTIONS,
    OPERATORS,
    OTHER_NAMES,
    Failure,
    OutOfFuel,
    Undecided,
    at,
    equal,
    members,
    require,
    wrap,
)

from gramc.compiler.contract.diagnostics import Source
from gramc.compiler.syntax import declarations as d
from gramc.compiler.syntax import nodes as s
from gramc.compiler.syntax.parser import parse

MOST_STEPS = 30_000  # nodes run and list items met, in one row


class Leave(Exception):
    """`return`, `break` or `continue`, with the value returned."""


class Record(tuple):
    """Its `names` are those of its fields."""


def record(names, values):
    made = Record(values)
    made.names = names
    return made


class Tree(NamedTuple):
    """A production and its children, which are trees or constants. A variable has only a name."""

    production: d.Production | str
    children: tuple = ()


class Child(NamedTuple):
    """Naming it calls it."""

    call: object


def declared(value, written):
    return float(value) if written is not None and written.name == "Real" else value


def cells(values):
    return {name: [value] for name, value in values.items()}


class Oracle:
    """`functions` supplies the text's `extern fn`s, and `unknowns` holds what its model draws."""

    def __init__(self, text, functions=None):
        self.declarations = parse(Source("oracle", text))
        self.top = cells(FUNCTIONS | OTHER_NAMES | (functions or {}))
        self.constants, self.enums, self.globals = {"true", "false", "none"}, set(), {}
        self.unknowns, self.log_likelihood, self.steps = {}, 0.0, -math.inf
        for node in self.declarations:
            match node:
                case d.Function() | d.Record():
                    self.top[node.name.text] = [self.function(node)]
                case d.Enum(variants=variants):
                    self.top |= cells({name.text: at for at, name in enumerate(variants)})
                    self.top[node.name.text] = [tuple(range(len(variants)))]
                    self.constants |= {name.text for name in variants}
                    self.enums.add(node.name.text)
                case d.Global():
                    self.globals[node.name.text] = node
        self.restart()

    def restart(self):
        self.top = {name: cell for name, cell in self.top.items() if name not in self.globals}
        self.top |= cells(self.unknowns)
        for name in self.globals:
            self.cell(name, {})

    def score(self, rows):
        """The log likelihood, for a model that ends in its loop over the data."""
        model = next(node for node in self.declarations if isinstance(node, d.Model))
        loop, self.log_likelihood, self.steps = model.body.statements[-1], 0.0, 0
        self.restart()
        for row in rows:
            self.steps = 0
            self.run(loop.body, {loop.pattern.text: [row]})
        return self.log_likelihood

    def function(self, node):
        def call(*values):
            pairs = zip(node.parameters, values, strict=True)
            given = {p.name.text: declared(value, p.type) for p, value in pairs}
            if isinstance(node, d.Function):
                return declared(self.body(node.body, cells(given)), node.result)
            return record(list(given), given.values())

        call.defaults = {p.name.text: p.default for p in node.parameters}
        return call

    def hypothesis(self, tree, parameters):
        return lambda *values: self.evaluate(tree, dict(zip(parameters, values, strict=True)), {})

    def body(self, node, scope):
        try:
            return self.run(node, scope)
        except Leave as leave:
            return leave.args[1]

    def evaluate(self, tree, arguments, variables):
        """A hypothesis on its grammar's `arguments`. A child is (its binders' names, its tree)."""
        if isinstance(tree.production, str):
            return variables[tree.production]
        scope = cells(arguments)
        for written, child in zip(tree.production.children, tree.children, strict=True):
            if isinstance(child, tuple):
                child = self.child(written, *child, arguments, variables)
            scope[written.name.text] = [child]
        return self.body(tree.production.body, scope)

    def child(self, written, printed, tree, arguments, variables):
        binders = [binder.name.text for binder in written.binders]

        def call(*values):
            given = arguments | dict(zip(arguments, values[len(binders) :], strict=False))
            return self.evaluate(tree, given, variables | dict(zip(printed, values, strict=False)))

        call.defaults = dict.fromkeys(binders) | arguments
        return Child(call)

    def cell(self, name, scope):
        if name not in scope and name not in self.top:
            node = self.globals[name]
            self.top[name] = [declared(self.run(node.value, {}), node.type)]
        return scope[name] if name in scope else self.top[name]

    def spend(self, steps):
        self.steps += steps
        if self.steps > MOST_STEPS:
            raise Undecided

    def run(self, node, scope):
        value = self.value(node, scope)
        self.spend(1 + len(value) if isinstance(value, tuple | frozenset) else 1)
        return value

    def value(self, node, scope):
        def run(inner):
            return self.run(inner, scope)

        match node:
            case s.Literal(value=value):
                return tuple(value) if isinstance(value, str) else value
            case s.Character(value=value):
                return value
            case s.Name(text=name):
                require(name != "fail")
                value = self.cell(name, scope)[0]
                return value.call() if isinstance(value, Child) else value
            case s.ListOf(items=items) | s.TupleOf(items=items):
                return tuple(map(run, items))
            case s.Prefix(operator="!"):
                return not run(node.operand)
            case s.Prefix():
                return wrap(-run(node.operand))
            case s.Binary(operator="&&"):
                return run(node.left) and run(node.right)
            case s.Binary(operator="||"):
                return run(node.left) or run(node.right)
            case s.Binary(operator="??"):
                return run(node.right) if (left := run(node.left)) is None else left
            case s.Binary():
                return self.operate(node.operator, run(node.left), run(node.right))
            case s.Member(target=s.Name(text=name)) if name in self.enums:
                return run(node.name)
            case s.Member():
                whole = run(node.target)
                return whole[self.index(whole, node.name.text)]
            case s.Subscript():
                return at(run(node.target), run(node.index))
            case s.Call():
                return self.call(node, scope)
            case s.Lambda():
                return self.closure(node, cells({name: cell[0] for name, cell in scope.items()}))
            case s.Block():
                inner = dict(scope)
                return [(), *(self.run(statement, inner) for statement in node.statements)][-1]
            case s.If():
                branch = node.then if run(node.condition) else node.otherwise
                return run(branch) if branch else ()
            case s.Match():
                subject = run(node.subject)
                for arm in node.arms:
                    inner = dict(scope)
                    fits = self.bind(arm.pattern, subject, inner)
                    if fits and (arm.guard is None or self.run(arm.guard, inner)):
                        return self.run(arm.body, inner)
                raise Failure
            case s.Try():
                try:
                    return run(node.body)
                except Failure as failure:
                    # Fuel is refilled only so many times.
                    self.spend(MOST_STEPS // 100 * isinstance(failure, OutOfFuel))
                    return run(node.otherwise)
            case s.Let():
                require(self.bind(node.pattern, declared(run(node.value), node.type), scope))
            case s.Assign(operator=""):
                self.assign(node.target, run(node.value), scope)
            case s.Assign():
                value = self.operate(node.operator, run(node.target), run(node.value))
                self.assign(node.target, value, scope)
            case s.For():
                for item in self.items(node.source, scope):
                    inner = dict(scope)
                    require(self.bind(node.pattern, item, inner))
                    if self.breaks(node.body, inner):
                        break
            case s.While():
                while run(node.condition) and not self.breaks(node.body, scope):
                    pass
            case s.Return():
                raise Leave("return", run(node.value) if node.value else ())
            case s.Jump():
                raise Leave(node.keyword.text)
            case s.Require():
                require(run(node.condition))
            case s.Observe():
                self.log_likelihood += math.log(run(node.source)(run(node.target)))
            case s.Predict():
                pass
            case _:
                raise NotImplementedError(node)
        return ()

    def operate(self, operator, left, right):
        is_own = operator == "+" and isinstance(left, Record)
        return (self.top["plus"][0] if is_own else OPERATORS[operator])(left, right)

    def items(self, source, scope):
        """A loop over a range makes no list, so it can leave one of any length early."""
        if isinstance(source, s.Binary) and source.operator in ("..", "..<"):
            low, high = self.run(source.left, scope), self.run(source.right, scope)
            return range(low, high + (source.operator == ".."))
        return members(self.run(source, scope))

    def breaks(self, body, scope):
        try:
            self.run(body, scope)
        except Leave as leave:
            if leave.args[0] == "return":
                raise
            return leave.args[0] == "break"
        return False

    def call(self, node, scope):
        callee, listed = node.callee, []
        if isinstance(callee, s.Member):
            callee, listed = callee.name, [self.run(callee.target, scope)]
        is_named = isinstance(callee, s.Name)
        function = self.cell(callee.text, scope)[0] if is_named else self.run(callee, scope)
        function = function.call if isinstance(function, Child) else function
        listed += [self.run(a.value, scope) for a in node.arguments if not a.name]
        # The others are evaluated in the order of the parameters, whatever the order in the call.
        named = {a.name.text: a.value for a in node.arguments if a.name}
        for name, default in list(getattr(function, "defaults", {}).items())[len(listed) :]:
            if name in named:
                listed.append(self.run(named[name], scope))
            else:
                listed.append(self.run(default, {}) if isinstance(default, s.Node) else default)
        return function(*listed)

    def closure(self, node, captured):
        def call(*values):
            inner = dict(captured)
            for parameter, value in zip(node.parameters, values, strict=True):
                require(self.bind(parameter.pattern, declared(value, parameter.type), inner))
            return self.body(node.body, inner)

        return call

    def index(self, whole, name):
        return int(name) if name.isdigit() else whole.names.index(name)

    def assign(self, target, value, scope):
        if isinstance(target, s.Name):
            cell = self.cell(target.text, scope)
            cell[0] = float(value) if (type(cell[0]), type(value)) == (float, int) else value
            return
        whole = self.run(target.target, scope)
        index = self.index(whole, target.name.text)
        changed = (*whole[:index], value, *whole[index + 1 :])
        changed = record(whole.names, changed) if isinstance(whole, Record) else changed
        self.assign(target.target, changed, scope)

    def bind(self, pattern, value, scope):
        """Whether the pattern fits. Its names go into `scope`."""
        match pattern:
            case s.Name(text=name) if name not in self.constants:
                scope[name] = [value]
                return True
            case s.Call(arguments=[inner]):
                return value is not None and self.bind(inner.value, value, scope)
            case s.ListOf(items=[*leading, s.Prefix(operator="..", operand=rest)]):
                parts = (*value[: len(leading)], value[len(leading) :])
                return self.bind(s.TupleOf(pattern.span, (*leading, rest)), parts, scope)
            case s.ListOf(items=items) | s.TupleOf(items=items):
                pairs = zip(items, value, strict=False)
                return len(items) == len(value) and all(self.bind(*pair, scope) for pair in pairs)
        return equal(self.run(pattern, {}), value)

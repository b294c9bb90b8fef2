"""A plain interpreter of the syntax tree. It shares nothing with the compiler but the parser.

It has no types, so it converts an Int to a Real only where one is declared. It has no fuel either.
An enum's variant is its position. A scope maps each name to a list that holds its value.
"""

from typing import NamedTuple

from language.library import FUNCTIONS, OPERATORS, Failure, at, equal, members, require, wrap

from gramc.compiler import declarations as d
from gramc.compiler import syntax as s
from gramc.compiler.diagnostics import Source
from gramc.compiler.parser import parse


class Leave(Exception):
    """`return`, `break` or `continue`, with the value returned."""


class Record(tuple):
    names = ()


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
    def __init__(self, text):
        self.declarations = parse(Source("oracle", text))
        self.top = cells(FUNCTIONS | {"true": True, "false": False, "none": None})
        self.constants = {"true", "false", "none"}
        for node in self.declarations:
            match node:
                case d.Function() | d.Record():
                    self.top[node.name.text] = [self.function(node)]
                case d.Enum(variants=variants):
                    self.top |= cells({name.text: at for at, name in enumerate(variants)})
                    self.top[node.name.text] = [tuple(range(len(variants)))]
                    self.constants |= {name.text for name in variants}
        self.restart()

    def restart(self):
        for node in self.declarations:
            if isinstance(node, d.Global):
                self.top[node.name.text] = [declared(self.run(node.value, {}), node.type)]

    def function(self, node):
        names = [parameter.name.text for parameter in node.parameters]

        def call(*listed, **named):
            given = dict(zip(names, listed, strict=False)) | named
            values = {
                name: declared(given[name] if name in given else self.run(p.default, {}), p.type)
                for name, p in zip(names, node.parameters, strict=True)
            }
            if isinstance(node, d.Function):
                return declared(self.body(node.body, cells(values)), node.result)
            record = Record(values.values())
            record.names = names
            return record

        return call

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

        def call(*listed, **named):
            given = dict(zip([*binders, *arguments], listed, strict=False)) | named
            bound = {name: given.pop(binder) for name, binder in zip(printed, binders, strict=True)}
            return self.evaluate(tree, arguments | given, variables | bound)

        return Child(call)

    def cell(self, name, scope):
        return scope[name] if name in scope else self.top[name]

    def run(self, node, scope):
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
                return OPERATORS[node.operator](run(node.left), run(node.right))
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
                except Failure:
                    return run(node.otherwise)
            case s.Let():
                require(self.bind(node.pattern, declared(run(node.value), node.type), scope))
            case s.Assign(operator=""):
                self.assign(node.target, run(node.value), scope)
            case s.Assign():
                value = OPERATORS[node.operator](run(node.target), run(node.value))
                self.assign(node.target, value, scope)
            case s.For():
                for item in members(run(node.source)):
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
            case _:
                raise NotImplementedError(node)
        return ()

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
        listed += [self.run(a.value, scope) for a in node.arguments if not a.name]
        named = {a.name.text: self.run(a.value, scope) for a in node.arguments if a.name}
        return (function.call if isinstance(function, Child) else function)(*listed, **named)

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
            self.cell(target.text, scope)[0] = value
            return
        whole = self.run(target.target, scope)
        index = self.index(whole, target.name.text)
        changed = Record((*whole[:index], value, *whole[index + 1 :]))
        changed.names = getattr(whole, "names", ())
        self.assign(target.target, changed, scope)

    def bind(self, pattern, value, scope):
        """Whether the pattern fits. Its names go into `scope`."""
        match pattern:
            case s.Name(text=name) if name not in self.constants:
                scope[name] = [value]
                return True
            case s.Call(arguments=[inner]):
                return value is not None and self.bind(inner.value, value, scope)
            case s.ListOf(items=[*leading, s.Prefix(operand=rest)]):
                parts = (*value[: len(leading)], value[len(leading) :])
                return self.bind(s.TupleOf(pattern.span, (*leading, rest)), parts, scope)
            case s.ListOf(items=items) | s.TupleOf(items=items):
                pairs = zip(items, value, strict=False)
                return len(items) == len(value) and all(self.bind(*pair, scope) for pair in pairs)
        return equal(self.run(pattern, {}), value)

"""Random well-typed programs and grammars, each made from its seed alone.

For each row, a program observes a flip and hands all that it has computed to a Python function, so
that the copy of the code that only scores shows its values too. It also predicts them.
"""

import math
import random as randomness
from typing import NamedTuple

from language import naming, templates
from language.random_code import (
    BOOL,
    INT,
    INTS,
    REAL,
    STRING,
    Scope,
    Variable,
    Writer,
    braced,
    list_of,
)

_INPUTS = {"i": INT, "j": INT, "x": REAL, "xs": INTS, "text": STRING}
_REALS = [0.0, -0.0, 0.1, -1.0, 2.5, 1e19, -(2.0**63), 1e-310, math.inf, -math.inf, math.nan]
COLUMNS = ["program", *_INPUTS, "flip"]
HEAD = f"""limits {{ size = 14, recursion = 1_000_000, depth = 10_000, fuel = 100_000_000 }}
data {{ program: Int, {", ".join(f"{n}: {kind}" for n, kind in _INPUTS.items())}, flip: Bool }}
"""


class Program(NamedTuple):
    """Its answer for a row is a pair: values of the `kinds`, and Reals that are not exact."""

    seed: int
    declarations: str
    model: str
    kinds: list
    rows: list
    names: dict
    ends: tuple = ()  # of the prior of a grammar's constant

    @property
    def text(self):
        return f"{HEAD}{self.declarations}\n{self.model}\n"


def _rows(random, seed, count):
    def whole():
        return random.choice(templates.INTS) if random.random() < 0.5 else random.randint(-2, 6)

    def row():
        real = random.choice(_REALS) if random.random() < 0.4 else random.gauss(0, 3)
        items = tuple(whole() for _ in range(random.choice([0, 1, 2, 3, 4, 35])))
        text = "".join(random.choices("abé😀", k=random.randrange(4)))
        return seed, whole(), whole(), real, items, text, random.random() < 0.5

    return list(dict.fromkeys(row() for _ in range(count)))  # a repeat might be run only once


def _top(writer, functions):
    """Declarations of types, values and so many functions, and the scope that they make."""
    left, right = writer.record.parts
    lines = [
        "enum @Enum { @one, @two, @three }",
        f"record @Record {{ @left: {left}, @right: {right} }}",
        "fn plus(@a: @Record, @b: @Record) = @Record(@a.@left, @b.@right)",
        "state @trail = 0",
    ]
    param = Variable("@param", writer.random.choice([INT, REAL, BOOL]))
    lines.append(f"param @param: {param.kind} = {'true' if param.kind == BOOL else 3}")
    scope = Scope((param,))
    for name, keyword in [("@constant", "let"), ("@memory", "state"), ("@history", "state")]:
        kind = writer.any_kind()
        lines.append(f"{keyword} {name} = last([{writer.leaf(kind, scope)}])")
        scope = scope.bind(Variable(name, kind, keyword))
    scope = scope.bind(Variable("@trail", INT, "state"))
    plain = writer.random.randint(0, functions)
    signatures = [writer.signature(is_recursive=at >= plain) for at in range(functions)]
    for at, function in enumerate(signatures):
        callees = signatures if function.is_recursive else signatures[:at]
        lines.append(writer.definition(function, scope._replace(functions=tuple(callees))))
    return lines, scope._replace(functions=tuple(signatures))


def _answering(seed, variables, chance, rounded):
    """The declaration of the Python function, and the statements that end a row."""
    kinds = ", ".join(str(variable.kind) for variable in variables)
    values = ", ".join(variable.name for variable in variables)
    return f"extern fn report_{seed}(answer: (({kinds}), List<Real>)) -> Bool", [
        f"observe row.flip ~ bernoulli(if {chance} {{ 0.25 }} else {{ 0.625 }})",
        f"let @rounded: List<Real> = [{rounded}]",
        f"let @answer = (({values}), @rounded)",
        f"require report_{seed}(@answer)",
        f"predict row.answer_{seed} = @answer",
    ]


def _finished(writer, seed, lines, model, variables, rows, ends=()):
    mentioned = "\n".join([*lines, model])
    lines = lines + [text for name, text in templates.HELPERS.items() if name in mentioned]
    text = "\n".join(writer.random.sample(lines, len(lines)))
    names = naming.choose_names(HEAD + text + model, writer.random, seed % naming.SHARES)
    text, model = naming.named(text, names), naming.named(model, names)
    kinds = [variable.kind for variable in variables]
    return Program(seed, text, model, kinds, _rows(writer.random, seed, rows), names, ends)


def program(seed):
    """Its declarations can stand in a file of their own, and `program_SEED(row)` runs it."""
    writer = Writer(randomness.Random(seed))
    lines, scope = _top(writer, writer.random.randint(2, 3))
    shown = [variable for variable in scope.variables if variable.keyword == "state"]
    inputs = [writer.variable(kind) for kind in _INPUTS.values()]
    body = [f"let {each.name} = row.{name}" for each, name in zip(inputs, _INPUTS, strict=True)]
    scope = scope.bind(*inputs)

    def attempted(kind, value):
        return f"try ({value}) else {writer.literal(kind)}"

    for function in scope.functions:
        shown.append(result := writer.variable(function.result, "var"))
        body.append(
            f"var {result.name} = {attempted(result.kind, writer.call(function, scope, 1))}"
        )
        scope = scope.bind(result)
    body.append(f"try {{ {writer.statement(scope, 2)} }} else {{ @trail += 1 }}")
    chance = f"({attempted(BOOL, writer.expression(BOOL, scope, 1))})"
    rounded = writer.fill(writer.random.choice(templates.ROUNDED), REAL, scope, 1)
    extern, ending = _answering(seed, shown, chance, f"try ({rounded}) else 0.0")
    lines += [extern, braced(f"fn program_{seed}(row: Row)", body + ending)]
    model = f"model {{ for row in data {{ program_{seed}(row) }} }}"
    return _finished(writer, seed, lines, model, shown, rows=8)


_POLYMORPHIC = """6: bound T
1: @number -> Int = @n
1: @stored(@c ~ uniform_int(-2, 3)) -> Int as "{@c}" = @c
1: @tick -> Int = @note()
1: @less(@a: @G<Int>, @b: @G<Int>) -> Int as "{@a} - {@b}" = @a - @b
2: @is(@c: @Enum) -> Bool = ordinal(@c) == @n
1: @equal<A>(@a: @G<A>, @b: @G<A>) -> Bool as "{@a} = {@b}" = @a == @b
3: @list -> List<Int> = @items
1: @map(@a: @G<Int> with @x: Int, @b: @G<List<Int>>) -> List<Int> = map(@b, |@y| @a(@x = @y))
1: @fold(@a: @G<T> with (@y: T, @x: Int), @b: @G<T>) = fold(@items, @b, |@y, @x| @a(@y, @x))
1: @let<A>(@a: @G<A>, @b: @G<T> with @x: A) = @b(@x = @a)
1: @shorter(@a: @G<T>) = @a(@items = drop(@items, @note()), @n = @n - @note(0))
1: @either(@a: @G<T>, @b: @G<T>) as "{@a} else {@b}" = try @a else @b"""


def _polymorphic(writer, scope):
    """A grammar with binders, recursion, state and failure, and the call of its hypothesis."""
    kinds = list(dict.fromkeys([INT, BOOL, INTS, writer.any_kind()]))
    scope = scope.bind(Variable("@n", INT), Variable("@items", INTS))
    lines = [*_POLYMORPHIC.splitlines(), f"2: @plain -> {kinds[-1]} = {writer.literal(kinds[-1])}"]
    for number in range(5):
        result, first, second, bound = writer.random.choices(kinds, k=4)
        inner = scope.bind(Variable("@a", first))
        argument = writer.expression(bound, inner, 1)
        body = writer.expression(result, inner.bind(Variable("@y", second)), 2)
        children = f"@a: @G<{first}>, @b: @G<{second}> with @x: {bound}"
        lines.append(
            f"2: @odd{number}({children}) -> {result} = {{ let @y = @b({argument}); {body} }}"
        )
    head = f"grammar @G<T>(@n: Int, @items: List<Int>) -> T for T in [{', '.join(map(str, kinds))}]"
    result = writer.random.choice(kinds)
    again = f"if 0 < @n && @n < 4 {{ self(@n - 1, @a) }} else {{ {writer.literal(result)} }}"
    lines.append(f"2: @again(@a: @G<List<Int>>) -> {result} = {again}")
    call = "try [@hypothesis(row.i, row.xs)] else []"
    return [braced(head, lines)], f"@G<{result}>", call, list_of(result)


class _ArithmeticWriter(Writer):
    def expression(self, kind, scope, depth):
        if depth <= 0:
            return self.leaf(kind, scope)
        return self.fill(self.random.choice(templates.ARITHMETIC[kind.head]), kind, scope, depth)


def _arithmetic(writer):
    """Grammars with no effect but failure, which the fast copy evaluates many rows at a time."""
    writer, kinds, grammars = _ArithmeticWriter(writer.random), [INT, REAL, BOOL], []
    scope = Scope((Variable("@n", INT), Variable("@r", REAL)))
    can_fail = writer.random.random() < 0.5
    for kind in kinds:
        lines = [f"4: @leaf{kind}{n} = {writer.expression(kind, scope, n)}" for n in range(2)]
        for number in range(5):
            first, second = kind, writer.random.choice(kinds)
            body = writer.expression(
                kind, Scope((Variable("@x", first), Variable("@y", second))), 2
            )
            lines.append(
                f"1: @odd{kind}{number}(@a: @G{first}, @b: @G{second}) ="
                f" {{ let @x = @a; let @y = @b; {body} }}"
            )
        lines.append(f"1: @inside{kind}(@a: @G{kind}, @b: @GInt) = @a(@n = @b)")
        if can_fail:
            lines.append(f"1: @only{kind}(@a: @G{kind}, @b: @GBool) = {{ require @b; @a }}")
        grammars.append(braced(f"grammar @G{kind}(@n: Int, @r: Real) -> {kind}", lines))
    result = writer.random.choice(kinds[:2])
    call = f"try @hypothesis(row.i, row.x) else {writer.literal(result)}"
    return grammars, f"@G{result}", call, result


def grammar(seed):
    """Every third is pure. The model also has an unknown Int, whose prior is between `ends`."""
    writer, is_pure = Writer(randomness.Random(seed)), seed % 3 == 0
    lines, scope = _top(writer, 0 if is_pure else 1)
    grammars, start, call, kind = _arithmetic(writer) if is_pure else _polymorphic(writer, scope)
    least, most = templates.SMALLEST, templates.LARGEST
    ends = writer.random.choice([(least, most), (least, least + 2), (most - 1, most), (-1, most)])
    shown = [Variable("@value", kind), Variable("@unknown", INT)]
    shown += [variable for variable in scope.variables if variable.keyword == "state"]
    extern, ending = _answering(seed, shown, "@value > 0" if is_pure else "is_odd(@trail)", "")
    loop = braced("for row in data", [f"let @value = {call}", *ending]).replace("\n", "\n  ")
    prior = f"uniform_int({ends[0]:#x}, {ends[1]:#x})"
    model = braced("model", [f"@unknown ~ {prior}", f"@hypothesis ~ {start}", loop])
    lines += [*grammars, extern]
    return _finished(writer, seed, lines, model, shown, 30 if is_pure else 4, ends)

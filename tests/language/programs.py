"""Random well-typed programs and grammars, as text.

In a form, `$Type` is a hole for an expression, and `$Type[a:Int]` one that may use the variable
`@a`, which gets a fresh name. `$T` is the form's own type, and `$U` any one type.
"""

import itertools
import re

DECLARATIONS = """
enum Color { red, green, blue }
record Point { x: Int, y: Real }
record Pair<A> { left: A, right: A }
state counter = 0
state trail = [0]
let primes = filter(2..12, |n| all(2..<n, |d| n % d != 0))
fn tick(by: Int = 1) -> Int { counter += by; counter }
fn twice(f, x) = f(f(x))
fn adder(n: Int) = |x| x + n
fn pick<A>(first: Bool, a: A, b: A) -> A { if first { return a }; b }
fn halve(x: Real) = x / 2
fn ping(n: Int) -> Int = if n <= 0 { 0 } else { 1 + pong(n - 1) }
fn pong(n: Int) -> Int = if n <= 0 { tick() } else { 2 * ping(n - 1) }
"""
WRITTEN = {"Ints": "List<Int>", "Set": "Set<Int>", "Maybe": "Int?", "Two": "(Int, Bool)"}
LEAVES = {
    "Int": ["0", "1", "-1", "2", "7", "0x7fffffffffffffff", "counter", "tick()"],
    "Real": ["0.0", "0.5", "-2.25", "1e3"],
    "Bool": ["true", "false"],
    "Color": ["red", "blue"],
    "Char": ["'a'", "'é'"],
    "String": ['""', '"ab\\n"'],
    "Ints": ["[3, 1, 2]", "[5]", "primes", "take_last(trail, 3)"],
    "Set": ["interval(62, 65)", "only(1)"],
    "Maybe": ["some(4)", "{ let nothing: Int? = none; nothing }"],
    "Two": ["(1, true)", "(0, false)"],
    "Point": ["Point(1, 2)", "Point(y = 0.5, x = 3)"],
}
_ANY = """
if $Bool { $T } else { $T }
if $Bool { $T } else if $Bool { fail } else { $T }
try $T else $T
try { require $Bool; $T } else $T
{ let @a = $U; $T[a:U] }
{ let (@a, @b) = $Two; $T[a:Int,b:Bool] }
{ var @a = $T; if $Bool { @a = $T[a:T] }; @a }
{ var @a = $U; let @f = || $T[a:U]; @a = $U; @f() }
{ var @a = $T; for @i in 0..<$Int % 4 { @a = $T[a:T,i:Int] }; @a }
{ var @a = $T; for @i in $Ints { if $Bool[i:Int] { continue }; @a = $T[a:T] }; @a }
{ var @a = $T; for (@i, @c) in indexed($String) { @a = $T[c:Char]; if @i > 0 { break } }; @a }
{ var (@a, @i) = ($T, 0); while @i < 3 && $Bool[a:T] { @i += 1; @a = $T[i:Int] }; @a }
(|| { for @i in $Set { if $Bool[i:Int] { return $T[i:Int] } }; $T })()
{ trail = append(trail, $Int); $T }
twice(|@a| $T[a:T], $T)
pick($Bool, $T, $T)
Pair($T, $T).right
[$T, $T][$Int % 3]
match $Int { 0 => $T, -1 => $T, @a if $Bool[a:Int] => $T[a:Int], _ => $T }
match $Color { red => $T, green => $T, blue => $T }
match $Maybe { some(@a) => $T[a:Int], none => $T }
match $Ints { [] => $T, [@a] => $T[a:Int], [_, @a, ..@b] => $T[a:Int,b:Ints] }
match $Two { (0, _) => $T, (@a, true) => $T[a:Int] }
match $String { "" => $T, ['a', ..@a] => $T[a:String], _ => $T }
"""
_OWN = {
    "Int": """$Int + $Int | $Int - $Int * $Int | $Int // $Int | $Int % $Int | $Int ^ ($Int % 4)
    -$Int | int($Real) | len($String) | $Ints[$Int] | $Maybe ?? $Int | $Two.0 | $Point.x
    tick(by = $Int) | ping($Int % 5) | adder($Int)($Int) | $Ints.sum() | ordinal($Color)
    fold($Ints, $Int, |@a, @b| $Int[a:Int,b:Int]) | { counter *= $Int; counter }""",
    "Real": """$Real + $Int | $Int * $Real | $Real - $Real | $Int / $Int | -$Real | $Real // $Real
    $Real % $Real | $Point.y | halve($Int) | { let @a: Real = $Int; @a // 0 }""",
    "Bool": """$U == $U | $U != $U | $Int < $Int | $Real <= $Int | $Real > $Real | !$Bool | $Two.1
    $Bool && $Bool | $Bool || $Bool | $String >= $String | $Two < $Two | $Maybe > $Maybe
    $Color < $Color | $Int in $Ints | $Int in $Set | any($Ints, |@a| $Bool[a:Int])""",
    "Color": "Color[$Int % 3]",
    "Char": "first($String) | char(97 + $Int % 26)",
    "String": "$String ++ $String | [$Char, $Char] | reverse($String)",
    "Ints": """$Ints ++ $Ints | [$Int, $Int] | $Int % 3..$Int % 5 | sort($Ints) | members($Set)
    map($Ints, |@a| $Int[a:Int]) | filter($Ints, |@a| $Bool[a:Int]) | drop($Ints, $Int)
    if $Bool { [] } else { $Ints }
    { var @a = $Ints; let @b = @a; @a ++= [1]; @b ++ [2] ++ @a }""",
    "Set": "set($Ints) | union($Set, $Set) | filter($Set, |@a| $Bool[a:Int])",
    "Maybe": "find($Ints, |@a| $Bool[a:Int]) | if $Bool { none } else { $Int }",
    "Two": "($Int, $Bool) | { var @a = $Two; @a.1 = $Bool; @a }",
    "Point": "Point($Int, $Real) | { var @a = $Point; @a.x += $Int; @a.y /= 2; @a }",
}
FORMS = {kind: re.split(r" \| |\n +", text) for kind, text in _OWN.items()}
ANY_FORMS = _ANY.strip().splitlines()
_HOLE = re.compile(r"\$(\w+)(?:\[((?:\w:\w+,?)+)\])?")


class Writer:
    """Each form is used once before any is used again, so a few dozen expressions cover them."""

    def __init__(self, random):
        self.random = random
        self.numbers = itertools.count()
        self.decks = {}

    def deal(self, forms):
        deck = self.decks.setdefault(id(forms), [])
        if not deck:
            deck += self.random.sample(forms, len(forms))
        return deck.pop()

    def expression(self, kind, variables, depth):
        """`variables` lists pairs of a name and a type."""
        if depth == 0 or self.random.random() < 0.2:
            names = [name for name, other in variables if other == kind]
            return self.random.choice(3 * names + 3 * names[-1:] + LEAVES[kind])
        form = self.deal(ANY_FORMS if self.random.random() < 0.35 else FORMS[kind])
        number, kinds = next(self.numbers), {"T": kind, "U": self.random.choice(list(LEAVES))}

        def fill(hole):
            bound = (pair.split(":") for pair in (hole[2] or "").split(",") if pair)
            inner = [*variables, *((f"{name}{number}", kinds.get(k, k)) for name, k in bound)]
            return f"({self.expression(kinds.get(hole[1], hole[1]), inner, depth - 1)})"

        return _HOLE.sub(fill, re.sub(r"@(\w)", rf"\g<1>{number}", form))


INPUTS = [("i", "Int"), ("j", "Int"), ("x", "Real"), ("xs", "Ints"), ("c", "Color")]
COLUMNS = [f"{name}: {WRITTEN.get(kind, kind)}" for name, kind in INPUTS]


def expressions(random, count):
    writer = Writer(random)
    kinds = random.choices([*LEAVES, "Int", "Int", "Bool", "Bool", "Ints", "Real"], k=count)
    return [writer.expression(kind, INPUTS, 3) for kind in kinds]


def grammar(random):
    """A polymorphic grammar with binders, recursion, state and some random productions."""
    writer, kinds = Writer(random), ["Int", "Bool", "Ints"]
    lines = []
    for number in range(5):
        result, first, second, bound = random.choices(kinds, k=4)
        argument = writer.expression(bound, [("a", first), ("xs", "Ints")], 1)
        body = writer.expression(result, [("n", "Int"), ("a", first), ("got", second)], 2)
        result, first, second, bound = (WRITTEN.get(k, k) for k in (result, first, second, bound))
        lines.append(
            f"1: odd{number}(a: E<{first}>, b: E<{second}> with v: {bound}) -> {result} ="
            f" {{ let got = b({argument}); {body} }}"
        )
    odd = "\n".join(lines)
    return f"""{DECLARATIONS}
limits {{ size = 14, recursion = 1_000_000, fuel = 100_000_000 }}
data {{ n: Int, xs: List<Int>, answer: List<(Int, Int)> }}
grammar E<T>(n: Int, xs: List<Int>) -> T for T in [Int, Bool, List<Int>] {{
  6: bound T
  1: n -> Int = n
  1: number(v ~ uniform_int(-2, 3)) -> Int as "{{v}}" = v
  1: tick -> Int = tick()
  1: minus(a: E<Int>, b: E<Int>) -> Int as "{{a}} - {{b}}" = a - b
  1: again(with_xs: E<List<Int>>) -> Int = if n > 0 {{ self(n - 1, with_xs) }} else {{ 1 }}
  2: is(c: Color) -> Bool = ordinal(c) == n
  1: equal<A>(a: E<A>, b: E<A>) -> Bool as "{{a}} = {{b}}" = a == b
  3: xs -> List<Int> = xs
  1: map(f: E<Int> with x: Int, of: E<List<Int>>) -> List<Int> = map(of, |item| f(x = item))
  1: fold(f: E<T> with (sum: T, x: Int), start: E<T>) = fold(xs, start, |sum, x| f(sum, x))
  1: let<A>(value: E<A>, body: E<T> with x: A) = body(x = value)
  1: shorter(a: E<T>) = a(xs = drop(xs, 1))
  1: either(a: E<T>, b: E<T>) as "{{a}} else {{b}}" = try a else b
{odd}
}}
model {{
  e ~ E<Int>
  for row in data {{
    observe row.answer ~ exactly(try [(e(row.n, row.xs), counter)] else [])
  }}
}}
"""

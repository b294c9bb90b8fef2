"""The forms that random code is made of.

`$Int` is a hole for an expression of that type, and `$Int[a:Bool]` one that can also read `@a`.
`$$Int` is the body of a function value, so it cannot jump or assign to the code around it.
`$Do` is a block of statements, and `$Loop` one that can `break`. `#T` is a type, written out.

Among types, `T` is the form's own, and `E` and `F` are its parts. `U` is any type, `O` one that has
an order and is not optional, and `N` a number. `Us` is a list of `U`, and `Oq` an optional `O`.
`$Few` is an Int from -1 to 3.

Each `@name` is given a name at the end. One of a single letter is new at each use of its form.
"""

import re


def _listed(text):
    return re.split(r" \| |\n *", text.strip())


LARGEST, SMALLEST = 2**63 - 1, -(2**63)
INTS = [0, 0, 1, 1, -1, 2, 2, 3, -3, 5, 7, 63, 64, 127, 128]
INTS += [2**32, 2**53 + 1, 2**62, LARGEST - 1, LARGEST, LARGEST, SMALLEST, SMALLEST, SMALLEST + 1]
LITERALS = {
    "Int": [hex(n) if n == SMALLEST else str(n) for n in INTS],
    "Real": _listed("""0.0 | -0.0 | 0.1 | 0.5 | 1.0 | -1.0 | 1.7 | 2.5 | -2.25 | 3.0 | 1e3 | 1e17
        9223372036854775808.0 | -1e19 | 1e308 | 5e-324 | infinity() | -infinity() | 0 / 0"""),
    "Bool": ["true", "false"],
    "Char": ["'a'", "'b'", "'é'", "'😀'", r"'\n'"],
    "Enum": ["@one", "@two", "@three", "@Enum.@two"],
}
PATTERNS = LITERALS | {"Real": ["0.0", "0.5", "-1.0", "1"]}

# A program declares those of these that it mentions. `@note` makes the order of effects visible.
HELPERS = {
    "@Pair": "record @Pair<A> { @former: A, @latter: A }",
    "@note": "fn @note(@by: Int = 1) -> Int { @trail = @trail * 31 + @by; @by }",
    "@twice": "fn @twice(@change, @start) = @change(@change(@start))",
    "@apply": "fn @apply<A, B>(@change: fn(A) -> B, @start: A) -> B = @change(@start)",
    "@adder": "fn @adder(@by: Int) = |@start| @start + @by",
    "@pick": "fn @pick<A>(@test: Bool, @yes: A, @no: A) -> A { if @test { return @yes }; @no }",
    "@halve": "fn @halve(@start: Real) = @start / 2",
}

ANY_TYPE = _listed("""
if $Bool { $T } else { $T } | if $Bool { $T } else if $Bool { $T } else { fail }
try $T else $T | try { require $Bool; $T } else $T | { $Do; $T } | { $Do; $T }
{ let @a = $U; $T[a:U] } | { let (@a, @b) = ($U, $Int); $T[a:U,b:Int] }
{ var @a = $U; let @f = || $$T[a:U]; @a = $U; @f() }
{ let @f = |@a: #U| $$T[a:U]; let _ = @f($U); @f($U) }
{ var @a = $T; for @i in 0..<$Few { @a = $T[a:T,i:Int] }; @a }
(|| { for @i in $$Set { if $$Bool[i:Int] { return $$T[i:Int] } }; $$T })()
{ let _ = @note($Int); $T } | @twice(|@a| $$T[a:T], $T) | @apply(|@a| $$T[a:U], $U)
@pick($Bool, $T, $T) | @pick(@no = $T, @test = $Bool, @yes = $T) | @Pair($T, $T).@latter
@Pair(@latter = $T, @former = $T).@former | ($U, $T).1 | [$T, $T][$Few]
try $Ts[$Int] else $T | try first($Ts) else $T | try $Ts.last() else $T
max_by(append($Ts, $T), |@a| $$O[a:T]) | fold($Us, $T, |@a, @b| $$T[a:T,b:U])
fold($Set, $T, |@a, @b| $$T[a:T,b:Int]) | match $Oq { some(@a) => $T[a:O], none => $T }
match $Enum { @one => $T, @two => $T, @three => $T }
""")

# These cannot fail, so a grammar that has no others is evaluated many rows at a time.
ARITHMETIC = {
    "Int": _listed("""$Int + $Int | $Int - $Int | $Int * $Int | -$Int | abs($Int) | int($Real)
        int($Bool) | sign($N) | min($Int, $Int) | max($Int, $Int) | clamp($Int, $Int, $Int)
        shift_left($Int, $Int) | shift_right($Int, $Int) | bit_and($Int, $Int) | bit_not($Int)
        bit_or($Int, $Int) | bit_xor($Int, $Int) | bit_count($Int) | lowest_bit($Int)
        if $Bool { $Int } else { $Int }"""),
    "Real": _listed("""$Real + $N | $N - $Real | $N * $Real | $N / $N | -$Real | abs($Real)
        $Real // $N | $N % $Real | remainder($N, $N) | real($Int) | sqrt($Real) | floor($Real)
        ceil($Real) | trunc($Real) | round($Real) | min($Real, $Real) | max($Real, $Real)
        if $Bool { $Real } else { $Real }"""),
    "Bool": _listed("""$Int < $Int | $Int >= $Int | $Int == $Int | $Real <= $N | $N > $Real
        $Real != $N | $N == $Real | !$Bool | $Bool && $Bool | $Bool || $Bool | is_finite($Real)
        is_even($Int) | is_odd($Int)"""),
}
BY_TYPE = {
    "Int": ARITHMETIC["Int"]
    + _listed("""$Int // $Int | $Int % $Int | $Int ^ $Int | $Int ^ $Few | len($Us) | len($Set)
        @note() | @note($Int) | @note(@by = $Int) - @note($Int) | @adder($Int)($Int) | int($Char)
        ordinal($Enum) | sum($Ints) | sum($Us, |@a| $$Int[a:U]) | product($Ints) | first($Set)
        count($Us, $U) | count($Us, |@a| $$Bool[a:U]) | count($Set, |@a| $$Bool[a:Int])
        common_prefix($Us, $Us) | position($Us, $U) ?? $Int | max($Ints) | len($Int..$Int)
        position($Us, |@a| $$Bool[a:U]) ?? $Int"""),
    "Real": ARITHMETIC["Real"]
    + _listed("""@halve($Int) | mean($Ns) | real(sum($Reals)) | pi
        @halve(fold($Ints, $Int, |@a, @b| @a // @b)) | real(sum($Us, |@a| $$Int[a:U]))
        { let @a: Real = $Int; @a // $Int } | { var @a = $Real; @a = $Int; @a % $Int }"""),
    "Bool": ARITHMETIC["Bool"]
    + _listed("""$U == $U | $U != $U | $O < $O | $O <= $O | $O > $O | $O >= $O
        $Os > $Os | $Os <= $Os | $Oq < $Oq | ($N, $O) >= ($N, $O) | $U in $Us | $Int in $Set
        is_empty($Us) | is_empty($Set) | is_some($Oq) | is_subset($Set, $Set)
        any($Us, |@a| $$Bool[a:U]) | all($Us, |@a| $$Bool[a:U]) | starts_with($Us, $Us)
        any($Set, |@a| $$Bool[a:Int]) | all($Set, |@a| $$Bool[a:Int]) | ends_with($Us, $Us)
        { let (@a, @b) = ($U, $U); @a != @b || hash(@a) == hash(@b) } | $Int in $Int..<$Int"""),
    "Char": _listed("first($String) | char($Int) | char(97 + $Int % 26) | max($Char, $Char)"),
    "Enum": _listed("@Enum[$Int % 3] | min($T, $T) | first(set([$T, $T]))"),
    "List": _listed("""$T ++ $T | [$E, $E] | [$E] | reverse($T) | unique($T) | flatten($Ts)
        take($T, $Int) | drop($T, $Int) | take_last($T, $Int) | $T.drop_last($Int)
        slice($T, $Int, $Int) | repeat($E, $Int) | tabulate($Int, |@a| $$E[a:Int])
        append($T, $E) | prepend($E, $T) | insert($T, $Few, $E) | remove_at($T, $Int)
        replace($T, $Few, $E) | map($Us, |@a| $$E[a:U]) | filter($T, |@a| $$Bool[a:E])
        sort_by($T, |@a| $$O[a:E]) | map(sort($Os), |@a| $$E[a:O]) | if $Bool { [] } else { $T }
        map(zip($Us, $T), |(@a, @b)| $$E[a:U,b:E]) | map(members($Set), |@a| $$E[a:Int])
        { var @a = $T; let @b = @a; @a ++= [$E]; @b ++ [$E] ++ @a } | map($Int..$Int, |@a| $$E)
        { let @b = $Int; map(@b - $Few..@b, |@a| $$E[a:Int]) }
        { let @b = $Int; map(@b..<@b + $Few, |@a| $$E[a:Int]) }"""),
    "Set": _listed("""set($Ints) | only($Int) | interval($Int, $Int) | union($T, $T)
        intersection($T, $T) | difference($T, $T) | filter($T, |@a| $$Bool[a:Int])
        map($T, |@a| $$Int[a:Int] % 128) | flat_map($T, |@a| $$T[a:Int])"""),
    "Optional": _listed("""some($E) | some($T ?? $E) | find($Es, |@a| $$Bool[a:E])
        if $Bool { none } else { $E } | { let @a: #T = $E; @a }"""),
    "Tuple": _listed("($E, $F) | { var @a = $T; @a.1 = $F[a:T]; @a }"),
    "Record": _listed("""@Record($E, $F) | @Record(@right = $F, @left = $E) | $T + $T
        { var @a = $T; let @b = @a; @a.@left = $E; if $Bool { @a } else { @b } }"""),
}

STATEMENTS = _listed("""
if $Bool $Do | if $Bool $Do else $Do | try $Do else $Do | try { require $Bool; $Do } else $Do
for @a in $Us $Loop[a:U] | for @a in $Set $Loop[a:Int] | for @a in $Few..<$Few + 2 $Loop[a:Int]
for (@a, @b) in indexed($Us) $Loop[a:Int,b:U] | let _ = @note($Int)
{ let @b = $Int; for @a in @b - $Few..@b { let _ = @note(@a); $Loop[a:Int] } }
{ let @b = $Int; for @a in @b..@b + $Few { let _ = @note(@a); $Loop[a:Int] } }
{ var @b = 0; for @a in $Int..$Int { @b += 1; if @b > 3 { break }; $Loop[a:Int] } }
{ var @a = 0; while @a < 3 && $$Bool { @a += 1; $Loop[a:Int] } }
{ var @a = $Few; while true { @a -= 1; if @a < 0 { break }; $Loop[a:Int] } }
""")

# These may differ from Python's in the last bits, so nothing is computed from them.
ROUNDED = _listed("""exp($Real) | log($Real) | log1p($Real) | sin($Real) | cos($Real) | tan($Real)
    tanh($Real) | logistic($Real) | erfc($Real) | hypot($Real, $Real) | atan2($Real, $Real)
    log_add($Real, $Real) | log_gamma(abs($Real)) | direction($Real).0 | direction($Real).1
    $Real ^ $Int | $N ^ $Real | log(probability(uniform_int($Int, $Int), $Int))
    { let @a = $Int; probability(uniform_int(@a - $Few, @a), @a) }
    probability(one_of($Us), $U) | probability(bernoulli($Real), $Bool)""")

"""What the compiler tells the runtime about a model, besides its code."""

from dataclasses import dataclass, field

from gramc.compiler.contract.diagnostics import Span
from gramc.compiler.contract.signatures import RuleSpace, Signature
from gramc.compiler.contract.types import RecordType, Type, Value

Outline = float | str | tuple[str, "Outline", "Outline"]
"""A number, a param's name, or two outlines joined by an operator or by `either`.

A value that the text does not show is 0.
"""


@dataclass(frozen=True)
class Column:
    """A field of the data. It is `observed` if an `observe` statement scores it.

    A `default` other than None fills its blank cells, and all of them if a file lacks the column.
    Only reading needs it, so a saved run does without.
    """

    name: str
    type: Type
    observed: bool = False
    default: Value = field(default=None, compare=False)


@dataclass(frozen=True)
class Table:
    """A side table. Its first column is the key, of a `KeyType`.

    One with a `field` has no file. Its keys name columns of the data, and that field of each row
    lists the cells of those columns, in the same order.
    """

    name: str
    columns: tuple[Column, ...]
    is_in_sets: bool = False  # the model makes sets of its keys, which bounds its length
    field: str | None = None


@dataclass(frozen=True)
class Schema:
    """The data that a model reads.

    Neighbouring rows with one value of `trial_column` are one trial; without it each row is one.
    `task_columns` are columns of the same file that hold one value for a whole task.
    """

    columns: tuple[Column, ...]
    task_columns: tuple[Column, ...] = ()
    tables: tuple[Table, ...] = ()
    trial_column: str | None = None

    @property
    def side_tables(self) -> tuple[Table, ...]:
        return tuple(table for table in self.tables if table.field is None)

    @property
    def keyed(self) -> dict[str, Table]:
        """The tables of columns' names, by the field that those columns fill."""
        return {table.field: table for table in self.tables if table.field is not None}


@dataclass(frozen=True)
class Param:
    """A value that a run may set without recompiling."""

    name: str
    type: Type
    default: Value
    range: tuple[float, float] | None = None  # within which `fit` may change it


@dataclass(frozen=True)
class Interface:
    """What a response model is compiled for: the data's columns, and the learner's predictions."""

    stimulus: tuple[Column, ...]
    predicted: tuple[Column, ...]


@dataclass(frozen=True)
class Callback:
    """An `extern fn`, which the Python API supplies."""

    name: str
    parameters: tuple[Type, ...]
    result: Type


@dataclass(frozen=True)
class Limits:
    """Bounds on a hypothesis and on its evaluation. They are part of the model's meaning."""

    size: int = 100  # productions in one expression
    fuel: int = 100_000  # loop rounds and recursive calls for one row
    depth: int = 200  # recursive calls in progress
    recursion: int = 200  # calls of a hypothesis by itself, within one call from the model
    memory: int = 256  # megabytes of lists in one evaluation
    declares_size: bool = False  # if not, the grammar's expected size must be finite


@dataclass(frozen=True)
class Child:
    """A place under a production, filled from the nonterminal numbered `nonterminal`.

    `binds` lists the variables that it brings into scope, as indices of `Grammar.variable_types`.
    """

    name: str
    nonterminal: int
    binds: tuple[int, ...] = ()


@dataclass(frozen=True)
class Production:
    """One way to expand a nonterminal. Its weight is `share` times a number or a param."""

    name: str
    nonterminal: int
    weight: float | str
    share: float = 1.0
    children: tuple[Child, ...] = ()
    type_arguments: tuple[str, ...] = ()
    print_form: str | None = None
    variable: int | None = None  # for `bound T`: the index of T in `Grammar.variable_types`
    linear: tuple[int, ...] = ()  # its value is a sum of these children, each times something
    span: Span = field(kw_only=True, repr=False, compare=False)


@dataclass(frozen=True)
class Nonterminal:
    """A kind of node. A stored constant has a `constant` type and exactly one production.

    So has a list of rewrite `rules`. Its nodes, a root and the symbols, all have that production.
    """

    name: str
    constant: Type | None = None
    rules: RuleSpace | None = None

    @property
    def is_grammar(self) -> bool:
        return self.constant is None and self.rules is None


@dataclass(frozen=True)
class Latent:
    """One unknown of the model: a constant, an expression, or one entry of a lexicon."""

    name: str
    nonterminal: int
    role: str = "likelihood"  # or "process": only a process reads it; or "prior": only a prior
    has_dependents: bool = False  # the prior of a later constant reads it


@dataclass(frozen=True)
class Grammar:
    """The hypothesis space. A hypothesis is its latents in order, the constants first."""

    nonterminals: tuple[Nonterminal, ...]
    productions: tuple[Production, ...]
    latents: tuple[Latent, ...]
    variable_types: tuple[str, ...]
    node: RecordType  # the library's record, of which a hypothesis is an array


@dataclass(frozen=True)
class Description:
    """A compiled model, as far as it can be known without data."""

    name: str
    summary: str  # the file's first comment
    text: str
    schema: Schema
    queries: tuple[Column, ...]  # what `predict` statements report
    params: tuple[Param, ...]
    limits: Limits
    grammar: Grammar
    defaults: tuple[tuple[str, int | float | str], ...]  # the file's own defaults for `run`
    has_prior_terms: bool  # `prior` or `require` statements
    has_reals: bool  # real constants, so that hypotheses cannot be listed one by one
    has_residuals: bool  # it observes numbers around a centre, so that constants can be fitted
    observes_task: bool  # an `observe` of something other than a row, scored even at 0 trials
    carries: bool = False  # it has a `carry`, for one stage to hand something to the next
    signatures: tuple[Signature, ...] = ()
    has_relative_reals: bool = False  # some constant may be of any order of magnitude
    screens: bool = False  # it has a rough score, for scouts to look at first
    prior_outline: Outline = 0.0  # of the sum of the `prior` statements
    places: tuple[Span, ...] = field(default=(), repr=False)  # where failures arise, from 1
    observe_spans: tuple[Span | None, ...] = field(default=(), repr=False)  # one for each column

    @property
    def is_fittable(self) -> bool:
        """Whether scouts can fit real constants to the data by least squares."""
        return self.has_reals and self.has_residuals

    @property
    def has_coefficients(self) -> bool:
        """Whether they can solve for some in closed form: see `check/linearity.py`."""
        return self.is_fittable and any(each.linear for each in self.grammar.productions)

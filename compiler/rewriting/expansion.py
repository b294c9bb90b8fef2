"""The two modules that a model's `signature`s and `rules` stand for.

The public one is for the user's files: a function for each operator, and a value for each `rules`.
The private one is for the library, which finds a signature's tables and code by the type of a term.
"""

import re
from collections.abc import Iterator, Sequence

from gramc.compiler.contract.diagnostics import GramcError, Source, Span, did_you_mean
from gramc.compiler.contract.rule_parser import read_signature
from gramc.compiler.contract.rule_reading import read_rules
from gramc.compiler.contract.signatures import ANY, Signature, Sort
from gramc.compiler.contract.types import INT, ListType, TermType
from gramc.compiler.resolve.modules import STDLIB, Loader, Module
from gramc.compiler.rewriting.code import BlockWriter, is_compiled
from gramc.compiler.rewriting.signature_tables import sides_of, signature_table, sort_arities
from gramc.compiler.syntax import declarations as d
from gramc.compiler.syntax import nodes as s

_LIBRARY = ("rewriting", "rule_prior", "rule_moves")


def expand(loader: Loader, own: Sequence[Module]) -> None:
    """Add the two modules to the imports of those that need them."""
    declarations = [n for module in own for n in module.declarations if isinstance(n, d.Signature)]
    public, private = ["import terms"], ["import terms"]
    blocks = {declaration: list(blocks_of(declaration, own)) for declaration in declarations}
    _check_names(own)
    for number, declaration in enumerate(declarations):
        kind, signature = f"_Term{number}", signature_of(declaration)
        public += _public_lines(kind, signature, list(blocks[declaration]))
        private += _private_lines(kind, signature, [rules for _, rules in blocks[declaration]])
    library = [loader.bundled(STDLIB / f"{name}.gram") for name in _LIBRARY]
    for lines, readers in ((public, own), (private, library)):
        module = loader.load(Source("signatures", "\n".join(lines), True), None)
        module.by_name |= {f"_Term{n}": [node] for n, node in enumerate(declarations)}
        for reader in readers:
            reader.imports.insert(0, module)
    for module in own:
        module.imports += [other for other in library if other not in module.imports]


def signature_of(declaration: d.Signature) -> Signature:
    return read_signature(declaration.name.text, declaration.body)


def term_type(written: s.TypeSyntax, declaration: d.Signature) -> TermType:
    """`Name` is any term of the signature, and `Name<Sort>` one of that sort."""
    signature = signature_of(declaration)
    arities = sort_arities(signature)

    def sort_of(node: s.TypeSyntax) -> Sort:
        if arities.get(node.name) != len(node.arguments):
            hint = did_you_mean(node.name, arities, f"its sorts are {', '.join(arities)}")
            raise GramcError(f"`{signature.name}` has no sort `{node.span.text}`", node.span, hint)
        return Sort(node.name, tuple(map(sort_of, node.arguments)))

    if len(written.arguments) > 1:
        raise GramcError("a term has one sort", written.arguments[1].span)
    sort = next(map(sort_of, written.arguments), ANY)
    return TermType(signature.name, (("symbols", ListType(INT)),), "", signature, sort)


def find_signature(name: Span, module: Module) -> d.Signature:
    for declaration, _ in module.find(name.text):
        if isinstance(declaration, d.Signature):
            return declaration
    hint = did_you_mean(name.text, module.visible_names(), "declare it: `signature Name { ... }`")
    raise GramcError(f"there is no signature `{name.text}`", name, hint)


def blocks_of(declaration: d.Signature, own: Sequence[Module]) -> Iterator[tuple[str, list[int]]]:
    """The name and symbols of each `rules` in a signature."""
    for node, module in _rules_in(own):
        if find_signature(node.signature.span, module) is declaration:
            yield node.name.text, read_rules(node.body, signature_of(declaration))


def _rules_in(own: Sequence[Module]) -> list[tuple[d.Rules, Module]]:
    return [(n, module) for module in own for n in module.declarations if isinstance(n, d.Rules)]


def _check_names(own: Sequence[Module]) -> None:
    taken: set[str] = set()
    for node, module in _rules_in(own):
        signature = signature_of(find_signature(node.signature.span, module))
        name = node.name.text
        if name in {*taken, *module.by_name, *signature.numbers} or name.startswith("_"):
            raise GramcError(f"the name `{name}` is taken", node.name.span, "rename these rules")
        taken.add(name)


def _public_lines(
    kind: str, signature: Signature, blocks: Sequence[tuple[str, list[int]]]
) -> Iterator[str]:
    for number, (name, _) in enumerate(blocks, 1):
        yield f"let {name} = _block_of({number}, _no_{kind}())"
    yield f"fn _no_{kind}() -> {kind} = _no_term()"
    for name, number in signature.numbers.items():
        if re.fullmatch(r"\w+", name):
            slots = [f"a{slot}" for slot in range(len(signature.operators[number].arguments))]
            parameters = ", ".join(f"{slot}: {kind}" for slot in slots)
            call = f"_applied({number}, ({', '.join(slots)}), {len(slots)})"
            yield f"fn {name}({parameters}) -> {kind} = {call}"


def _private_lines(kind: str, signature: Signature, blocks: Sequence[list[int]]) -> Iterator[str]:
    yield f"fn _signature(term: {kind}) -> _Signature = {signature_table(signature, blocks)}"
    writers = {
        number: BlockWriter(f"_code{kind}_{number}_", signature, rules)
        for number, rules in enumerate(blocks, 1)
        if is_compiled(list(sides_of(rules)))
    }
    yield f"unsafe fn _run_code(term: {kind}, block: Int, value: Int) -> Int {{"
    for number, writer in writers.items():
        yield from (f"if block == {number} {{", *writer.dispatch(), "}")
    yield "value\n}"
    for writer in writers.values():
        yield from writer.functions()

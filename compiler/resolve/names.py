"""Every name in the user's files is looked up here, before any type is known.

So a function that is never called has its names checked too. Which of several declarations a name
means can turn on types, and is left to the checker.
"""

import functools
from collections.abc import Collection, Iterable, Sequence

from gramc.compiler.contract.diagnostics import Code, GramcError, did_you_mean
from gramc.compiler.contract.types import BOOL, CHAR, INT, NEVER, REAL, ROW, STRING, Type
from gramc.compiler.resolve.modules import Module, module_declaring
from gramc.compiler.syntax import declarations as d
from gramc.compiler.syntax import nodes as s
from gramc.compiler.syntax.respond_blocks import helpers_of, respond_block

PLAIN_TYPES: dict[str, Type] = {str(k): k for k in (INT, REAL, BOOL, CHAR, STRING, ROW, NEVER)}

_TYPE_FORMS = ("List", "Set", s.TUPLE, s.OPTIONAL, s.FUNCTION, s.DISTRIBUTION)
_CONSTANTS = ("true", "false", "none")
_OUR_SPELLINGS = {"not": "!(...)", "float": "real(...)", "enumerate": "indexed(...)"}
# Fields of the syntax tree in which a `Name` refers to no variable or function.
_NOT_REFERENCES = {"name", "keyword", "by", "variants", "type_parameters", "print_form"}


def unknown_names(modules: Sequence[Module], intrinsics: Collection[str]) -> list[GramcError]:
    """The main file comes first. `intrinsics` are the functions that no module declares."""
    resolver = _Resolver(modules, intrinsics)
    for module in (module for module in modules if not module.source.trusted):
        # What `respond` reaches sees other names, and is checked when it is compiled.
        block = respond_block(module.declarations)
        apart = [block, *helpers_of(block, module.declarations)] if block else []
        resolver.resolve(module, [node for node in module.declarations if node not in apart])
    return resolver.errors


class _Resolver:
    def __init__(self, modules: Sequence[Module], intrinsics: Collection[str]) -> None:
        self.errors: list[GramcError] = []
        self._root = self._module = modules[0]
        self._declarations = [node for module in modules for node in module.declarations]
        self._signatures = {n.name.text for n in self._declarations if isinstance(n, d.Signature)}
        # Where an enum is expected its variants are in scope, even if its file is not imported.
        variants = (v.text for n in self._declarations if isinstance(n, d.Enum) for v in n.variants)
        self._everywhere = {*_CONSTANTS, "fail", "self", *intrinsics, *variants}
        self._visible: set[str] = set()

    def resolve(self, module: Module, declarations: Iterable[s.Node]) -> None:
        self._module, self._visible = module, module.visible_names() | self._everywhere
        self._visit(tuple(declarations), set())

    @functools.cached_property
    def _callable_by_dot(self) -> set[str]:
        """In `x.f()`, the type of `x` says where to look for `f`, so it may be in any file."""
        named = [node for node in self._declarations if isinstance(node, d.Callable)]
        fields = (
            field for node in named if isinstance(node, d.Record) for field in node.parameters
        )
        return {n.name.text for n in (*named, *fields)}.union(
            *(_declared_in(node) for node in named if isinstance(node, d.WithMethods))
        )

    def _visit(self, node: object, local: set[str]) -> None:
        match node:
            case tuple():
                for item in node:
                    self._visit(item, local)
            case s.Name():
                self._look_up(node, local, "name")
            case s.TypeSyntax(name=name):
                if not any(name in k for k in (local, self._visible, PLAIN_TYPES, _TYPE_FORMS)):
                    self.errors.append(unknown_type(node, self._module, local))
                elif name not in self._signatures:  # whose arguments are sorts
                    self._visit(node.arguments, local)
            case s.Block():
                for statement in node.statements:
                    self._visit(statement, local)
                    if isinstance(statement, s.Let):
                        local = local | s.names_in(statement.pattern)
            case s.Let() | s.LambdaParameter():
                self._visit((node.type, getattr(node, "value", None)), local)
            case s.For(source=source):
                self._visit(None if source.span.text == "data" else source, local)
                self._visit(node.body, local | s.names_in(node.pattern))
            case s.Arm():
                enums = tuple(n.target for n in s.walk(node.pattern) if isinstance(n, s.Member))
                self._visit(enums, local)
                self._visit((node.guard, node.body), local | s.names_in(node.pattern))
            case s.If(condition=condition):
                self._visit(condition, local)
                self._visit((node.then, node.otherwise), local | methods_asked_for(condition))
            case s.DrawRules():  # its first arguments are a signature and its operators
                self._visit(tuple(a for a in node.source.arguments if a.name), local)
            case s.Call():
                self._visit_call(node, local)
            case d.Rules() | d.Function(unsafe=True) | s.Predict(target=s.Name()):
                pass  # the first has a syntax of its own, and the checker refuses the others
            case s.Node():
                skipped = (
                    [node.weight] if isinstance(node, d.Production | d.VariableProduction) else []
                )
                parts = (v for k, v in vars(node).items() if k not in _NOT_REFERENCES)
                self._visit(tuple(v for v in parts if v not in skipped), local | _declared_in(node))

    def _visit_call(self, node: s.Call, local: set[str]) -> None:
        callee, arguments = node.callee, node.arguments
        if isinstance(callee, s.Name):
            self._look_up(callee, local, "function")
            if callee.text == "uses":  # its second argument is a production
                arguments = arguments[:1]
        else:
            self._visit(callee, local)
        if isinstance(callee, s.Member) and callee.name.text not in self._callable_by_dot:
            self._look_up(callee.name, local, "function")
        self._visit(arguments, local)

    def _look_up(self, name: s.Name, local: set[str], what: str) -> None:
        if name.text not in local and name.text not in self._visible:
            self.errors.append(unknown_name(name, what, self._module, local, self._root))


def _declared_in(node: s.Node) -> set[str]:
    """The names that a node brings into scope for its own parts."""
    names: list[s.Node] = []
    if isinstance(node, d.Callable | d.Production):
        named = node.children if isinstance(node, d.Production) else node.parameters
        names += [*node.type_parameters, *(each.name for each in named)]
    if isinstance(node, d.WithMethods):
        names += (m.pattern if isinstance(m, s.Let) else m.name for m in node.members)
    if isinstance(node, s.Lambda):
        names += (parameter.pattern for parameter in node.parameters)
    return set().union(*map(s.names_in, names))


def methods_asked_for(condition: s.Node) -> set[str]:
    """The `f` of each `defines(d, "f")`. Only the branch that it chooses is checked."""
    calls = (n for n in s.walk(condition) if isinstance(n, s.Call))
    asked = (
        a.value for call in calls if call.callee.span.text == "defines" for a in call.arguments
    )
    return {str(node.value) for node in asked if isinstance(node, s.Literal)}


def unknown_name(
    node: s.Name, what: str, module: Module, local: Iterable[str], root: Module
) -> GramcError:
    name, model = node.text, root.sections.get("model")
    is_outside = isinstance(model, d.Model) and node not in s.walk(model)
    statements = model.body.statements if isinstance(model, d.Model) and is_outside else ()
    known = [*local, *module.visible_names(), *_CONSTANTS]
    hint = did_you_mean(name, known, "declare it with `let`, `param` or `fn`")
    if not name.startswith("_") and (library := module_declaring(name)):
        hint = f"add `import {library}` at the top of the file"
    elif name in _OUR_SPELLINGS:
        hint = f"write `{_OUR_SPELLINGS[name]}`"
    elif name == "data":
        hint = "go through it with `for row in data`; `seen` lists the rows seen so far"
    elif any(field.name.text == name for field in root.fields("data")):
        hint = f"it is a column: write `row.{name}`"
    elif any(isinstance(let, s.Let) and name in s.names_in(let.pattern) for let in statements):
        hint = "a `let` in the model is not visible here: move it to the top of the file"
    return Code.UNKNOWN_NAME(f"unknown {what} `{name}`", node.span, hint)


def unknown_type(node: s.TypeSyntax, module: Module, local: Iterable[str]) -> GramcError:
    known = [name for name in (*module.visible_names(), *local) if name[:1].isupper()]
    known += [*PLAIN_TYPES, "List", "Set"]
    hint = did_you_mean(node.name, known, "the plain types are Int, Real, Bool, Char and String")
    return Code.UNKNOWN_NAME(f"unknown type `{node.name}`", node.span, hint)

"""What each name in the user's files may refer to, found before any type is known.

So a function that is never called has its names checked too. Which of several declarations a name
means can turn on types, and is left to the checker.
"""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from gramc.compiler.contract.diagnostics import Code, Errors, GramcError, did_you_mean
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

References = dict[s.Node, list[s.Node]]
"""For each name or written type, what may declare it, nearest first. Empty if it is built in."""

_Local = dict[str, s.Node]


def resolve_names(
    modules: Sequence[Module], intrinsics: Collection[str], errors: Errors
) -> References:
    """The main file comes first. `intrinsics` are the functions that no module declares."""
    resolver = _Resolver(modules, intrinsics, errors)
    for module in (module for module in modules if not module.source.trusted):
        # What `respond` reaches sees other names, and is checked when it is compiled.
        block = respond_block(module.declarations)
        apart = [block, *helpers_of(block, module.declarations)] if block else []
        resolver.resolve(module, [node for node in module.declarations if node not in apart])
    return resolver.references


def declarations_of(name: s.Name, module: Module, root: Module) -> list[tuple[s.Node, Module]]:
    """Those at the top of a file. Unless one is named so, `self` is the model's one expression."""
    found = list(module.find(name.text))
    if found or name.text != "self":
        return found
    trees = [n for nodes in root.by_name.values() for n in nodes if isinstance(n, s.DrawTree)]
    if len(trees) != 1:
        title = f"`self` needs one expression to mean, not {len(trees)}"
        hint = "call the one you mean by the name that the model gives it"
        raise Code.NEEDS_TYPE(title, name.span, hint)
    return [(trees[0], root)]


class _Resolver:
    def __init__(self, modules: Sequence[Module], intrinsics: Collection[str], errors: Errors):
        self.references: References = {}
        self._errors, self._built_in = errors, {*_CONSTANTS, "fail", "self", *intrinsics}
        self._root = self._module = modules[0]
        self._declarations = [node for module in modules for node in module.declarations]
        # Where an enum is expected its variants are in scope, even if its file is not imported.
        enums = (node for node in self._declarations if isinstance(node, d.Enum))
        self._enums = _by_text((variant, node) for node in enums for variant in node.variants)

    def resolve(self, module: Module, declarations: Iterable[s.Node]) -> None:
        self._module = module
        self._visit(tuple(declarations), {})

    @functools.cached_property
    def _callable_by_dot(self) -> dict[str, list[s.Node]]:
        """In `x.f()`, the type of `x` says where to look for `f`, so it may be in any file."""
        named = [node for node in self._declarations if isinstance(node, d.Callable)]
        fields = (p for node in named if isinstance(node, d.Record) for p in node.parameters)
        members = (
            m for n in named if isinstance(n, d.WithMethods) for m in (*n.parameters, *n.members)
        )
        return _by_text((n.name, n) for n in (*named, *fields, *members) if isinstance(n, d.Named))

    def _visit(self, node: object, local: _Local) -> None:
        match node:
            case tuple():
                for item in node:
                    self._visit(item, local)
            case s.Name():
                self._look_up(node, local, "name")
            case s.TypeSyntax():
                with self._errors:
                    self._visit_type(node, local)
            case s.Block():
                for statement in node.statements:
                    self._visit(statement, local)
                    if isinstance(statement, s.Let):
                        local = local | _bound_by(statement.pattern)
            case s.Let() | s.LambdaParameter():
                self._visit((node.type, getattr(node, "value", None)), local)
            case s.For(source=source):
                self._visit(None if source.span.text == "data" else source, local)
                self._visit(node.body, local | _bound_by(node.pattern))
            case s.Arm():
                enums = tuple(n.target for n in s.walk(node.pattern) if isinstance(n, s.Member))
                self._visit(enums, local)
                self._visit((node.guard, node.body), local | _bound_by(node.pattern))
            case s.If(condition=condition):
                self._visit(condition, local)
                asked = dict.fromkeys(methods_asked_for(condition), condition)
                self._visit((node.then, node.otherwise), local | asked)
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

    def _visit_call(self, node: s.Call, local: _Local) -> None:
        callee, arguments = node.callee, node.arguments
        if isinstance(callee, s.Name):
            self._look_up(callee, local, "function")
            if callee.text == "uses":  # its second argument is a production
                arguments = arguments[:1]
        else:
            self._visit(callee, local)
        if isinstance(callee, s.Member):
            self._look_up(callee.name, local, "function", self._callable_by_dot[callee.name.text])
        self._visit(arguments, local)

    def _visit_type(self, node: s.TypeSyntax, local: _Local) -> None:
        # For a name that is declared and is no type, the checker has the better message.
        found = self._module.find_type(node.name) or next(self._module.find(node.name), (None,))
        nearest = local.get(node.name) or found[0]
        if nearest is None and node.name not in (*PLAIN_TYPES, *_TYPE_FORMS):
            raise unknown_type(node, self._module, local)
        self.references[node] = [nearest] if isinstance(nearest, s.Node) else []
        if not isinstance(nearest, d.Signature):  # whose arguments are sorts
            self._visit(node.arguments, local)

    def _look_up(self, name: s.Name, local: _Local, what: str, more: Sequence[s.Node] = ()) -> None:
        """A variable hides what is outside it, unless it is called and proves to be no function."""
        found = [local[name.text]] if name.text in local else []
        with self._errors:
            if not found or what == "function":
                found += (node for node, _ in self._module.find(name.text))
                found += self._enums[name.text]
            if not (found or more or name.text in self._built_in):
                raise unknown_name(name, what, self._module, local, self._root)
            self.references[name] = list(dict.fromkeys([*found, *more]))


def _by_text(pairs: Iterable[tuple[s.Name, s.Node]]) -> dict[str, list[s.Node]]:
    found = defaultdict(list)
    for name, node in pairs:
        found[name.text].append(node)
    return found


def _bound_by(*patterns: s.Node) -> _Local:
    nodes = [node for pattern in patterns for node in s.walk(pattern)]
    others = {node.callee for node in nodes if isinstance(node, s.Call)}
    others.update(part for node in nodes if isinstance(node, s.Member) for part in s.walk(node))
    return {node.text: node for node in nodes if isinstance(node, s.Name) and node not in others}


def _declared_in(node: s.Node) -> _Local:
    """The names that a node brings into scope for its own parts."""
    names: list[s.Node] = []
    if isinstance(node, d.Callable | d.Production):
        named = node.children if isinstance(node, d.Production) else node.parameters
        names += [*node.type_parameters, *(each.name for each in named)]
    if isinstance(node, d.WithMethods):
        names += (m.pattern if isinstance(m, s.Let) else m.name for m in node.members)
    if isinstance(node, s.Lambda):
        names += (parameter.pattern for parameter in node.parameters)
    return _bound_by(*names)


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

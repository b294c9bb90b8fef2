"""A compiled grammar, which every other function takes in place of a name or a path."""

import hashlib
import math
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from gramc.catalog import GrammarFile, locate
from gramc.compiler.description import Child, Description
from gramc.display import Page, Table
from gramc.runtime.data import format_value
from gramc.runtime.interface import Model

Functions = Mapping[str, Callable[..., Any]]


class CompiledGrammar(Page):
    """It shows its productions with their probabilities, its sizes, limits and moves."""

    def __init__(self, model: Model, file: GrammarFile) -> None:
        self.model = model
        self.file = file

    @property
    def description(self) -> Description:
        return self.model.description

    @property
    def fingerprint(self) -> str:
        """A digest of the text and of the user's files that it imports."""
        texts = [self.description.text, *self.model.imports.values()]
        return hashlib.sha256(ascii(texts).encode()).hexdigest()

    @property
    def productions(self) -> Table:
        from gramc.compiler.analysis import production_probabilities

        grammar = self.description.grammar
        names = [nonterminal.name for nonterminal in grammar.nonterminals]
        probabilities = production_probabilities(grammar, self._default_params())

        def written(child: Child) -> str:
            bound = ", ".join(grammar.variable_types[kind] for kind in child.binds)
            return f"{child.name}: {names[child.nonterminal]}" + (bound and f" with {bound}")

        rows = []
        for production, probability in zip(grammar.productions, probabilities, strict=True):
            if grammar.nonterminals[production.nonterminal].is_grammar:
                children = ", ".join(map(written, production.children))
                text = f"{production.name}({children})" if children else production.name
                rows.append((names[production.nonterminal], float(probability), text))
        return Table.of("Productions", "grammar,probability,production", rows)

    @property
    def expected_sizes(self) -> dict[str, float]:
        """The mean number of productions in each unknown expression, without the size limit."""
        from gramc.compiler.analysis import expected_size

        grammar = self.description.grammar
        return {
            latent.name: expected_size(grammar, self._default_params(), latent.nonterminal)
            for latent in grammar.latents
            if grammar.nonterminals[latent.nonterminal].is_grammar
        }

    def sections(self) -> Iterator[str | Table]:
        from gramc.compiler.moves import move_names

        description = self.description
        schema = description.schema
        yield f"{self.file.name}: {description.summary}".removesuffix(": ")
        if productions := self.productions:
            yield productions
        facts = {
            "Expected size": [
                f"{name} {size:.1f}" if math.isfinite(size) else f"{name} held by the size limit"
                for name, size in self.expected_sizes.items()
            ],
            "Rules": [
                f"{each.name} defines {each.rules.signature.operators[head].name}"
                for each in description.grammar.nonterminals
                if each.rules
                for head in each.rules.heads
            ],
            "Data": [
                f"{column.name}: {column.type}{' (observed)' * column.observed}"
                for column in (*schema.task_columns, *schema.columns)
            ],
            "Side tables": [table.name for table in schema.tables],
            "Params": [f"{p.name} = {format_value(p.default, p.type)}" for p in description.params],
            "Limits": [f"{k} = {v}" for k, v in vars(description.limits).items() if type(v) is int],
            "Moves": move_names(description.grammar),
            "Defaults": [f"{name} = {value}" for name, value in description.defaults],
        }
        yield "\n".join(f"{name}: {', '.join(items)}" for name, items in facts.items() if items)

    def _default_params(self) -> dict[str, Any]:
        return {param.name: param.default for param in self.description.params}


GrammarLike = str | os.PathLike[str] | CompiledGrammar


def compile(grammar: GrammarLike, *, functions: Functions | None = None) -> CompiledGrammar:
    """Check and compile a `.gram` file or a bundled grammar, or load it from the cache."""
    from gramc.runtime.native import load_model

    if isinstance(grammar, CompiledGrammar) and not functions:
        return grammar
    file = grammar.file if isinstance(grammar, CompiledGrammar) else locate(grammar)
    model = load_model(file.read(), file.name, file.path.parent, functions=functions or {})
    return CompiledGrammar(model, file)


def emit(grammar: GrammarLike, stage: Literal["ast", "ir", "asm"]) -> str:
    """One stage of the compiler, as text."""
    from gramc.compiler import pipeline

    file = grammar.file if isinstance(grammar, CompiledGrammar) else locate(grammar)
    return pipeline.emit(file.read(), file.name, file.path.parent, stage)

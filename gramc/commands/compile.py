from typing import Literal

import click

import gramc


@click.command("compile")
@click.argument("grammar")
@click.option("--emit", type=click.Choice(["ast", "ir", "asm"]), help="Print that stage instead.")
def command(grammar: str, emit: Literal["ast", "ir", "asm"] | None) -> None:
    """Check and compile a grammar, and describe it."""
    click.echo(gramc.emit(grammar, emit) if emit else gramc.compile(grammar))

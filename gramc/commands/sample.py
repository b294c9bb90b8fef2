from typing import Any

import click

import gramc
from gramc.commands import options


@click.command("sample")
@options.grammar_and_data
@options.count("-n", least=0, default=10, help="How many.")
@options.count("--seed", least=0, default=0, help="The random seed.")
@options.reading
@options.tables_and_params
def command(**arguments: Any) -> None:
    """Draw hypotheses from the prior, one a line."""
    from gramc.runtime.data import printable

    for row in gramc.sample(**arguments):
        click.echo(printable(row["hypothesis"]))

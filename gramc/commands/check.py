from typing import Any

import click

import gramc
from gramc.commands import options


@click.command("check")
@options.grammar_and_data
@options.grouping
@options.tables_and_params
@options.count("--seed", least=0, default=0, help="The random seed.")
@click.option(
    "--effort",
    type=click.FloatRange(min=0, min_open=True),
    default=1.0,
    metavar="X",
    help="Do X times the usual work, to see smaller errors.",
)
def command(**arguments: Any) -> None:
    """Test this grammar's sampler, moves, shortcuts and methods."""
    result = gramc.check(**arguments)
    click.echo(result)
    if not result.passed:
        raise gramc.GramcError(f"{len(result.failures)} of {len(result.findings)} checks failed")

from typing import Any

import click

import gramc
from gramc.commands import options


@click.command("score")
@options.grammar_and_data
@click.option("--hypothesis", metavar="TEXT", required=True, help="As `sample` or `run` prints it.")
@options.count("--ahead", least=0, default=0, help="Also predict this many rows past the end.")
@click.option("--trace", is_flag=True, help="Show each step of rewriting.")
@click.option("--after", metavar="TEXT", multiple=True, help="What an earlier stage learned.")
@options.grouping
@options.tables_and_params
def command(**arguments: Any) -> None:
    """Show the log prior, log likelihood and predictions of one hypothesis."""
    click.echo(gramc.score(**arguments))

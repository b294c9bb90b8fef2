import click

import gramc


@click.command("list")
def command() -> None:
    """List the bundled grammars."""
    click.echo(gramc.list_grammars().text())

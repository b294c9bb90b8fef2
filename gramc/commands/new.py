import shlex

import click

import gramc


@click.command("new")
@click.argument("file")
@click.option(
    "--from", "source", metavar="NAME", default="boolean", show_default=True, help="What to copy."
)
def command(file: str, source: str) -> None:
    """Start a grammar file from a bundled one, with its example data."""
    written = [str(path) for path in gramc.new(file, source)]
    click.echo(f"Wrote {', '.join(written)}. Try: gramc run {shlex.quote(written[0])}")

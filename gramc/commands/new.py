import shlex
import subprocess
import sys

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
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    click.echo(f"Wrote {', '.join(written)}. Try: {join(['gramc', 'run', written[0]])}")

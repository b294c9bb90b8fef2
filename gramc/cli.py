"""The command line. Each command is a module of `gramc.commands`, which calls the Python API."""

import io
import os
import sys
from typing import Any

import click

from gramc.commands import check, compile, fit, listing, new, report, run, sample, score, simulate
from gramc.compiler.diagnostics import GramcError

_INTERRUPTED = 130


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GramcError as error:
            from gramc.display import lines_printable

            click.echo(f"error: {lines_printable(str(error))}", err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gramc")
def main() -> None:
    """Compile a cognitive grammar, and learn from data with it.

    GRAMMAR is a .gram file or the name of a bundled one. Try `gramc run lot`.
    """
    # Our own threads fill the cores, and starting BLAS's would only slow the import of numpy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


for module in (check, compile, fit, listing, new, report, run, sample, score, simulate):
    main.add_command(module.command)

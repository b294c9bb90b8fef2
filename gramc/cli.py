"""The command line. Each command is a module of `gramc.commands`, which calls the Python API."""

import io
import os
import sys

import click

from gramc.commands import check, compile, fit, listing, new, report, run, sample, score, simulate
from gramc.compiler.diagnostics import GramcError

_INTERRUPTED = 130


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "there is not enough memory" if isinstance(error, MemoryError) else str(error)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> None:
        for name in ("stdout", "stderr"):
            if getattr(sys, name) is None:  # closed, as some launchers leave them
                setattr(sys, name, io.StringIO())
        try:
            super().invoke(ctx)
            sys.stdout.flush()  # while a failure can still be reported
        except BrokenPipeError:
            raise  # click ends quietly, as `gramc sample lot | head` should
        except (GramcError, OSError, MemoryError) as error:
            from gramc.display import lines_printable

            click.echo(f"error: {lines_printable(_message(error))}", err=True)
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

import warnings
from typing import Any

import click

import gramc
from gramc.commands import options


@click.command("run")
@options.grammar_and_data
@options.grouping
@click.option(
    "--stage", metavar="COLUMN", help="Learn its values in turn, carrying each to the next."
)
@options.count("--ahead", least=0, help="Also predict this many rows past the end.")
@options.tables_and_params
@click.option("--method", metavar="NAME", help="smc (the default), mcmc, enumerate or search.")
@click.option("--moves", metavar="NAMES", help="The only moves that a search makes.")
@options.count("--particles", least=1, help="Particles, or chains.")
@options.count("--steps", least=0, help="Proposals for each particle at each trial.")
@click.option(
    "--seconds",
    type=click.FloatRange(min=0, min_open=True),
    metavar="S",
    help="CPU seconds for each task, in place of --steps.",
)
@click.option(
    "--scouting",
    type=click.FloatRange(min=0, max=1, max_open=True),
    metavar="SHARE",
    help="The share of the work spent searching ahead; 0.6 unless given.",
)
@click.option("--at", metavar="TRIALS", help="Amounts of data to stop at, such as 5,10,last.")
@options.count("--seed", least=0, help="The random seed; 0 unless given.")
@options.count("--repeat", least=1, help="Independent runs of each task.")
@options.count("--top", least=1, help="Hypotheses listed at each stop; 10 unless given.")
@options.count("--keep", least=1, help="Hypotheses in the pool at each stop.")
@click.option("--pool", metavar="DIR", help="Use that run's pool in place of a search.")
@click.option("--replay", metavar="DIR", help="Repeat that run, with its settings and steps.")
@click.option("--out", metavar="DIR", help="Save the results there.")
@click.option("--resume", is_flag=True, help="Carry on the run in --out.")
@click.option("--overwrite", is_flag=True, help="Replace the run in --out.")
@options.count("--threads", least=1, help="One for each core unless given.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on that Dask cluster.")
def command(**arguments: Any) -> None:
    """Learn from data: the posterior after each trial, and a prediction of each row."""
    from gramc.api.running import TaskFailedWarning

    if arguments["steps"] is not None and arguments["seconds"] is not None:
        raise click.UsageError("give --steps or --seconds, not both")
    out, show = arguments["out"], warnings.showwarning
    failures: list[str] = []

    def hold_failures(message: Warning | str, *place: Any, **rest: Any) -> None:
        """They become an error, after the results of the other tasks."""
        if isinstance(message, TaskFailedWarning):
            failures.append(str(message))
        else:
            show(message, *place, **rest)

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", TaskFailedWarning)
            warnings.showwarning = hold_failures
            result = gramc.run(**arguments)
    except KeyboardInterrupt:
        if out:
            click.echo(
                f"\nWhat was done is in {out}. Add --resume to carry on.", err=True, nl=False
            )
        raise
    click.echo(result)
    if out:
        click.echo(f"Results are in {out}.", err=True)
    if failures:
        raise gramc.GramcError(failures[0])

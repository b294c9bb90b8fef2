"""The progress bar, on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. None shows the bar only to a person."""
    is_watched = (sys.stderr and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if not (is_watched if wanted is None else wanted):
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as progress:
        bar = progress.add_task("Learning", total=1)
        yield lambda share: progress.update(bar, completed=share)

"""Keeping Python's collector of cycles out of work that makes none."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """It would go through a growing tree or table again and again, for up to half of the time.

    Only whoever finds it on turns it off and on again, so calls may nest, and overlap in threads.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()

"""The CPU seconds of the calling thread, finely enough to time a millisecond on any system."""

import sys
import threading
import time
from collections.abc import Callable

_WINDOWS_TICK_SECONDS = 1 / 64


class Interpolated(threading.local):
    """A clock that moves in ticks, with the wall's time in between.

    It is never more than a tick ahead, so waiting for a busy processor counts for little.
    """

    def __init__(self, coarse: Callable[[], float], wall: Callable[[], float], tick: float) -> None:
        self._coarse, self._wall, self._tick = coarse, wall, tick
        self._seconds, self._asked = coarse(), wall()

    def __call__(self) -> float:
        least, now = self._coarse(), self._wall()
        self._seconds = min(max(self._seconds + now - self._asked, least), least + self._tick)
        self._asked = now
        return self._seconds


thread_seconds: Callable[[], float] = (
    Interpolated(time.thread_time, time.perf_counter, _WINDOWS_TICK_SECONDS)
    if sys.platform == "win32"
    else time.thread_time
)

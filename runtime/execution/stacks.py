"""Calling native code, on threads with room for it.

Generated code takes up to about 12 MB of stack, and LLVM recurs too. A main thread has 1 to 8 MB,
and another may have far less, so the work moves to a thread of ours.
"""

import contextlib
import contextvars
import ctypes
import functools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from gramc.compiler.contract.diagnostics import GramcError

_P = ParamSpec("_P")
_T = TypeVar("_T")

_STACK_BYTES = 16 << 20
_POLL_SECONDS = 0.05  # on Windows, Ctrl-C does not end a wait for a lock

_starting = threading.Lock()  # the stack size of new threads is one setting for the whole process


class _ThisThread(threading.local):
    has_room = False


_this_thread = _ThisThread()


def _note_room() -> None:
    _this_thread.has_room = True


@contextlib.contextmanager
def _large_stacks() -> Iterator[None]:
    with _starting:
        before = threading.stack_size(_STACK_BYTES)
        try:
            yield
        finally:
            threading.stack_size(before)


class _Workers(ThreadPoolExecutor):
    def submit(self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]:
        with _large_stacks():  # a pool starts its threads here, as it needs them
            return super().submit(fn, *args, **kwargs)


def worker_threads(count: int) -> ThreadPoolExecutor:
    return _Workers(count, initializer=_note_room)


def with_stack_room(function: Callable[_P, _T], *, patience: float = 1.0) -> Callable[_P, _T]:
    """`function`, moved to another thread unless it is called on one of ours.

    Every entry point is wrapped in this. A move takes a tenth of a millisecond, so whatever calls
    many entry points is wrapped too, and moves once. Ctrl-C is passed on. Work that is stuck in a
    system call sees it only afterwards, so the caller waits for at most `patience` seconds.
    """

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        if _this_thread.has_room:
            return function(*args, **kwargs)
        return _on_new_thread(functools.partial(function, *args, **kwargs), patience)

    return call


def _on_new_thread(work: Callable[[], _T], patience: float) -> _T:
    results: list[_T] = []
    errors: list[BaseException] = []
    claim, ended = threading.Lock(), threading.Event()

    def run() -> None:
        try:
            if claim.acquire(blocking=False):
                _note_room()
                results.append(work())
        except BaseException as error:
            errors.append(error)
        finally:
            ended.set()

    thread = threading.Thread(target=contextvars.copy_context().run, args=[run])
    try:
        with _large_stacks():
            thread.start()
        while not ended.wait(_POLL_SECONDS):
            pass
    except BaseException as error:
        has_begun = not claim.acquire(blocking=False)
        if not has_begun and isinstance(error, RuntimeError):
            raise GramcError(f"the system refused another thread: {error}") from None
        deadline = time.monotonic() + patience

        def is_worth_waiting() -> bool:
            return has_begun and not (results or errors) and time.monotonic() < deadline

        while is_worth_waiting():
            with contextlib.suppress(KeyboardInterrupt):  # a second Ctrl-C is passed on too
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread.ident or 0), ctypes.py_object(KeyboardInterrupt)
                )
                while is_worth_waiting():
                    time.sleep(_POLL_SECONDS)
        errors.clear()
        raise
    thread.join()
    if errors:
        raise errors.pop()  # left in the list, its traceback would keep every frame alive
    return results.pop()

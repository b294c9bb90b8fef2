"""Calling native code, on threads with room for it."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gramc.compiler.types import UNIT, PointerType, Type
from gramc.runtime.native.memory import c_type

_STACK_BYTES = 16 << 20


def worker_threads(count: int) -> ThreadPoolExecutor:
    """Threads with room for native recursion, which some systems' default stacks lack."""
    threading.stack_size(max(threading.stack_size(), _STACK_BYTES))
    return ThreadPoolExecutor(count)


def entry_point(address: int, parameters: tuple[Type, ...], result: Type) -> Any:
    kinds = [ctypes.c_void_p if isinstance(p, PointerType) else c_type(p) for p in parameters]
    prototype = ctypes.CFUNCTYPE(
        None if result == UNIT else c_type(result), ctypes.c_void_p, *kinds
    )
    return prototype(address)

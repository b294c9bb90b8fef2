"""Memory from the operating system, for native code to use.

It goes back the moment that the last reference does, with no wait for the garbage collector.
"""

import ctypes
import mmap
import sys
import weakref

from gramc.compiler.contract.diagnostics import GramcError


def lack_of_memory(size: int) -> GramcError:
    hint = "use fewer threads or particles, or lower `memory` in `limits { ... }`"
    return GramcError(f"there is not enough memory for {size / 1e6:,.0f} MB more", hint=hint)


class Buffer:
    """Zeroed memory at a fixed address. Pages take no RAM until they are touched."""

    def __init__(self, size: int) -> None:
        # Windows would count a private copy twice against its limit, and has no fork to need one.
        access = mmap.ACCESS_WRITE if sys.platform == "win32" else mmap.ACCESS_COPY
        try:
            self.bytes = mmap.mmap(-1, max(size, 1), access=access)
        except (OSError, OverflowError):
            raise lack_of_memory(size) from None
        self.size = size
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.bytes))


if sys.platform == "win32":
    _COMMIT, _RESERVE, _RELEASE, _READ_WRITE = 0x1000, 0x2000, 0x8000, 4
    _KINDS = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_ulong
    _allocate = ctypes.WINFUNCTYPE(ctypes.c_void_p, *_KINDS, ctypes.c_ulong)(
        ("VirtualAlloc", ctypes.windll.kernel32)
    )
    _free = ctypes.WINFUNCTYPE(ctypes.c_int, *_KINDS)(("VirtualFree", ctypes.windll.kernel32))

    class Arena:
        """Address space for lists, of which little is ever used.

        Windows sets RAM or swap aside for every page that may be touched, so none may be until it
        is committed: by `_commit` in `core.gram`, or by `commit` here.
        """

        def __init__(self, size: int) -> None:
            self.size = size
            self.address: int = _allocate(None, max(size, 1), _RESERVE, _READ_WRITE)
            if not self.address:
                raise lack_of_memory(size)
            weakref.finalize(self, _free, self.address, 0, _RELEASE).atexit = False

    def commit(address: int, size: int) -> None:
        if size and not _allocate(address, size, _COMMIT, _READ_WRITE):
            raise lack_of_memory(size)

else:
    Arena = Buffer

    def commit(address: int, size: int) -> None:
        """Other systems commit each page when it is first touched."""

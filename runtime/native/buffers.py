"""Memory from the operating system, for native code to use."""

import ctypes
import mmap

from gramc.compiler.diagnostics import GramcError


class Buffer:
    """Zeroed memory at a fixed address. Pages cost nothing until they are touched."""

    def __init__(self, size: int) -> None:
        try:
            self.bytes = mmap.mmap(-1, max(size, 1), access=mmap.ACCESS_COPY)
        except (OSError, OverflowError):
            hint = "use fewer threads or particles, or lower `memory` in `limits { ... }`"
            raise GramcError(
                f"there is not enough memory for {size / 1e6:,.0f} MB more", hint=hint
            ) from None
        self.size = size
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.bytes))

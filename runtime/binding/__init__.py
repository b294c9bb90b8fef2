"""The interfaces of `interface/` and `response_interface.py`, on compiled code.

`response_scorer.py` is imported by its own name: it needs the parser, which a cached run does not.
"""

from gramc.runtime.binding.native_model import NativeModel, load_model

__all__ = ["NativeModel", "load_model"]

"""The interface of `runtime/interface.py`, on compiled code."""

from gramc.runtime.binding.native_model import NativeModel, load_model

__all__ = ["NativeModel", "load_model"]

"""The interfaces of `interface.py` and `response_interface.py`, on compiled code."""

from gramc.runtime.binding.native_model import NativeModel, load_model
from gramc.runtime.binding.response_scorer import NativeResponder, declares_responder

__all__ = ["NativeModel", "NativeResponder", "declares_responder", "load_model"]

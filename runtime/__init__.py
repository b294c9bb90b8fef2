"""Inference, data and results. It sees a compiled model through `interface/` alone."""

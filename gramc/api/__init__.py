"""The functions and values of `docs/python.md`."""

"""A hypothesis in Python: its tree, its printer and its parser."""

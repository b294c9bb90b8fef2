"""Files to modules, and names to their declarations."""

"""The bundled models, each with a small example data file."""

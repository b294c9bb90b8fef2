"""The standard library: modules written in `.gram`."""

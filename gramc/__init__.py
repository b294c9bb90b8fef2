"""A language and compiler for cognitive grammars."""

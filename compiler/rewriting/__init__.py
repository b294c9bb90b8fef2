"""Term rewriting: `signature` and `rules`, from their text to tables and code in the language."""

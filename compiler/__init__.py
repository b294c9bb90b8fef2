"""From `.gram` text to cached object code. `pipeline.py` is the place to start."""

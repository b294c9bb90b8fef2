"""One module for each command. Each defines `command`, and imports nothing slow at the top."""

"""Run folders: what they hold, and how records become tables."""

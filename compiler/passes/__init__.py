"""What `pipeline.py` runs on a checked model."""

"""Comparing learners with people. `comparing.fit` is the pipeline."""

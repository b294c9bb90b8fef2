"""Comparing learners with people. `comparing.fit` is the pipeline, and `docs/fitting.md` the manual."""

"""Drawing a run. `docs/reports.md` is the manual, and `assembly.report` is the pipeline."""

"""People's responses beside a run's predictions, for fitting and for reports."""

"""Analyses and rewrites of typed code."""

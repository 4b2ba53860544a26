"""Counts, and one reader per source."""

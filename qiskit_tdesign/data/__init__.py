"""Counts and their provenance, and their saved form."""

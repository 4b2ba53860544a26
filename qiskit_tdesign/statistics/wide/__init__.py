"""Counts too wide for a table: their collisions, their small windows and their cross-entropy."""

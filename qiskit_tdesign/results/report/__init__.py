"""The answer for one set of counts."""

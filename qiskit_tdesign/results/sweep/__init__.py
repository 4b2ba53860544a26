"""A report for each value of a parameter."""

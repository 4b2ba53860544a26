"""A report for each patch of a chip."""

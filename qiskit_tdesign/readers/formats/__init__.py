"""One adapter for each format. It returns the circuits in a value, or None to decline it."""

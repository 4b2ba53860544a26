"""The search for the circuits that a chip runs best."""

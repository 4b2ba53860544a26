"""A run's identity, its store on disk, and the one loop that drives it."""

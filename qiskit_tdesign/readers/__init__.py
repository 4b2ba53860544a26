"""Other people's files and result objects, read into Counts."""

"""What the Haar law implies for counts."""

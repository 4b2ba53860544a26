"""Features, the Haar law, tests and causes: pure array code."""

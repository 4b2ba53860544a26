"""Evidence against the Haar law."""

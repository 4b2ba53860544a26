"""Inference, in NumPy."""

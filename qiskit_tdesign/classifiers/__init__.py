"""Inference in NumPy; training with Keras and scikit-learn."""

"""Training, with Keras and scikit-learn."""

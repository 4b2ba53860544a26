"""Runs, chips or dates side by side."""

"""Answers. Each is a value, then its text, figure and page, then the class that users get."""

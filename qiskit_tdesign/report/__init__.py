"""The Report, and its text, figures and page."""

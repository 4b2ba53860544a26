"""The error behind every refusal."""


class TDesignError(Exception):
    """A refusal. Its message names the cause and the way out."""

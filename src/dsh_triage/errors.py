"""The error that is shown to people as a message instead of a traceback."""


class TriageError(Exception):
    """Bad input or a refused request. The message names the cause and what to try."""

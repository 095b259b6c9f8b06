"""The one exception that a command shows without a traceback."""


class Failure(Exception):
    """Something a user can act on. The message gives the cause, then the next step."""

"""The one exception that a command shows without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class Failure(Exception):
    """Something a user can act on. The message gives the cause, then the next step."""


@contextmanager
def unwrapped() -> Iterator[None]:
    """Raise the first error itself, in place of the groups in which trio's nurseries wrap it."""
    try:
        yield
    except ExceptionGroup as group:
        cause: Exception = group
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        raise cause from cause.__cause__

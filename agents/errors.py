"""The error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A fault in what the user gave. The message names the cause and, where it can, the fix."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """A context that starts any `InputError`'s message with the key or file that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error


class Blame:
    """A context in which any error comes from a user's code, and is reported under its name."""

    def __init__(self, culprit: str | None) -> None:
        self.culprit = culprit

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        explained = not self.culprit or isinstance(error, (InputError, MemoryError))
        if isinstance(error, Exception) and not explained:
            raise InputError(f"{self.culprit} raised {error!r}") from error

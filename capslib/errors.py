"""The error for input that a user can correct."""

from collections.abc import Collection
from numbers import Integral


class InputError(ValueError):
    """A bad argument or file. The command line prints its message and no traceback."""


def check_choice(argument: str, value: object, allowed: Collection[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{argument} must be one of {', '.join(allowed)}. Received: {value!r}")


def check_count(argument: str, value: object, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(
            f"{argument} must be a whole number, {minimum} or more. Received: {value!r}"
        )

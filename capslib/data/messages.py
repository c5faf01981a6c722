"""Wording shared by notes and errors."""

from collections.abc import Sequence


def some(items: Sequence[str], limit: int = 3, separator: str = ", ") -> str:
    """The first few of a list that may run to thousands."""
    rest = [f"and {len(items) - limit:,} more"] if len(items) > limit else []
    return separator.join([*items[:limit], *rest])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def left_out(names: Sequence[str], reason: str) -> list[str]:
    """A note on files that are not in the data set, or no note when there are none."""
    return [f"Left out {counted(len(names), 'file')} ({reason}): {some(names)}"] if names else []

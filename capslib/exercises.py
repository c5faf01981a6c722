"""Checks a student's answer. It reports and never raises, so Run All always reaches the end."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

NOT_ATTEMPTED = "Not attempted yet: replace the ... in the cell above, run it, then run this cell."


class Case(NamedTuple):
    """One thing that a right answer does: `observe(answer)` equals `expected`.

    Observe a consequence of the answer, so that reading the check does not give it away.
    """

    about: str
    observe: Callable[[Any], Any]
    expected: Any
    tolerance: float = 1e-4


class _NotAttemptedError(Exception):
    """The student's function still returns `...`."""


def check(answer: Any, case: Case, *more_cases: Case) -> None:
    """Print the verdict on a value or a function. A stub is `...`, or returns `...`."""
    cases = (case, *more_cases)
    if _is_stub(answer):
        print(NOT_ATTEMPTED)
        return
    try:
        faults = [_fault(answer, each) for each in cases]
    except _NotAttemptedError:
        print(NOT_ATTEMPTED)
        return
    print("Not yet." if any(faults) else "Correct.")
    for each, fault in zip(cases, faults, strict=True):
        print(f"  ✗ {each.about}: {fault}" if fault else f"  ✓ {each.about}")


def _is_stub(value: Any) -> bool:
    return value is ... or (isinstance(value, tuple | list) and any(v is ... for v in value))


def _fault(answer: Any, case: Case) -> str | None:
    def watched(*args: Any, **kwargs: Any) -> Any:
        result = answer(*args, **kwargs)
        if _is_stub(result):
            raise _NotAttemptedError
        if result is None:
            raise TypeError("your function returned None. Is a `return` missing?")
        return result

    try:
        with np.errstate(all="ignore"):  # a NaN is reported below, in plainer words
            observed = case.observe(watched if callable(answer) else answer)
        return _difference(np.asarray(observed), np.asarray(case.expected), case.tolerance)
    except _NotAttemptedError:
        raise
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _difference(observed: np.ndarray, expected: np.ndarray, tolerance: float) -> str | None:
    if observed.shape != expected.shape:
        return f"expected shape {expected.shape}, got shape {observed.shape}"
    if observed.dtype.kind in "iuf" and expected.dtype.kind in "iuf":
        wrong = ~np.isclose(observed, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    else:
        wrong = np.asarray(observed != expected)
    if not wrong.any():
        return None
    first = tuple(np.argwhere(wrong)[0].tolist())
    values = f"expected {_show(expected[first])}, got {_show(observed[first])}"
    if wrong.ndim == 0:
        return values
    return f"{wrong.sum()} of {wrong.size} values differ; at {list(first)}, {values}"


def _show(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float | np.floating) else str(value)

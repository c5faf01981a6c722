"""A fingerprint of the code that trains, so that edited code never meets an old run.

It reads the functions that are loaded, not the files: a kernel may be older than an edit, and a
student may replace a function from a notebook. Comments make no difference.
"""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

WATCHED = (
    "capslib.capsules",
    "capslib.fast",
    "capslib.models",
    "capslib.evaluation",
    "capslib.training.augmentation",
    "capslib.training.loop",
    "capslib.training.recipes",
)


def code_fingerprint() -> str:
    modules = [module for name, module in sorted(sys.modules.items()) if name.startswith(WATCHED)]
    members = [public_members(module) for module in modules]
    return hashlib.sha256(repr(list(describe(members, set()))).encode()).hexdigest()[:16]


def describe(thing: Any, seen: set[int]) -> Iterator[str]:
    """Text that is the same in every process exactly when `thing` is."""
    if thing is None or isinstance(thing, str | bytes | int | float):
        yield repr(thing)
    elif isinstance(thing, frozenset):
        yield from sorted(map(repr, thing))
    else:
        yield getattr(thing, "__qualname__", type(thing).__name__)
        for part in parts_of(thing, seen):
            yield from describe(part, seen)


def parts_of(thing: Any, seen: set[int]) -> list:
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, dict):
        return list(thing.items())
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_names, thing.co_consts]
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, np.ndarray | np.generic):
        return [thing.shape, thing.tobytes()]
    if isinstance(thing, property):
        return [thing.fget]
    if is_dataclass(thing) and not isinstance(thing, type):
        return [vars(thing)]
    if id(thing) in seen or not callable(thing) or is_installed(thing):
        return []
    seen.add(id(thing))
    if isinstance(thing, type):
        return [public_members(thing), vars(thing).get("__init__"), vars(thing).get("__call__")]
    function = inspect.unwrap(thing)
    if not inspect.isfunction(function):
        return []
    code = function.__code__
    outside = [function.__globals__.get(name) for name in names_in(code)]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [code, function.__defaults__, function.__kwdefaults__, outside, enclosed]


def names_in(code: CodeType) -> list[str]:
    inner = [part for part in code.co_consts if isinstance(part, CodeType)]
    return [*code.co_names, *(name for part in inner for name in names_in(part))]


def public_members(owner: Any) -> dict[str, Any]:
    members = sorted(vars(owner).items())
    return {name: member for name, member in members if not name.startswith("_")}


def is_installed(thing: Any) -> bool:
    """Other libraries count by name only."""
    package = (getattr(thing, "__module__", None) or "").partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package in sys.stdlib_module_names or (package != "capslib" and "-packages" in file)

"""`load`: from a name or a path to a data set."""

import importlib
from pathlib import Path
from typing import Any

from capslib.data import cache, kermany
from capslib.data.dataset import Dataset
from capslib.errors import InputError, check_choice

PUBLIC = {"gwcmc": kermany.gwcmc, "mendeley": kermany.mendeley}
NAMES = ("phantoms", *PUBLIC)


def load(name_or_path: Any, *, source: Any = None, size: int = 48, labels: Any = None) -> Dataset:
    name = name_or_path
    check_choice("name", name, NAMES)
    if name == "phantoms":
        return importlib.import_module("capslib.data.phantoms").dataset(size=size)
    path = Path(source).expanduser().resolve() if source else cache.remembered(name)
    if path is None:
        raise InputError(f"{name} is not prepared. Pass source=")
    dataset = cache.cached(name, [path], size, lambda: PUBLIC[name](path, size))
    cache.remember(name, path)
    return dataset


def prepared() -> list[str]:
    return [name for name in PUBLIC if cache.remembered(name)]

"""Prepared data sets, kept between sessions.

prepared/NAME-KEY-SIZE.npz   one for each source and size, so that none replaces another
prepared/NAME.json           the source that a public set was last imported from
downloads/                   the archives that were downloaded
"""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import platformdirs
from filelock import FileLock

from capslib.data import storage
from capslib.data.dataset import Dataset
from capslib.data.sources import stamp
from capslib.errors import InputError
from capslib.files import atomic


def home() -> Path:
    """The cache folder: CAPSLIB_HOME, or the user's cache folder."""
    chosen = os.environ.get("CAPSLIB_HOME")
    return (
        Path(chosen).expanduser().absolute() if chosen else platformdirs.user_cache_path("capslib")
    )


def entry(name: str, sources: Sequence[Path], size: int | str) -> Path:
    key = hashlib.sha256(json.dumps([_portable(path) for path in sources]).encode()).hexdigest()
    return home() / "prepared" / f"{name}-{key[:12]}-{size}.npz"


def cached(name: str, sources: Sequence[Path], size: int, build: Callable[[], Dataset]) -> Dataset:
    """The stored data set, unless `sources` have changed. Deleting them is not a change."""
    path = entry(name, sources, size)
    stamps = [stamp(source) for source in sources]
    present = " ".join(map(str, stamps)) if all(stamps) else None
    if dataset := _stored(path, present):
        return dataset
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if dataset := _stored(path, present):  # another notebook built it while this one waited
            return dataset
        storage.save(build(), path, stamp=present)
        return storage.restore(path)[0]  # so that the first load and the next are the same


def remember(name: str, source: Path) -> None:
    if remembered(name) != source:
        with atomic(_pointer(name)) as draft:
            draft.write_text(json.dumps({"source": _portable(source)}))


def remembered(name: str) -> Path | None:
    try:
        return home().resolve() / json.loads(_pointer(name).read_text())["source"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError):
        return None


def sizes(name: str, sources: Sequence[Path]) -> list[int]:
    pattern = entry(name, sources, "*")
    return sorted(int(path.stem.rpartition("-")[2]) for path in pattern.parent.glob(pattern.name))


def _stored(path: Path, present: str | None) -> Dataset | None:
    try:
        dataset, stored = storage.restore(path)
    except InputError:  # absent or damaged
        return None
    return dataset if present in (None, stored) else None


def _pointer(name: str) -> Path:
    return home() / "prepared" / f"{name}.json"


def _portable(source: Path) -> str:
    """Downloads are named from the cache folder, so that the folder can be moved."""
    root = home().resolve()
    return (source.relative_to(root) if source.is_relative_to(root) else source).as_posix()

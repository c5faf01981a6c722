"""`load`: from a name or a path to a data set."""

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from capslib.data import cache, storage
from capslib.data.dataset import Dataset, Split
from capslib.data.files import own, tables
from capslib.data.files.images import resize_all
from capslib.data.files.labels import LabelMap
from capslib.data.files.sources import PathLike
from capslib.data.limits import check_size
from capslib.data.public import downloads, kermany, mnist, rsna
from capslib.data.splitting import patient_groups
from capslib.data.synthetic import digits, phantoms
from capslib.data.titles import from_copy
from capslib.errors import InputError

READERS = {
    "gwcmc": kermany.gwcmc,
    "mendeley": kermany.mendeley,
    "pneumoniamnist": mnist.pneumoniamnist,
    "rsna": rsna.rsna,
    "mnist": mnist.mnist,
}
MIX = "rsna-paper-mix"
XRAYS = ("gwcmc", "mendeley", "pneumoniamnist", "rsna", MIX)  # of two classes, best first
PUBLIC = ("gwcmc", "mendeley", "rsna", "pneumoniamnist", MIX, "gwcmc-3", "mnist")
NAMES = ("phantoms", *PUBLIC, "digits")


def load(
    name_or_path: PathLike,
    *,
    source: PathLike | None = None,
    size: int | None = None,
    labels: PathLike | None = None,
    file_column: str | None = None,
    label_column: str | None = None,
    patient_column: str | None = None,
    label_map: LabelMap | None = None,
) -> Dataset:
    """Load one of `NAMES`, or your own images from a folder, a zip or a prepared file.

    - source: an archive, folder or prepared file to import a public set from. It is remembered.
    - size: the side of the square images, in pixels: 48 unless given, and 28 for digits.
    - labels: for your own images, a CSV or .xlsx table: file, label[, patient, split].
    - file_column, label_column, patient_column: the headings, if the table has others.
    - label_map: as {"No Finding": "normal", "Pneumonia": "pneumonia"}. The rest are left out.
    """
    name = name_or_path if isinstance(name_or_path, str) and name_or_path in NAMES else None
    if size is None:
        size = 28 if name in ("mnist", "digits") else 48
    check_size(size)
    headings = {"file": file_column, "label": label_column, "patient": patient_column}
    columns = {column: str(heading) for column, heading in headings.items() if heading}
    if source is not None and name not in PUBLIC:
        raise InputError(f"A source goes with one of {', '.join(PUBLIC)}, not {name_or_path}")
    if name and (labels or columns or label_map):
        raise InputError(f"{name} has its own labels. Tables and maps go with your own images")
    if not isinstance(label_map or {}, Mapping):
        raise InputError(f"label_map must be a dict of label: class. Received: {label_map!r}")

    if name is None:
        path = _existing(name_or_path, f", nor one of {', '.join(NAMES)}")
        table = Path(labels).expanduser() if labels else None
        dataset = _load_own(path, size, table, columns, label_map or {})
    elif name == "phantoms":  # most lessons begin with them. An edit to their code redraws them
        code = sorted(Path(phantoms.__file__).parent.glob("phantom*.py"))
        dataset = cache.cached(name, code, size, lambda: phantoms.dataset(size))
    elif name == "digits":
        dataset = digits.dataset(size=size)
    else:
        given = None if source is None else _existing(source)
        dataset = (_load_public if name in READERS else _load_derived)(name, given, size)
    for note in dataset.notes:
        print(f"Note: {note}", file=sys.stderr)
    return dataset


def prepared() -> list[str]:
    """The real X-ray sets of two classes that are in the cache, best for the lessons first."""
    names = [name for name in XRAYS if cache.holds(name)]
    return [*names, MIX] if {"gwcmc", "rsna"} <= set(names) and MIX not in names else names


def _load_own(
    path: Path, size: int, table: Path | None, columns: dict[str, str], label_map: LabelMap
) -> Dataset:
    if table is None and path.is_file() and path.suffix.lower()[1:] in tables.SUFFIXES:
        path, table = path.parent, path
    settings = repr((table, columns, label_map)) if table or columns or label_map else ""

    def build() -> Dataset:
        if not storage.is_prepared(path):
            return own.own_images(path, size, table, columns, label_map)
        if settings:
            raise InputError(f"{path}: a prepared file has its own labels")
        return _resized(_with_leak_noted(storage.restore(path)[0]), size)

    sources = [path, table.resolve()] if table and table.is_file() else [path]
    return cache.cached("own", sources, size, build, settings=settings)


def _with_leak_noted(dataset: Dataset) -> Dataset:
    """An exported file opens as it was written, and the first release could write a leak."""
    if dataset.name != "own" or "patient_from" in dataset.train.meta:
        return dataset
    pool = Split.joined(list(dataset.splits.values()))
    train, held_out = np.split(patient_groups(pool), [len(dataset.train)])
    if leaked := np.isin(held_out, train).sum():
        note = f"{leaked} held-out images have their patient or a copy in train. Prepare them again"
        return replace(dataset, notes=(*dataset.notes, note))
    return dataset


def _load_public(name: str, given: Path | None, size: int) -> Dataset:
    source = given or cache.remembered(name) or _first_source(name)

    def build() -> Dataset:
        if not storage.is_prepared(source):
            return READERS[name](source, size)
        dataset, _ = storage.restore(source)
        if dataset.name != name:
            raise InputError(f"{source}: holds {dataset.title}, not {name}")
        return _resized(dataset, size)

    def obtain() -> None:
        if name not in downloads.DOWNLOADS or source != downloads.DOWNLOADS[name].path:
            raise InputError(
                f"{name} is not prepared at {size} px, and its source {source} is gone. "
                f"Import it again with: capslib prepare {name} --from PATH --size {size}"
            )
        downloads.fetch(name)

    dataset = cache.cached(name, [source], size, build, None if given else obtain)
    cache.remember(name, source)
    return dataset


def _first_source(name: str) -> Path:
    """Where a set comes from when nobody has said."""
    if name == "rsna":
        raise InputError(rsna.HOW_TO_GET)
    same_images = cache.remembered("gwcmc") if name == "mendeley" else None
    if same_images and cache.exists(same_images) and not storage.is_prepared(same_images):
        return same_images
    return downloads.DOWNLOADS[name].path


def _load_derived(name: str, given: Path | None, size: int) -> Dataset:
    """From a file of the set itself, or else from the sets that it is made of."""
    if storage.name_in(given) == name if given else cache.remembered(name):
        return _load_public(name, given, size)
    if name == MIX:
        adults = _load_public("rsna", given, size)
        dataset = rsna.paper_mix(_load_public("gwcmc", None, size), adults)
    else:
        dataset = kermany.three_classes(_load_public("gwcmc", given, size))
    cache.remember(name, None)
    return dataset


def _resized(dataset: Dataset, size: int) -> Dataset:
    stored = dataset.train.images.shape[1]
    if stored == size:
        return dataset
    train, val, test = (
        replace(split, images=resize_all(split.images, size)) for split in dataset.splits.values()
    )
    return replace(dataset, title=from_copy(dataset.title, stored), train=train, val=val, test=test)


def _existing(path: PathLike, alternative: str = "") -> Path:
    if not (isinstance(path, str | os.PathLike) and path and cache.exists(Path(path).expanduser())):
        raise InputError(f"{str(path)!r} is not a file or folder{alternative}")
    return Path(path).expanduser().resolve()

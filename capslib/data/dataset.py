"""What every data set looks like once it is loaded."""

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

CLASSES = ("normal", "pneumonia")
SPLITS = ("train", "val", "test")


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    images: np.ndarray  # uint8 (N, size, size, 1)
    labels: np.ndarray  # (N,): 0 normal, 1 pneumonia
    names: np.ndarray  # (N,) file names
    meta: pd.DataFrame  # N rows: patient, original size, view, ...

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Split({len(self)} images, {int(self.labels.sum())} with pneumonia)"

    def take(self, rows: np.ndarray) -> "Split":
        meta = self.meta.iloc[rows].reset_index(drop=True)
        return Split(self.images[rows], self.labels[rows], self.names[rows], meta)

    def sample(self, count: int, seed: int = 0) -> "Split":
        """At most `count` images, with the classes in their present proportion."""
        if count >= len(self):
            return self
        shuffled = np.random.default_rng(seed).permutation(len(self))
        by_class = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        evenly = np.linspace(0, len(self) - 1, count).round().astype(int)
        return self.take(np.sort(by_class[evenly]))


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    title: str  # for figures and reports; says so when the images are synthetic
    train: Split
    val: Split
    test: Split
    # Collection of patients -> how it was split. Two splits of one collection overlap.
    origins: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what was absent, left out or suspect; `load` prints them

    @property
    def splits(self) -> dict[str, Split]:
        return {name: getattr(self, name) for name in SPLITS}

    def capped(self, train: int, held_out: int, seed: int = 0) -> "Dataset":
        """A smaller copy: at most `train` training images, and `held_out` in val and test."""
        return replace(
            self,
            train=self.train.sample(train, seed),
            val=self.val.sample(held_out, seed),
            test=self.test.sample(held_out, seed),
        )

    def fingerprint(self) -> str:
        """Changes whenever a pixel, a label, a name or the split does."""
        digest = hashlib.sha256()
        for split in self.splits.values():
            digest.update(repr((split.images.shape, split.labels.tolist())).encode())
            digest.update(repr(split.names.tolist()).encode())
            digest.update(np.ascontiguousarray(split.images).data)
        return digest.hexdigest()[:16]

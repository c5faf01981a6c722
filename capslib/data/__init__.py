"""Chest X-rays: public sets, your own images, and synthetic phantoms."""

import importlib
from types import ModuleType

from capslib.data.cache import home
from capslib.data.dataset import CLASSES, Dataset, Split
from capslib.data.images import read_image
from capslib.data.loading import NAMES, load, prepared
from capslib.data.reading import read_images
from capslib.data.storage import save

__all__ = [
    "CLASSES",
    "NAMES",
    "Dataset",
    "Split",
    "home",
    "load",
    "prepared",
    "read_image",
    "read_images",
    "save",
]


def __getattr__(name: str) -> ModuleType:
    # On first use, so that loading real X-rays does not wait for the drawing code.
    if name == "phantoms":
        return importlib.import_module("capslib.data.phantoms")
    raise AttributeError(f"module 'capslib.data' has no attribute {name!r}")

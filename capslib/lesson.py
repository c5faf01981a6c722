"""What the first cells of every lesson call."""

import os

import numpy as np

from capslib import data
from capslib.data.dataset import Dataset
from capslib.errors import check_choice, check_count
from capslib.plots.theme import use_theme

SCALES = ("quick", "full")
QUICK_TRAIN, QUICK_HELD_OUT = 1024, 256  # the most images that a quick lesson uses


def default_dataset() -> str:
    """CAPSLIB_DATASET, else real X-rays that are already prepared, else phantoms."""
    return os.environ.get("CAPSLIB_DATASET") or next(iter(data.prepared()), "phantoms")


def default_scale() -> str:
    """CAPSLIB_SCALE, else "quick"."""
    return os.environ.get("CAPSLIB_SCALE") or "quick"


def start(dataset: str, scale: str = "quick", seed: int = 0) -> Dataset:
    """Set the look of figures and numbers, load the images and say which they are."""
    check_choice("SCALE", scale, SCALES)
    check_count("SEED", seed, minimum=0)
    use_theme()
    np.set_printoptions(precision=3, suppress=True)

    xrays = data.load(dataset)
    if scale == "quick":
        xrays = xrays.capped(QUICK_TRAIN, QUICK_HELD_OUT, seed)
    print(f"Data: {xrays.title}")
    print(
        f"Scale: {scale}, with {len(xrays.train):,} training, {len(xrays.val):,} validation"
        f" and {len(xrays.test):,} test images"
    )
    if xrays.name == "phantoms":
        print("These images are drawn by a program. Lesson 00 shows how to get real X-rays.")
    return xrays

"""What the first cells of every lesson call."""

import importlib
import inspect
import os
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from capslib import data
from capslib.data import cache
from capslib.data.dataset import Dataset
from capslib.errors import check_choice, check_count
from capslib.plots.theme import use_theme

SCALES = ("quick", "full")
QUICK_TRAIN, QUICK_HELD_OUT = 1024, 256  # the most images that a quick lesson uses


def default_dataset(*choices: str) -> str:
    """CAPSLIB_DATASET, else real X-rays that are already prepared, else phantoms.

    A lesson on other images gives its `choices`: the first that is prepared, else the last.
    """
    if choices:
        return next(filter(cache.holds, choices[:-1]), choices[-1])
    return os.environ.get("CAPSLIB_DATASET") or next(iter(data.prepared()), "phantoms")


def default_scale() -> str:
    """CAPSLIB_SCALE, else "quick"."""
    return os.environ.get("CAPSLIB_SCALE") or "quick"


def set_up(scale: str = "quick", seed: int = 0) -> None:
    """Check the parameters, and set the look of figures and numbers."""
    check_choice("SCALE", scale, SCALES)
    check_count("SEED", seed, minimum=0)
    if "keras" in sys.modules:  # a lesson's plain Keras models gain from models/feeding.py too
        importlib.import_module("capslib.models")
    use_theme()
    np.set_printoptions(precision=3, suppress=True)


def start(
    dataset: str | Dataset, scale: str = "quick", seed: int = 0, *, quick_train: int = QUICK_TRAIN
) -> Dataset:
    """`set_up`, then load the images and say which they are."""
    set_up(scale, seed)
    images = dataset if isinstance(dataset, Dataset) else data.load(dataset)
    if scale == "quick":
        images = images.capped(quick_train, QUICK_HELD_OUT, seed)
    print(f"Data: {images.title}")
    print(
        f"Scale: {scale}, with {len(images.train):,} training, {len(images.val):,} validation"
        f" and {len(images.test):,} test images"
    )
    if images.name == "phantoms":
        print("These images are drawn by a program. Lesson 00 shows how to get real X-rays.")
    return images


def epochs_for(scale: str, epochs: int | None, *, quick: int, full: int) -> int:
    """EPOCHS, or the lesson's own number for this scale if EPOCHS is None."""
    if epochs is None:
        return quick if scale == "quick" else full
    check_count("EPOCHS", epochs)
    return epochs


def paper_settings(
    scale: str, seed: int, epochs: int | None = None, *, width: float = 0.25
) -> dict[str, Any]:
    """Arguments of `training.train` for one of the paper's models, with the paper's recipe.

    To finish in seconds, the quick scale narrows it to `width`, at ten times the learning rate.
    """
    from capslib.training import RECIPES  # late, so that some lessons never load TensorFlow

    quick, recipe = scale == "quick", RECIPES["paper"]
    recipe = replace(recipe, learning_rate=1e-3) if quick else recipe
    settings = {
        "epochs": epochs_for(scale, epochs, quick=5, full=30),
        "seed": seed,
        "width": width if quick else 1,
    }
    print(f"Learning rate {recipe.learning_rate}, {settings}")
    return {"recipe": recipe, **settings}


def show_source(*functions: Any) -> None:
    """Put the library's own code on the page."""
    from IPython.display import display

    code = "\n\n".join(map(inspect.getsource, functions))
    display({"text/markdown": f"```python\n{code}```", "text/plain": code}, raw=True)

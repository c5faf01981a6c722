"""The building blocks that all architectures share, cut to one model's settings."""

import math
import re
from dataclasses import dataclass
from numbers import Real

import keras
from keras import layers

from capslib.capsules import LOSSES, ClassCapsules, PrimaryCapsules
from capslib.capsules.routing import check_routing
from capslib.capsules.squashing import check_k
from capslib.errors import InputError, check_choice
from capslib.fast.dense import WideDense
from capslib.fast.routing import FastClassCapsules
from capslib.models.stem import Stem, make_step


@dataclass(frozen=True)
class Parts:
    k: float = 0.5
    coupling: str = "sigmoid"
    iterations: int = 3
    primary_k: float | None = None  # None: the same k as in routing
    width: float = 1.0
    skips: bool = True
    loss: str = "margin"
    fast: bool = True

    def __post_init__(self) -> None:
        check_routing(self.iterations, self.coupling, self.k)
        check_choice("loss", self.loss, LOSSES)
        if self.primary_k is not None:
            check_k(self.primary_k, "primary_k")
        if not isinstance(self.width, Real) or not 0 < self.width <= 2:
            raise InputError(
                f"width must be a number with 0 < width <= 2. Received: {self.width!r}"
            )

    def narrow(self, count: int) -> int:
        return max(1, round(count * self.width))

    def stem(
        self, steps: str, *after: keras.Layer, name: str = "stem", norm_first: bool = False
    ) -> Stem:
        steps = re.sub(r"\d+", lambda filters: str(self.narrow(int(filters[0]))), steps)
        steps = steps if self.skips else steps.replace("+", "")
        chain = [make_step(step, norm_first, n) for n, step in enumerate(steps.split(), 1)]
        return Stem([*chain, *after], fast=self.fast, name=name)

    def head(self, kernel_size: int) -> keras.Layer:
        return layers.Conv2D(
            self.narrow(128), kernel_size, padding="same", activation="relu", name="head"
        )

    def primary(self, types: int, name: str = "primary", kernel_size: int = 3) -> PrimaryCapsules:
        k = self.k if self.primary_k is None else self.primary_k
        return PrimaryCapsules(self.narrow(types), kernel_size=kernel_size, k=k, name=name)

    def classes(self) -> ClassCapsules:
        layer = FastClassCapsules if self.fast else ClassCapsules
        return layer(iterations=self.iterations, coupling=self.coupling, k=self.k, name="classes")

    def decoder(self, size: int) -> keras.Model:
        """Redraws the image from the masked class capsules: (B, 32) -> (B, size, size, 3)."""
        shape = (size, size, 3)
        steps = [
            keras.Input((32,)),
            layers.Dense(self.narrow(512), activation="relu", name="hidden_1"),
            layers.Dropout(0.2, name="dropout_1"),
            layers.Dense(self.narrow(1024), activation="relu", name="hidden_2"),
            layers.Dropout(0.5, name="dropout_2"),
            (WideDense if self.fast else layers.Dense)(
                math.prod(shape), activation="sigmoid", name="pixels"
            ),
            layers.Reshape(shape, name="redrawn"),
        ]
        return keras.Sequential(steps, name="decoder")

"""Capsule layers for Keras.

Shapes: B images, I child capsules of E numbers, J parent capsules of D numbers.
"""

import math
from typing import Any

import keras
from keras import ops

from capslib.capsules.routing import Trace, check_routing, route
from capslib.capsules.squashing import Tensor, check_k, vsquash

register = keras.saving.register_keras_serializable(package="capslib")


@register
class PrimaryCapsules(keras.Layer):
    """A stride-2 convolution whose channels are read as `types` vectors at every position.

    (B, H, W, channels) -> (B, H', W', types, dimensions). The input may itself be capsules.
    """

    def __init__(
        self, types: int, dimensions: int = 8, kernel_size: int = 3, k: float = 0.5, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_k(k)
        self.types, self.dimensions, self.k = types, dimensions, k
        self.conv = keras.layers.Conv2D(types * dimensions, kernel_size, strides=2)

    def build(self, shape: tuple) -> None:
        self.conv.build((*shape[:3], math.prod(shape[3:])))

    def call(self, features: Tensor) -> Tensor:
        grid = features.shape[1:3]
        features = ops.reshape(features, (-1, *grid, math.prod(features.shape[3:])))
        return self.as_capsules(self.conv(features))

    def as_capsules(self, maps: Tensor) -> Tensor:
        vectors = ops.reshape(maps, (-1, *maps.shape[1:3], self.types, self.dimensions))
        return vsquash(vectors, self.k)

    def compute_output_shape(self, shape: tuple) -> tuple:
        maps = self.conv.compute_output_shape((*shape[:3], math.prod(shape[3:])))
        return (*maps[:3], self.types, self.dimensions)


@register
class ClassCapsules(keras.Layer):
    """Every child votes for every class, and routing combines the votes.

    (B, ..., E) -> (B, J, D)
    """

    def __init__(
        self,
        classes: int = 2,
        dimensions: int = 16,
        iterations: int = 3,
        coupling: str = "sigmoid",
        k: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_routing(iterations, coupling, k)
        self.classes, self.dimensions = classes, dimensions
        self.iterations, self.coupling, self.k = iterations, coupling, k

    def build(self, shape: tuple) -> None:
        children, child_dimensions = math.prod(shape[1:-1]), shape[-1]
        # A parent adds up I votes: this spread keeps the sum from saturating its squash.
        spread = 1 / math.sqrt(children * self.dimensions)
        self.kernel = self.add_weight(
            name="kernel",
            shape=(children, self.classes, self.dimensions, child_dimensions),  # the W_ij
            initializer=keras.initializers.RandomNormal(stddev=spread),
        )

    def call(self, children: Tensor) -> Tensor:
        return self.trace(children).outputs[-1]

    def trace(self, children: Tensor) -> Trace:
        votes = ops.einsum("ijde,bie->bijd", self.kernel, self.flatten(children))  # û = W_ij u_i
        return route(votes, self.iterations, self.coupling, self.k)

    def flatten(self, children: Tensor) -> Tensor:
        """(B, ..., E) -> (B, I, E)"""
        return ops.reshape(children, (-1, self.kernel.shape[0], self.kernel.shape[3]))

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (shape[0], self.classes, self.dimensions)


def mask(capsules: Tensor, labels: Tensor) -> Tensor:
    """Zero all but each image's own class, for the decoder: (B, J, D), (B,) -> (B, J·D)."""
    _, classes, dimensions = capsules.shape
    keep = ops.one_hot(ops.cast(labels, "int32"), classes, dtype=ops.dtype(capsules))
    return ops.reshape(capsules * ops.reshape(keep, (-1, classes, 1)), (-1, classes * dimensions))

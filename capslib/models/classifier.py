"""What `models.build` returns: a Keras model from uint8 images to one length a class."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

from capslib import edits
from capslib.capsules import ClassCapsules, Trace, length, mask
from capslib.capsules.own import register
from capslib.capsules.squashing import Tensor, as_floats
from capslib.errors import InputError
from capslib.models.guarded import Guarded

RECONSTRUCTION = 0.392  # the decoder's weight in the loss, as the paper's Table 3 implies


@register
class Classifier(Guarded):
    """uint8 (B, size, size, 1) -> (B, J) in [0, 1]. Its `encoder` also takes floats, 0 to 255."""

    def __init__(self, encoder: keras.Model, threshold: float = 0.5, **kwargs: Any) -> None:
        super().__init__(encoder, **kwargs)
        self.threshold = threshold

    def call(self, images: Tensor, training: bool = False) -> Tensor:
        return self.encode(images, training)

    def encode(self, images: Tensor, training: bool = False) -> Tensor:
        """The encoder's output. In a capsule network, the class capsules: (B, J, D)."""
        self.check_images(images)
        return as_floats(self.encoder(images, training=training))

    def score(self, images: np.ndarray) -> np.ndarray:
        """Each class's share of the total length: (B, J). Of two classes, the second's: (B,)."""
        edits.refuse_replaced()
        images = np.asarray(images)
        if images.shape == (self.size, self.size, 1):  # one image, as `read_image` returns it
            return self.score(images[None])[0]
        self.check_images(images)  # raised here, an error is not wrapped in Keras's own
        if len(images) == 1:  # sooner done than traced
            return shares(np.asarray(self(images)))
        return shares(
            self.predict(images, verbose=0) if len(images) else np.ones((0, self.classes))
        )

    def classify(self, images: np.ndarray) -> np.ndarray:
        """The class numbers: (B,). Of two classes, 1 where the score is above the threshold."""
        scores = self.score(images)
        return (scores > self.threshold).astype(int) if self.classes == 2 else scores.argmax(-1)

    def get_config(self) -> dict:
        # The layers are stored too, so that a saved model outlives changes to its function.
        networks = {part.name: keras.saving.serialize_keras_object(part) for part in self.layers}
        return {"name": self.name, "threshold": self.threshold, **networks}


@register
class CapsuleClassifier(Classifier):
    """Its outputs are the class capsules' lengths divided by k. A decoder is optional."""

    def __init__(
        self,
        encoder: keras.Model,
        decoder: keras.Model | None = None,
        reconstruction: float = RECONSTRUCTION,
        ceiling: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.decoder, self.reconstruction, self.ceiling = decoder, reconstruction, ceiling
        self.redrawing = None if decoder is None else keras.metrics.Mean(name="reconstruction")

    @property
    def k(self) -> float:
        """The greatest length of a class capsule. Below 0.9, the margin loss could not be met."""
        routers = [layer for layer in layers_of(self.encoder) if isinstance(layer, ClassCapsules)]
        last = routers[-1] if routers else self.encoder.layers[-1]
        return float(self.ceiling or getattr(last, "k", 1))

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        """Given (images, labels), it also returns each image's share of the decoder's loss."""
        images, labels = inputs if isinstance(inputs, tuple) else (inputs, None)
        capsules = self.encode(images, training)
        lengths = length(capsules) / self.k
        if self.decoder is None or labels is None:
            return lengths
        redrawn = as_floats(self.decoder(mask(capsules, labels), training=training))
        errors = ops.square(redrawn - ops.cast(images, ops.dtype(redrawn)) / 255)
        losses = self.reconstruction * ops.mean(errors, axis=(1, 2, 3))
        self.add_loss(ops.mean(losses))
        return lengths, losses

    def trace(self, images: np.ndarray) -> Trace:
        """Every iteration of the last routing, for these images."""
        edits.refuse_replaced()
        self.check_images(images)
        routers = [layer for layer in self.encoder.layers if hasattr(layer, "trace")]
        if not routers:
            raise InputError(f"No layer of {self.name} has a `trace`, as ClassCapsules does")
        children = keras.Model(self.encoder.input, routers[-1].input)(images, training=False)
        return routers[-1].trace(as_floats(children))

    # The decoder needs the labels, which Keras does not pass to `call`. JAX adds a state.
    def train_step(self, *args: Any) -> Any:
        return super().train_step(*args[:-1], with_labels(args[-1]))

    def test_step(self, *args: Any) -> Any:
        return super().test_step(*args[:-1], with_labels(args[-1]))

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        return super().compute_loss(x, y, keras.tree.flatten(y_pred)[0], sample_weight, training)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> dict:
        lengths, *losses = keras.tree.flatten(y_pred)
        if losses and self.redrawing is not None:
            self.redrawing.update_state(losses[0])
        return super().compute_metrics(x, y, lengths, sample_weight)

    def get_config(self) -> dict:
        return super().get_config() | {
            "reconstruction": self.reconstruction,
            "ceiling": self.ceiling,
        }


def shares(lengths: np.ndarray) -> np.ndarray:
    """From a model's outputs to its scores."""
    if (lengths < 0).any():
        raise InputError('Some probabilities are below 0. Is activation="softmax" missing?')
    lengths = lengths.astype("float64") + 1e-300  # all zeros are a tie
    result = lengths / lengths.sum(axis=1, keepdims=True)
    return result[:, 1] if result.shape[1] == 2 else result


def with_labels(batch: tuple) -> tuple:
    images, labels, weights = keras.utils.unpack_x_y_sample_weight(batch)
    return (images, labels), labels, weights


def layers_of(model: keras.Model) -> Iterator[keras.Layer]:
    """Its layers, and those of the models inside it."""
    for layer in model.layers:
        yield from layers_of(layer) if isinstance(layer, keras.Model) else [layer]

"""Keras's own methods, with the checks and defaults that a model of uint8 images needs."""

import json
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from capslib import edits
from capslib.capsules.squashing import Tensor, as_floats
from capslib.errors import InputError


class Guarded(keras.Model):
    train_function_rank = test_function_rank = 1  # of the labels that each was traced for
    probe_when_saved = "null"  # as JSON, which Keras does not track
    input_dtype = "uint8"  # which converters read

    def __init__(self, encoder: keras.Model, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)  # floats are refused, and never rounded
        self.encoder, self.built = encoder, True

    def build(self, input_shape: tuple) -> None:
        """Its layers are built already. Keras notes the shape, for converters."""

    @property
    def size(self) -> int:
        return self.encoder.input_shape[1]

    @property
    def classes(self) -> int:
        return self.encoder.output_shape[1]

    def check_images(self, images: Tensor) -> None:
        dtype = keras.backend.standardize_dtype(images.dtype)
        if dtype != "uint8":
            raise InputError(
                f"images must be uint8 grey levels from 0 to 255, which the model scales itself. "
                f"Received: {dtype}. For values in [0, 1], use (255 * x).round().astype('uint8')."
            )
        expected = (self.size, self.size, 1)
        if tuple(images.shape[1:]) != expected:
            raise InputError(f"each image must have shape {expected}. Received: {images.shape[1:]}")

    def checked_labels(self, labels: Any, function: str) -> Any:
        if labels is None:  # they are inside a tf.data.Dataset or the like
            return None
        labels = np.asarray(labels)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        if labels.shape[1:] == (self.classes,):
            valid = ((labels >= 0) & (labels <= 1)).all()
        else:
            valid = labels.ndim == 1 and np.isin(labels, range(self.classes)).all()
        if not valid:
            raise InputError(
                f"labels must be class numbers from 0 to {self.classes - 1}, or rows of "
                f"{self.classes} zeros and ones. Received: shape {labels.shape}, with the values "
                f"{np.unique(labels)[:12].tolist()}"
            )
        if labels.ndim != getattr(self, f"{function}_rank"):  # or Keras traces for an unknown rank
            setattr(self, f"{function}_rank", labels.ndim)
            setattr(self, function, None)
        return labels.astype("int32" if labels.ndim == 1 else "float32")

    def fit(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        edits.refuse_replaced()
        history = super().fit(x, self.checked_labels(y, "train_function"), *args, **kwargs)
        if not np.isfinite(history.history.get("loss", [])).all():
            raise InputError(
                "The loss is not a finite number. Look for a division by zero in your own parts, "
                'a network that ends without activation="softmax", too high a learning rate, or '
                f"a label outside 0 to {self.classes - 1}"
            )
        return history

    def make_train_function(self, force: bool = False) -> None:
        if not self.optimizer.built:  # TensorFlow traces a step twice if it creates variables
            self.optimizer.build(self.trainable_variables)
        super().make_train_function(force)

    def evaluate(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().evaluate(x, self.checked_labels(y, "test_function"), *args, **kwargs)

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """A short last batch is filled up, since each size of batch is compiled anew."""
        arrays, batch = keras.tree.flatten(x), batch_size or 32
        count = len(arrays[0]) if all(isinstance(each, np.ndarray) for each in arrays) else 0
        if count <= batch or count % batch == 0:
            return super().predict(x, batch_size, *args, **kwargs)
        repeats = -count % batch
        filled = keras.tree.map_structure(lambda each: np.concatenate([each, each[:repeats]]), x)
        outputs = super().predict(filled, batch_size, *args, **kwargs)
        return keras.tree.map_structure(lambda each: each[:count], outputs)

    def summary(self, *args: Any, expand_nested: bool = True, **kwargs: Any) -> None:
        super().summary(*args, expand_nested=expand_nested, **kwargs)

    def export(self, filepath: Any, *args: Any, **kwargs: Any) -> Any:
        images = keras.InputSpec("uint8", (None, self.size, self.size, 1), name="images")
        return super().export(filepath, *args, **{"input_signature": [images]} | kwargs)

    def save(self, filepath: Any, *args: Any, **kwargs: Any) -> Any:
        if str(filepath).lower().endswith((".h5", ".hdf5")):
            raise InputError("The old .h5 format cannot hold this model. End the name in .keras")
        return super().save(filepath, *args, **kwargs)

    def probe(self) -> np.ndarray:
        """The encoder's outputs for two fixed patterns, by which `load` notices an edit."""
        y, x = np.mgrid[: self.size, : self.size] / self.size
        patterns = np.stack([np.cos(13 * x) * np.sin(3 * y), np.sin(40 * x * y)])[..., None]
        plain = keras.Model(self.encoder.input, self.encoder.output)  # nothing to compile
        return np.asarray(as_floats(plain(128 + 100 * patterns, training=False)))

    def save_assets(self, folder: str) -> None:
        probe = {"outputs": self.probe().tolist(), "tolerance": self.rounding()}
        Path(folder, "probe.json").write_text(json.dumps(probe))

    def load_assets(self, folder: str | None) -> None:
        if folder and Path(folder, "probe.json").exists():
            self.probe_when_saved = Path(folder, "probe.json").read_text()

    def rounding(self) -> float:
        """How far rounding can move an output: a GPU multiplies with 10 bits, as half floats do."""
        halves = any("16" in layer.compute_dtype for layer in self.encoder.layers)
        return 5e-2 if halves else 1e-2 if on_accelerator() else 2e-4

    def compile_from_config(self, config: dict) -> None:
        if config["optimizer"] is None:  # Keras can save such a model, but fails to load it
            self.compile(**keras.saving.deserialize_keras_object(config))
        else:
            super().compile_from_config(config)

    @classmethod
    def from_config(cls, config: dict) -> "Guarded":
        return cls(**keras.saving.deserialize_keras_object(config))

    def _symbolic_build(self, iterator: Any = None, data_batch: tuple | None = None) -> None:
        # On several devices, Keras builds from the mean of their batches, which is not uint8.
        # A Keras without this method never calls it.
        if data_batch is not None:
            data_batch = (ops.cast(data_batch[0], "uint8"), *data_batch[1:])
        super()._symbolic_build(iterator, data_batch)


def on_accelerator() -> bool:
    return any(not name.lower().startswith("cpu") for name in keras.distribution.list_devices())

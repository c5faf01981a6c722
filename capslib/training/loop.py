"""The training loop. It is given the training and validation images, and never the test set."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import pandas as pd
from tqdm import tqdm

from capslib import evaluation, models
from capslib.data import Split
from capslib.errors import InputError
from capslib.files import atomic
from capslib.models.classifier import shares
from capslib.training.recipes import Recipe

Epoch = tuple[np.ndarray, np.ndarray, np.ndarray]  # images, labels, and each one's weight
SAVE_EVERY = 10  # seconds. On a GPU, a checkpoint can take as long as an epoch


def fit(
    model: models.Classifier,
    train: Split,
    val: Split,
    recipe: Recipe,
    seed: int,
    checkpoint: Path,
    more_columns: Callable[[], dict[str, float]] = dict,
) -> pd.DataFrame:
    """Train, keep the epoch with the best validation AUC, set the threshold; return the history.

    `more_columns` is called after each epoch. What it returns is recorded, and chooses nothing.
    """
    model.optimizer.build(model.trainable_variables)
    # Dropout's random state is a variable too, so a resumed run equals an unbroken one.
    state = [*(v for layer in model.layers for v in layer.variables), *model.optimizer.variables]
    history, best = restore(checkpoint, state) if checkpoint.exists() else ([], [])
    if history:
        print(f"Resuming {model.name} after epoch {len(history)}.")

    validation, steps = validation_set(val, recipe), steps_of(train, recipe)
    criterion = "augmented validation AUC" if recipe.augmentation else "validation AUC"
    with progress_bar(model.name, steps * len(history), steps * recipe.epochs) as bar:
        tick = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: bar.update())
        started, saved = time.perf_counter(), -math.inf
        for images, labels, weights in epochs(train, recipe, seed, done=len(history)):
            logs = model.fit(
                images,
                labels,
                sample_weight=weights,
                batch_size=recipe.batch_size,
                shuffle=False,
                callbacks=[tick],
                verbose=0,
            ).history
            row = {"epoch": len(history) + 1} | {name: value for name, (value,) in logs.items()}
            row |= more_columns() | validate(model, *validation)
            for prefix in ("", "val_") if "reconstruction" in row else ():
                row[f"{prefix}margin"] = row[f"{prefix}loss"] - row[f"{prefix}reconstruction"]
            if all(row["val_auc"] >= earlier["val_auc"] for earlier in history):
                best = model.get_weights()
            history.append(row | {"seconds": round(time.perf_counter() - started, 2)})
            if time.perf_counter() - saved > SAVE_EVERY or len(history) == recipe.epochs:
                store(checkpoint, state, history, best)
                saved = time.perf_counter()
            best_auc = max(row["val_auc"] for row in history)
            bar.set_postfix_str(f"epoch {len(history)}, best {criterion} {best_auc:.3f}")
            started = time.perf_counter()

    model.set_weights(best)
    if recipe.tune_threshold and model.classes == 2:
        model.threshold = evaluation.best_threshold(validation[1], model.score(validation[0]))
    return pd.DataFrame(history)


def validate(
    model: models.Classifier, images: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    """The validation columns of the history, from one pass over the images."""
    if getattr(model, "decoder", None) is None:
        lengths, parts = model.predict(images, verbose=0), {}
    else:
        lengths, redrawing = model.predict((images, labels), verbose=0)
        parts = {"val_reconstruction": float(redrawing.mean())}
    scores = shares(lengths)
    loss = np.mean(weights * np.asarray(model.loss(labels, keras.ops.convert_to_tensor(lengths))))
    return parts | {
        "val_loss": float(loss) + sum(parts.values()),
        "val_accuracy": float(np.mean(lengths.argmax(axis=1) == labels)),
        "val_auc": evaluation.auc(labels, scores),
    }


def steps_of(train: Split, recipe: Recipe) -> int:
    return math.ceil(len(train) / recipe.batch_size)


def epochs(train: Split, recipe: Recipe, seed: int, done: int) -> Iterator[Epoch]:
    """The remaining epochs. Each is augmented while the one before it trains."""
    with ThreadPoolExecutor(1) as thread:
        waiting = []
        for epoch in range(done + 1, recipe.epochs + 1):
            rng = np.random.default_rng([seed, epoch])
            waiting.append(thread.submit(epoch_of, train, recipe, rng))
            if len(waiting) == 2:
                yield waiting.pop(0).result()
        yield from (last.result() for last in waiting)


def epoch_of(train: Split, recipe: Recipe, rng: np.random.Generator) -> Epoch:
    """The first images fill up the last batch, so that Keras traces for one size of batch."""
    rows = np.resize(rng.permutation(len(train)), steps_of(train, recipe) * recipe.batch_size)
    images = augmented(train.images[rows], recipe, rng)
    return images, train.labels[rows], weights_of(train.labels, recipe)[rows]


def validation_set(val: Split, recipe: Recipe) -> Epoch:
    """With augmentation, add a changed copy: plain images reward a model that reads framing."""
    images, labels = val.images, val.labels
    if recipe.augmentation:
        changed = augmented(images.copy(), recipe, np.random.default_rng(0))
        images, labels = np.concatenate([images, changed]), np.tile(labels, 2)
    return images, labels, weights_of(labels, recipe)


def augmented(images: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> np.ndarray:
    changed = np.asarray(recipe.augmentation(images, rng)) if recipe.augmentation else images
    if (changed.dtype, changed.shape) != (images.dtype, images.shape):
        raise InputError(
            f"An augmentation must return uint8 images of the shape that it gets, {images.shape}. "
            f"Received: {changed.dtype}, {changed.shape}"
        )
    return changed


def weights_of(labels: np.ndarray, recipe: Recipe) -> np.ndarray:
    counts = np.bincount(labels)
    balanced = len(labels) / (np.count_nonzero(counts) * counts[labels])
    return (balanced if recipe.balance else np.ones(len(labels))).astype("float32")


def progress_bar(name: str, done: int, total: int) -> tqdm:
    layout = "{desc} {percentage:3.0f}% |{bar:20}| {elapsed}<{remaining}{postfix}"
    # A notebook paints stderr red.
    return tqdm(
        desc=name, initial=done, total=total, file=sys.stdout, bar_format=layout, mininterval=0.5
    )


def store(checkpoint: Path, state: list, history: list[dict], best: list[np.ndarray]) -> None:
    with atomic(checkpoint) as draft:
        arrays = [variable.numpy() for variable in state] + best
        np.savez(draft, *arrays, history=json.dumps(history))


def restore(checkpoint: Path, state: list) -> tuple[list[dict], list[np.ndarray]]:
    with np.load(checkpoint) as stored:
        arrays = [stored[f"arr_{index}"] for index in range(len(stored) - 1)]
        history = json.loads(stored["history"].item())
    for variable, array in zip(state, arrays, strict=False):
        variable.assign(array)
    return history, arrays[len(state) :]

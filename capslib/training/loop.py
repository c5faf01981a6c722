"""The training loop. It is given the training and validation images, and never the test set."""

import json
import math
import sys
import time
from pathlib import Path

import keras
import numpy as np
import pandas as pd
from tqdm import tqdm

from capslib import evaluation, models
from capslib.data import Split
from capslib.files import atomic
from capslib.training.recipes import Recipe


def fit(
    model: models.Classifier, train: Split, val: Split, recipe: Recipe, seed: int, checkpoint: Path
) -> pd.DataFrame:
    """Train, keep the epoch with the best validation AUC, set the threshold; return the history."""
    steps = math.ceil(len(train) / recipe.batch_size)
    models.compile_model(model, model.loss, recipe.optimizer(steps * recipe.epochs))
    model.optimizer.build(model.trainable_variables)
    # Dropout's random state is a variable too, so a resumed run equals an unbroken one.
    random_states = [v for layer in model.layers for v in layer.variables if "seed" in v.name]
    state = [*model.weights, *random_states, *model.optimizer.variables]
    history, best = restore(checkpoint, state) if checkpoint.exists() else ([], [])
    if history:
        print(f"Resuming {model.name} after epoch {len(history)}.")

    val_images, val_labels = validation_set(val, recipe)
    criterion = "augmented validation AUC" if recipe.augmentation else "validation AUC"
    with progress_bar(model.name, steps * len(history), steps * recipe.epochs) as bar:
        tick = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: bar.update())
        for epoch in range(len(history) + 1, recipe.epochs + 1):
            started = time.perf_counter()
            images, labels, weights = epoch_of(train, recipe, np.random.default_rng([seed, epoch]))
            logs = model.fit(
                images,
                labels,
                sample_weight=weights,
                batch_size=recipe.batch_size,
                shuffle=False,
                callbacks=[tick],
                verbose=0,
            ).history
            scores = model.score(val_images)
            val_auc = evaluation.auc(val_labels, scores)
            if all(val_auc >= earlier["val_auc"] for earlier in history):
                best = model.get_weights()
            history.append(
                {
                    "epoch": epoch,
                    "loss": logs["loss"][0],
                    "accuracy": logs["accuracy"][0],
                    "val_accuracy": float(np.mean((scores > 0.5) == val_labels)),
                    "val_auc": val_auc,
                    "seconds": round(time.perf_counter() - started, 2),
                }
            )
            store(checkpoint, state, history, best)
            best_auc = max(row["val_auc"] for row in history)
            bar.set_postfix_str(f"epoch {epoch}, best {criterion} {best_auc:.3f}")

    model.set_weights(best)
    if recipe.tune_threshold:
        model.threshold = evaluation.best_threshold(val_labels, model.score(val_images))
    return pd.DataFrame(history)


def epoch_of(train: Split, recipe: Recipe, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """One epoch's images, labels and weights. The first images fill up the last batch."""
    count = math.ceil(len(train) / recipe.batch_size) * recipe.batch_size
    rows = np.resize(rng.permutation(len(train)), count)
    images, labels = train.images[rows], train.labels[rows]
    if recipe.augmentation:
        images = recipe.augmentation(images, rng)
    class_weights = len(train) / (2 * np.bincount(train.labels)) if recipe.balance else np.ones(2)
    return images, labels, class_weights[labels].astype("float32")


def validation_set(val: Split, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """With augmentation, add a changed copy: plain images reward a model that reads framing."""
    if not recipe.augmentation:
        return val.images, val.labels
    changed = recipe.augmentation(val.images, np.random.default_rng(0))
    return np.concatenate([val.images, changed]), np.tile(val.labels, 2)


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

"""A finished run, and the folder that stores it."""

import hashlib
import json
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from capslib import evaluation, models, results
from capslib.data import Dataset, Split
from capslib.errors import InputError
from capslib.files import as_text, atomic

FORMAT = 1
# metrics.json is written last and removed first: a folder that has it is complete.
FILES = ("metrics.json", "checkpoint.npz", "model.keras", "history.csv", "scores.csv", "seen.npy")


class Run:
    """Opens a folder that `train` wrote, or a shipped model by its name."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        if folder in results.CHECKPOINTS and not (self.folder / "run.json").exists():
            self.folder = results.RUNS / results.CHECKPOINTS[str(folder)]
        if not (self.folder / "run.json").is_file():
            shipped = ", ".join(results.CHECKPOINTS)
            raise InputError(f"{folder} is not a run folder with a run.json, nor one of {shipped}")
        if not (self.folder / "metrics.json").is_file():
            raise InputError(f"{folder} is unfinished. Repeat its training command to resume it")
        self.record = read_json(self.folder / "run.json")
        if self.record.get("format") != FORMAT:
            raise InputError(f"{folder} was not written by this or an earlier capslib. Upgrade it")
        self.metrics = read_json(self.folder / "metrics.json")

    def __repr__(self) -> str:
        return f"Run({self.record['settings']['model']} on {self.record['data']['title']})"

    @cached_property
    def model(self) -> models.Classifier:
        return models.load(self.folder / "model.keras")

    @property
    def history(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / "history.csv")

    @property
    def scores(self) -> pd.DataFrame:
        """split, file, label and score of each validation and test image."""
        return pd.read_csv(self.folder / "scores.csv", dtype={"file": str}, keep_default_na=False)

    def report(self) -> pd.DataFrame:
        """The main metrics with their 95% intervals, as text."""
        return pd.DataFrame({side: evaluation.report(self.metrics[side]) for side in self.metrics})

    def evaluate(self, xrays: Dataset) -> dict:
        """Metrics on another data set's test images, provided that they are new to the model."""
        self.check_held_out(xrays, "test")
        scores = self.model.score(xrays.test.images)
        return evaluation.metrics(xrays.test.labels, scores, self.model.threshold)

    def check_held_out(self, xrays: Dataset, side: str) -> None:
        split, trained_on = xrays.splits[side], self.record["data"]
        for collection, scheme in xrays.origins.items():
            if trained_on["origins"].get(collection, scheme) != scheme:
                raise InputError(
                    f"{trained_on['name']} and {xrays.name} split the same patients differently, "
                    f"so {xrays.name}'s {side} images are not held out from this model"
                )
        known = np.isin(digests(split.images), np.load(self.folder / "seen.npy"))
        if known.any():
            raise InputError(
                f"{known.sum()} of {xrays.name}'s {side} images, such as "
                f"{split.names[known][0]}, were used to train or choose this model"
            )


def finish(
    folder: Path, record: dict, model: models.Classifier, history: pd.DataFrame, xrays: Dataset
) -> None:
    """Score the held-out images and write everything that a `Run` reads."""
    tables = {side: score_table(model, xrays.splits[side], side) for side in ("val", "test")}
    metrics = {
        side: evaluation.metrics(table.label, table.score, model.threshold)
        for side, table in tables.items()
    }

    models.compile_model(model, model.loss, optimizer=None)  # its state would triple the file
    with atomic(folder / "model.keras") as draft:
        model.save(draft)
    for name, table in (("history.csv", history), ("scores.csv", pd.concat(tables.values()))):
        with atomic(folder / name) as draft:
            table.to_csv(draft, index=False)
    with atomic(folder / "seen.npy") as draft:
        np.save(draft, np.union1d(digests(xrays.train.images), digests(xrays.val.images)))
    outcome = {
        "threshold": model.threshold,
        "best_epoch": int(history.epoch[history.val_auc == history.val_auc.max()].iloc[-1]),
        "parameters": sum(int(np.prod(weight.shape)) for weight in model.trainable_weights),
    }
    write_json(folder / "run.json", record | outcome)
    write_json(folder / "metrics.json", metrics)
    (folder / "checkpoint.npz").unlink()


def score_table(model: models.Classifier, split: Split, side: str) -> pd.DataFrame:
    files, scores = list(map(as_text, split.names)), model.score(split.images)
    return pd.DataFrame({"split": side, "file": files, "label": split.labels, "score": scores})


def digests(images: np.ndarray) -> np.ndarray:
    """Eight bytes an image: enough to recognise it, and nothing of what it shows."""
    hashes = b"".join(hashlib.sha256(image.tobytes()).digest()[:8] for image in images)
    return np.frombuffer(hashes, dtype="<u8")


def read_json(path: Path) -> dict:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def write_json(path: Path, content: dict) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(content, indent=1) + "\n")

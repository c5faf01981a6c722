"""Does every architecture train on this device, and agree with the CPU? Which form is faster?"""

import time
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np

from capslib import data, models, training
from capslib.errors import check_choice
from capslib.fast import accelerate
from capslib.training.run import read_json, write_json

NAMES = (*models.PAPER_NAMES, "compact-caps", "cnn")
EPOCHS, IMAGES, BATCH = 3, 256, 32
TOLERANCE = 0.01  # a GPU's TF32 multiplies with 10 bits


def check(names: Sequence[str], out: Path, width: float) -> tuple[str, list[str]]:
    """Write the report, and return it with the names that failed."""
    for name in names:
        check_choice("model", name, NAMES)
    software = f"{keras.backend.backend()}, Keras {keras.__version__}"
    setting = f"{training.device()}, {software}, width {width:g}"
    stored = read_json(out / "measured.json") if (out / "measured.json").exists() else {}
    rows = stored.setdefault(setting, {})
    split = data.phantoms.dataset(train=IMAGES, val=2, test=2).train
    for name in names or NAMES:
        if name not in rows:
            print(f"Checking {name}", flush=True)
            rows[name] = measure(name, split, width)
            write_json(out / "measured.json", stored)

    lines = [
        f"# {setting}\n\nSynthetic phantoms, seed 0, {EPOCHS} epochs of {IMAGES} images.\n",
        "| Model | First and last loss | Plain step, ms | Accelerated | From the CPU | Passed |",
        "|---|---|---|---|---|---|",
    ]
    for name, row in rows.items():
        figures = "{first:.3f}, {last:.3f} | {plain:.1f} | {fast:.1f} | {error:.1e}".format(**row)
        lines.append(f"| `{name}` | {figures} | {'yes' if passed(row) else 'NO'} |")
    report = "\n".join(lines) + "\n"
    (out / "report.md").write_text(report, encoding="utf-8")
    return report, [name for name, row in rows.items() if not passed(row)]


def passed(row: dict) -> bool:
    return row["last"] < row["first"] and row["error"] < TOLERANCE


def measure(name: str, split: data.Split, width: float) -> dict[str, float]:
    row, errors, some = {}, [], split.images[:8]
    for form in ("fast", "plain"):
        keras.utils.set_random_seed(0)
        model = models.build(name, width=width, fast=False)
        if form == "fast":
            accelerate(model, even_on_gpu=True)
        losses = model.fit(split.images, split.labels, BATCH, EPOCHS, verbose=0).history["loss"]
        with keras.device("cpu:0"):
            twin = models.build(name, width=width, fast=False)
            twin.set_weights(model.get_weights())
            expected = np.asarray(twin(some))
        errors.append(np.abs(model.predict(some, verbose=0) - expected).max())
        row[form] = step_time(model, split)
    return row | {"first": losses[0], "last": losses[-1], "error": float(np.max(errors))}


def step_time(model: models.Classifier, split: data.Split) -> float:
    """In milliseconds, from an epoch long enough that starting it hardly counts."""
    steps, seconds = 2, 0.0
    while seconds < 0.4:
        steps *= 4
        rows = np.arange(steps * BATCH) % len(split)
        images, labels, started = split.images[rows], split.labels[rows], time.perf_counter()
        model.fit(images, labels, BATCH, verbose=0)
        seconds = time.perf_counter() - started
    return 1000 * seconds / steps

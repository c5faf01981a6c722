"""Time one model in this process and print JSON: python -m benchmarks.one_model NAME FORM."""

import json
import resource
import sys

import numpy as np

from benchmarks.baseline import baseline_of
from benchmarks.timing import first_and_median
from capslib import models
from capslib.data import phantoms


def main(name: str, form: str) -> None:
    images = np.stack([phantoms.draw(seed=seed).image for seed in range(32)])
    labels = np.arange(32) % 2
    model = models.build(name)
    if form != "capslib":
        model = baseline_of(model, xla=form == "xla")
    # A line as each is ready, so that the caller can give up on a very slow training step.
    for task, work in {
        "infer": lambda: model.predict_on_batch(images),
        "train": lambda: model.train_on_batch(images, labels),
    }.items():
        first, median = first_and_median(work)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
        print(json.dumps({task: median, f"first_{task}": first, "peak": gigabytes}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Run a grid of experiments, and keep what the tables need: settings, histories and scores."""

import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from capslib import data, results
from capslib.errors import InputError
from capslib.files import atomic
from capslib.training.grid import Experiment
from capslib.training.run import Run, score_table
from capslib.training.start import train

# A model from these sets is also scored against RSNA's true labels, on the sides that it never saw.
RSNA_SIDES = {"gwcmc": ("train", "val", "test"), "rsna-paper-mix": ("test",)}


def reproduce(experiments: Sequence[Experiment], out: Path) -> None:
    """Training happens in the cache, where a broken run resumes. Finished runs go to `out`."""
    load = cache(data.load)
    finished = results.names(out)
    for experiment in experiments:
        if experiment.name in finished:
            check_same(experiment, out)
    waiting = [experiment for experiment in experiments if experiment.name not in finished]
    print(f"{len(experiments) - len(waiting)} of {len(experiments)} runs are already finished.")

    for name in sorted({experiment.data for experiment in waiting}):
        load(name)  # missing data should stop the grid now, not hours in
        if name in RSNA_SIDES:
            load("rsna")

    for experiment in waiting:
        print(experiment.name)
        xrays, epochs, seed = load(experiment.data), experiment.epochs, experiment.seed
        run = train(experiment.model, xrays, experiment.recipe, epochs=epochs, seed=seed)
        tables = [run.scores]
        for side in RSNA_SIDES.get(experiment.data, ()):
            run.check_held_out(load("rsna"), side)
            tables.append(score_table(run.model, load("rsna").splits[side], "rsna"))
        publish(run, pd.concat(tables), out / experiment.name)


def check_same(experiment: Experiment, out: Path) -> None:
    stored = results.record(experiment.name, out)["settings"]["recipe"]
    if (stored["name"], stored["epochs"]) != (experiment.recipe, experiment.epochs):
        raise InputError(
            f"{out / experiment.name} has another recipe or epochs. Choose a new folder"
        )


def publish(run: Run, scores: pd.DataFrame, folder: Path) -> None:
    with atomic(folder / "scores.csv") as draft:
        scores.to_csv(draft, index=False)
    ships_model = folder.name in results.CHECKPOINTS.values()
    model = ["model.keras", "seen.npy", "metrics.json"] if ships_model else []
    # run.json marks a finished result, so it comes last.
    for file in ["history.csv", *model, "run.json"]:
        with atomic(folder / file) as draft:
            shutil.copyfile(run.folder / file, draft)

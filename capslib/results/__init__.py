"""The reference results. Only per-image scores are stored, so every metric is recomputed."""

import json
from pathlib import Path

import pandas as pd

from capslib import evaluation
from capslib.errors import check_choice

RUNS = Path(__file__).parent / "runs"
# The runs that ship with their model. Seed 0 is a convention, not a choice among seeds.
CHECKPOINTS = {"compact-caps": "beyond_gwcmc_compact-caps_0", "cnn": "beyond_gwcmc_cnn_0"}


def names(folder: Path = RUNS) -> list[str]:
    """Each run's name is group_data_model_seed."""
    return sorted(path.parent.name for path in folder.glob("[!.]*/run.json"))


def record(name: str, folder: Path = RUNS) -> dict:
    """The run's settings, data, threshold, versions and device."""
    check_choice("run", name, names(folder))
    return json.loads((folder / name / "run.json").read_bytes())


def history(name: str, folder: Path = RUNS) -> pd.DataFrame:
    check_choice("run", name, names(folder))
    return pd.read_csv(folder / name / "history.csv")


def scores(name: str, folder: Path = RUNS) -> pd.DataFrame:
    """split, file, label and score. The split is val, test, or another data set's name."""
    check_choice("run", name, names(folder))
    return pd.read_csv(folder / name / "scores.csv", keep_default_na=False)


def table(folder: Path = RUNS) -> pd.DataFrame:
    """One row for each run and split, with the entries of `evaluation.metrics`."""
    rows = []
    for name in names(folder):
        run, epochs = record(name, folder), history(name, folder)
        about = {
            "run": name,
            "group": name.partition("_")[0],
            "data": run["data"]["name"],
            "title": run["data"]["title"],
            "model": run["settings"]["model"],
            "recipe": run["settings"]["recipe"]["name"],
            "seed": run["settings"]["seed"],
            "epochs": len(epochs),
            "minutes": epochs.seconds.sum() / 60,
            **{key: run[key] for key in ("best_epoch", "threshold", "parameters", "device")},
        }
        for split, scored in scores(name, folder).groupby("split", sort=False):
            measured = evaluation.metrics(scored.label, scored.score, run["threshold"])
            rows.append({**about, "split": split, "images": len(scored), **measured})
    return pd.DataFrame(rows)


def paper() -> pd.DataFrame:
    """The paper's tables, as printed and as text, under our names for its data and models."""
    printed = pd.read_csv(Path(__file__).parent / "paper.csv", dtype=str)
    model = printed.model.str.lower().replace("capsnet+maxpooling", "capsnet-maxpool")
    return printed.assign(model=model, dataset=printed.dataset.str.lower())

"""The experiments behind docs/results.md, declared before they were run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from capslib import models, results
from capslib.errors import InputError

SEEDS = (0, 1, 2)
BEYOND_EPOCHS = 50


@dataclass(frozen=True)
class Experiment:
    group: str
    data: str
    model: str
    recipe: str = "paper"
    epochs: int = 10
    seed: int = 0

    @property
    def name(self) -> str:
        return f"{self.group}_{self.data}_{self.model}_{self.seed}"


def laptop() -> list[Experiment]:
    """What two cores can do in an afternoon."""

    def as_paper(data: str, names: list[str], seed: int = 0) -> list[Experiment]:
        return [
            Experiment("paper", data, name, epochs=3 if name == "capsnet" else 10, seed=seed)
            for name in names
        ]

    thirteen = ["s-cccapsule", "cnn", *reversed(models.PAPER_NAMES)]
    experiments = [
        *(
            Experiment("beyond", "gwcmc", name, "course", BEYOND_EPOCHS, seed)
            for name in ("compact-caps", "cnn")
            for seed in SEEDS
        ),
        *(run for seed in SEEDS for run in as_paper("gwcmc", ["s-cccapsule"], seed)),
        *as_paper("rsna-paper-mix", ["s-cccapsule"]),
        *as_paper("mendeley", ["s-cccapsule", "cnn", "e8scc"]),
        *as_paper("rsna", thirteen),
        *as_paper("gwcmc", thirteen),
        *(Experiment("course", "gwcmc", name, "course") for name in ("s-cccapsule", "e8scc")),
    ]
    return list(dict.fromkeys(experiments))


def full() -> list[Experiment]:
    """The paper's 12 × 3 grid, for a GPU, at its own epochs or, where it prints none, at 150."""
    return [
        Experiment("full", row.dataset, row.model, epochs=int(row.epochs), seed=seed)
        for seed in SEEDS
        for row in results.paper().fillna({"epochs": "150"}).itertuples()
    ]


PRESETS = {"laptop": laptop, "full": full}


def select(
    preset: str, patterns: Sequence[str] = (), epochs: int | None = None
) -> list[Experiment]:
    """The preset's experiments whose names match, in the order of the patterns."""
    chosen: list[Experiment] = []
    for pattern in patterns or ["*"]:
        matches = [run for run in PRESETS[preset]() if fnmatchcase(run.name, pattern)]
        if not matches:
            raise InputError(f"No run of the {preset} preset matches {pattern!r}. Try --list")
        chosen += matches
    return [run if epochs is None else replace(run, epochs=epochs) for run in dict.fromkeys(chosen)]

"""How to train: the paper's way, and ours."""

from dataclasses import dataclass

import keras

from capslib.errors import check_count
from capslib.fast.adam import FusedAdam
from capslib.training.augmentation import Augmentation


@dataclass(frozen=True)
class Recipe:
    name: str
    learning_rate: float
    epochs: int = 10
    batch_size: int = 32
    schedule: bool = False  # warm up, then follow a cosine down to zero
    weight_decay: float | None = None
    balance: bool = False  # give both classes the same total weight in the loss
    augmentation: Augmentation | None = None
    tune_threshold: bool = False  # otherwise 0.5: the longer capsule wins

    def __post_init__(self) -> None:
        check_count("epochs", self.epochs)
        check_count("batch_size", self.batch_size)

    def optimizer(self, steps: int) -> keras.Optimizer:
        rate = self.learning_rate
        if self.schedule:
            warm_up = steps // 20
            rate = keras.optimizers.schedules.CosineDecay(
                rate / 100, steps - warm_up, warmup_target=rate, warmup_steps=warm_up
            )
        return FusedAdam(rate, weight_decay=self.weight_decay)


RECIPES = {
    "paper": Recipe("paper", learning_rate=1e-4),
    "course": Recipe(
        "course",
        learning_rate=2e-3,
        schedule=True,
        weight_decay=0.2,
        balance=True,
        augmentation=Augmentation(),
        tune_threshold=True,
    ),
}

"""The paper's twelve architectures and our four by name, or a network of your own."""

from capslib.models.building import ARCHITECTURES, NAMES, PAPER_NAMES, build, compile_model
from capslib.models.classifier import CapsuleClassifier, Classifier
from capslib.models.feeding import switch_off_autotuning
from capslib.models.saved import load

switch_off_autotuning()

__all__ = [
    "ARCHITECTURES",
    "NAMES",
    "PAPER_NAMES",
    "CapsuleClassifier",
    "Classifier",
    "build",
    "compile_model",
    "load",
]

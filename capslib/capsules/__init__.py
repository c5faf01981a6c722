"""The mathematics of capsules, in its plain form."""

from capslib.capsules.layers import ClassCapsules, PrimaryCapsules, mask
from capslib.capsules.losses import LOSSES, crossentropy_loss, margin_loss
from capslib.capsules.routing import COUPLINGS, Trace, couple, route
from capslib.capsules.squashing import length, squash, vsquash

__all__ = [
    "COUPLINGS",
    "LOSSES",
    "ClassCapsules",
    "PrimaryCapsules",
    "Trace",
    "couple",
    "crossentropy_loss",
    "length",
    "margin_loss",
    "mask",
    "route",
    "squash",
    "vsquash",
]

"""The mathematics of capsules, in its plain form."""

from capslib.capsules.routing import COUPLINGS, Trace, couple, route
from capslib.capsules.squashing import length, squash, vsquash

__all__ = ["COUPLINGS", "Trace", "couple", "length", "route", "squash", "vsquash"]

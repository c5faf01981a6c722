"""The library behind the course on capsule networks for chest X-rays."""

import importlib
import logging
import os
from typing import Any

__version__ = "0.4.0"

# TensorFlow reads these once, when it is imported.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # students may share a card
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the same, for JAX
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")  # reuse memory between steps
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # it slows S-CCCapsule: docs/performance.md

# One trace for each model and shape is intended, so TensorFlow's warning would be noise.
logging.getLogger("tensorflow").addFilter(lambda record: "retracing" not in record.getMessage())


def __getattr__(name: str) -> Any:
    # Keras takes seconds to import, so `capslib --help` and data preparation go without it.
    if name in ("route", "squash", "vsquash"):
        return getattr(importlib.import_module("capslib.capsules"), name)
    raise AttributeError(f"module 'capslib' has no attribute {name!r}")

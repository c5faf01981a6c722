"""Reads a built model as a list of steps, for diagrams and tables.

Layers are recognised by the name of their class, so that importing `plots` does not load Keras.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

Layer = Any  # a keras.Layer
FOLDED = ("Scale", "BatchNormalization", "ReLU")  # shown as part of the step before them


@dataclass(eq=False)
class Step:
    label: str
    kind: str  # image, convolution, capsules, classes, decoder or other
    shape: tuple[int, ...]  # of its output, for one image
    parameters: int  # trainable
    sources: list["Step"] = field(default_factory=list, repr=False)
    skip: bool = False  # the image is appended to its output


def steps_of(model: Layer) -> list[Step]:
    """Every step from the image to the decoder. A step comes after all that feed it."""
    image, *layers = model.encoder.layers
    steps = [Step("image", "image", image.output.shape[1:], 0)]
    made_by = {image.output.name: steps[0]}
    for layer in layers:
        inputs = layer.input if isinstance(layer.input, list) else [layer.input]
        sources, shape = [made_by[tensor.name] for tensor in inputs], inputs[0].shape
        is_stem = type(layer).__name__ == "Stem"
        for part in layer.layers if is_stem else [layer]:
            shape = part.compute_output_shape(shape) if is_stem else part.output.shape
            if type(part).__name__ in FOLDED:
                sources[0].shape = tuple(shape[1:])
                sources[0].parameters += _count(part)
                continue
            skip = getattr(part, "skip", False)
            steps.append(Step(*_describe(part), tuple(shape[1:]), _count(part), sources, skip))
            sources = [steps[-1]]
        made_by[layer.output.name] = sources[0]
    if (decoder := getattr(model, "decoder", None)) is not None:
        shape = decoder.output_shape[1:]
        steps.append(Step("decoder", "decoder", shape, _count(decoder), [steps[-1]]))
    return steps


def layer_table(model: Layer) -> pd.DataFrame:
    """A row for each step, with its output's shape and its trainable parameters."""
    rows = [(s.label + " + skip" * s.skip, s.shape, s.parameters) for s in steps_of(model)]
    return pd.DataFrame(rows, columns=["step", "output", "parameters"])


def _count(layer: Layer) -> int:
    return sum(math.prod(weight.shape) for weight in layer.trainable_weights)


def _describe(layer: Layer) -> tuple[str, str]:
    """The label and the kind."""
    match type(layer).__name__:
        case "Block":
            return _describe(layer.conv)
        case "Conv2D":
            return f"{_window(layer)} conv {layer.filters}", "convolution"
        case "PrimaryCapsules":
            return f"{_window(layer.conv)} primary capsules", "capsules"
        case "ClassCapsules" | "FastClassCapsules":
            return f"class capsules, {layer.coupling} routing", "classes"
        case "MaxPooling2D":
            return "max pool", "other"
        case "Dense":
            return f"dense {layer.units}", "other"
        case name:
            return name.lower(), "other"


def _window(conv: Layer) -> str:
    return "×".join(map(str, conv.kernel_size))

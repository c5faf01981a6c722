"""Run a Keras model's layers in order, and give each the chance of a faster form.

A faster form may put its work off, as a `Deferred` value, and do it together with the next layer's.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import layers, ops, tree

from capslib.capsules import ClassCapsules, PrimaryCapsules
from capslib.capsules.squashing import Tensor
from capslib.fast import dense, routing, winograd
from capslib.fast.block import Block
from capslib.fast.recognising import (
    RELU_OR_NONE,
    Deferred,
    is_1x1,
    is_plain_conv,
    is_stock,
    tensor_of,
)
from capslib.fast.table import Table


class Step(NamedTuple):
    layer: Any
    args: tuple  # these three hold symbolic tensors
    kwargs: dict
    outputs: Any


class Graph(NamedTuple):
    input: Tensor
    output: Tensor
    steps: list[Step]

    @classmethod
    def of(cls, model: keras.Model) -> "Graph | None":
        """None unless the model is a plain graph of layers, with one input and one output."""
        if not type(model).__module__.startswith("keras") or not model.built:
            return None
        ends = [getattr(model, name, ()) for name in ("inputs", "outputs")]
        if [len(end) for end in ends] != [1, 1] or None in model.inputs[0].shape[1:]:
            return None
        if not isinstance(model, keras.Sequential) and tree.is_nested(model.output):
            return None
        steps = []

        def record(layer: Any, *args: Any, **kwargs: Any) -> Any:
            steps.append(Step(layer, args, kwargs, layer(*args, **kwargs)))
            return steps[-1].outputs

        bare = keras.Model(model.inputs[0], model.outputs[0])
        copy = keras.models.clone_model(
            bare, clone_function=lambda same: same, call_function=record
        )
        # Versions of Keras differ on what a fixed `training` argument does to the other layers.
        if any("training" in step.kwargs for step in steps):
            return None
        return cls(copy.inputs[0], copy.outputs[0], steps)


def forward(
    graph: Graph, plain: Callable, inputs: Any, training: bool | None = None, mask: Any = None
) -> Tensor:
    """Stands in for the model's `call`, which is `plain`."""
    shape = None if tree.is_nested(inputs) else tuple(inputs.shape[1:])
    if shape != graph.input.shape[1:] or mask is not None:
        return plain(inputs, training=training, mask=mask)
    if inputs.shape[0] == 1 and not training:  # one image would not repay the compiling
        return plain(inputs, training=training)
    read = tree.flatten([graph.output, *((step.args, step.kwargs) for step in graph.steps)])
    readers = Counter(map(id, read))
    # Whole grey levels have no gradient, and only they can be looked up in a table.
    is_levels = ops.dtype(inputs) == "uint8"
    values: dict[int, Any] = {id(graph.input): ops.cast(inputs, graph.input.dtype)}
    if is_levels and graph.input.ndim == 4 and graph.input.shape[3] == 1:
        values[id(graph.input)] = Table.of(inputs, graph.input.dtype, bool(training))

    for step in graph.steps:
        args, kwargs = tree.map_structure(lambda x: values.get(id(x), x), (step.args, step.kwargs))
        result = None
        if len(args) == 1 and not kwargs and is_stock(step.layer, graph.input.dtype):
            result = faster(step.layer, args[0], bool(training), is_levels)
        if result is None:
            args, kwargs = tree.map_structure(tensor_of, (args, kwargs))
            result = step.layer(*args, **kwargs)  # Keras hands `training` down by itself
        if isinstance(result, Block) and readers[id(step.outputs)] > 1:
            result = result.tensor  # or each reader would update the batch statistics
        values.update(zip(map(id, tree.flatten(step.outputs)), tree.flatten(result), strict=True))
    return tensor_of(values[id(graph.output)])


def faster(layer: keras.Layer, inputs: Any, training: bool, is_levels: bool) -> Any:
    """The layer's output by a faster form, or None if it has none."""
    first, *others = tree.flatten(inputs)
    if isinstance(first, Deferred) and (result := first.then(layer, others)) is not None:
        return result
    if is_1x1(layer):
        return Block.of(layer, tensor_of(first), training, may_pool=is_levels)
    if is_plain_conv(layer) and layer.activation in RELU_OR_NONE:
        products = winograd.convolve(layer, tensor_of(first), training)
        return None if products is None else Block(layer, products, training, is_levels)
    if type(layer) is PrimaryCapsules:
        return routing.primary_capsules(layer, tensor_of(first), training)
    if type(layer) is ClassCapsules:
        return routing.class_capsules(layer, tensor_of(first))
    if type(layer) is layers.Dense:
        return dense.wide(layer, tensor_of(first))
    return None

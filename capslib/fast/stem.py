"""The stem as a look-up table, followed by fused blocks.

A 1×1 convolution sees one pixel, and a grey pixel has 256 possible values. Until neighbours
first meet, the stem is therefore a table with 256 rows: compute that, then look each pixel up.
This is exact for whole grey levels only, and gives no gradient to the image.
"""

from functools import reduce
from itertools import product

import keras
from keras import ops
from keras.layers import MaxPooling2D

from capslib.capsules import PrimaryCapsules
from capslib.capsules.squashing import Tensor
from capslib.fast.block import convolve, fast_block, is_block
from capslib.fast.compiling import compiled

LEVELS = 256


def fast_stem(layers: list, image: Tensor, training: bool) -> Tensor:
    """What a `Stem` of these layers computes from an image (B, H, W, 3) in [0, 1]."""
    steps = list(layers)

    def take(kind: type) -> keras.Layer | None:
        """Remove the next step, if it is of this kind."""
        return steps.pop(0) if steps and isinstance(steps[0], kind) else None

    def finish_block(block: keras.Layer, maps: Tensor) -> Tensor:
        factor = image.shape[1] // maps.shape[1]
        shrunk = ops.average_pool(image, factor, factor)
        return fast_block(block, maps, shrunk, training, pool=take(MaxPooling2D) is not None)

    levels = ops.cast(ops.round(image[..., 0] * 255), "int32")
    shares = histogram(levels, ops.dtype(image)) if training else None
    table = greys = ops.cast(ops.tile(ops.arange(LEVELS)[:, None], (1, 3)), ops.dtype(image)) / 255
    while steps and is_block(steps[0]):
        block = steps.pop(0)
        table = fast_block(block, convolve(block, table), greys, training, shares=shares)
    one_block = len(steps) == len(layers) - 1

    if primary := take(PrimaryCapsules):
        # Each tap of its convolution turns the table into another: look those up, and add.
        kernel = ops.reshape(primary.conv.kernel, (-1, *primary.conv.kernel.shape[2:]))
        maps = sum_of_rows(ops.matmul(table, kernel), taps(levels, primary.conv.kernel_size[0]))
        features = primary.as_capsules(maps + primary.conv.bias)
    elif one_block and take(MaxPooling2D):
        # After one block a channel only rises or only falls with the grey level, so its largest
        # value is at the window's brightest or darkest pixel. That is again a sum of rows.
        rises = ops.cast(table[-1] >= table[0], ops.dtype(table))
        tables = ops.stack([table * rises, table * (1 - rises)])
        extremes = [reduce(pick, taps(levels, 2)) for pick in (ops.maximum, ops.minimum)]
        if steps and is_block(steps[0]):
            block = steps.pop(0)
            features = finish_block(block, sum_of_rows(convolve(block, tables), extremes))
        else:
            features = sum_of_rows(tables, extremes)
    else:
        features = sum_of_rows(table[None], [levels])

    while steps:
        step = steps.pop(0)
        if is_block(step):
            features = finish_block(step, convolve(step, features))
        else:
            features = step(features, training=training)
    return features


def histogram(levels: Tensor, dtype: str) -> Tensor:
    """The share of the batch's pixels at each grey level: (256, 1)."""
    levels = ops.ravel(levels)
    counts = ops.cast(ops.segment_sum(ops.ones_like(levels), levels, LEVELS), dtype)
    return counts[:, None] / ops.sum(counts)


@compiled
def sum_of_rows(tables: Tensor, levels: list[Tensor]) -> Tensor:
    """Σ_t tables[t][levels[t]]: (T, 256, C) and T × (B, H, W) -> (B, H, W, C)."""
    return sum(ops.take(tables[t], at, axis=0) for t, at in enumerate(levels))


def taps(levels: Tensor, side: int) -> list[Tensor]:
    """For each position in a side × side window of stride 2, the pixels that it passes over."""
    height, width = (pixels - side + 1 for pixels in levels.shape[1:])
    positions = product(range(side), range(side))
    return [levels[:, y : y + height : 2, x : x + width : 2] for y, x in positions]

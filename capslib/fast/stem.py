"""The stem as a look-up table.

A 1×1 convolution sees one pixel, and a grey pixel has 256 possible values. Until the first
pooling, the stem is therefore a table with 256 rows: compute that, then look each pixel up.
This is exact for whole grey levels only, and gives no gradient to the image.
"""

from functools import partial, reduce

import keras
from keras import ops

from capslib.capsules.squashing import Tensor

LEVELS = 256


def look_up(blocks: list, image: Tensor, pool: bool, training: bool) -> Tensor:
    """Apply 1×1 `blocks`, and then 2×2 max pooling if `pool`, to (B, H, W, 3) in [0, 1]."""
    dtype = ops.dtype(image)
    levels = ops.cast(ops.round(image[..., 0] * 255), "int32")
    shares = None
    if training:
        counts = ops.segment_sum(ops.ones_like(ops.ravel(levels)), ops.ravel(levels), LEVELS)
        shares = ops.cast(counts, dtype) / ops.cast(ops.sum(counts), dtype)

    greys = ops.cast(ops.arange(LEVELS), dtype) / 255
    table = greys = ops.tile(ops.reshape(greys, (1, 1, LEVELS, 1)), (1, 1, 1, 3))
    for block in blocks:
        table = block.apply(table, greys, partial(normalise, block.norm, shares))
    table = ops.reshape(table, (LEVELS, -1))

    if not pool:
        return rows(table, levels)
    height, width = (side - side % 2 for side in levels.shape[1:])
    corners = [levels[:, y:height:2, x:width:2] for y in (0, 1) for x in (0, 1)]
    return reduce(ops.maximum, [rows(table, corner) for corner in corners])


def rows(table: Tensor, levels: Tensor) -> Tensor:
    return ops.take(table, levels, axis=0)


def normalise(norm: keras.layers.BatchNormalization, shares: Tensor, table: Tensor) -> Tensor:
    """Batch normalisation in which each row counts as often as its grey level occurs."""
    if shares is None or not norm.trainable:
        return norm(table, training=False)
    mean = ops.sum(shares[:, None] * table, axis=(0, 1, 2))
    variance = ops.sum(shares[:, None] * ops.square(table - mean), axis=(0, 1, 2))
    for moving, now in ((norm.moving_mean, mean), (norm.moving_variance, variance)):
        moving.assign(moving * norm.momentum + now * (1 - norm.momentum))
    return (table - mean) * ops.rsqrt(variance + norm.epsilon) * norm.gamma + norm.beta

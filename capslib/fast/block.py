"""A stem block as one matrix product and one fused pass, with the pooling that follows it."""

import keras
from keras import ops

from capslib.capsules.squashing import Tensor
from capslib.fast.compiling import compiled


def is_block(layer: keras.Layer) -> bool:
    return hasattr(layer, "norm")


def convolve(block: keras.Layer, features: Tensor) -> Tensor:
    """The block's 1×1 convolution, without its bias."""
    products = ops.matmul(ops.reshape(features, (-1, features.shape[-1])), block.conv.kernel[0, 0])
    return ops.reshape(products, (-1, *features.shape[1:-1], block.conv.filters))


def fast_block(
    block: keras.Layer,
    maps: Tensor,
    image: Tensor,
    training: bool,
    shares: Tensor | None = None,
    pool: bool = False,
) -> Tensor:
    """All that follows `convolve`, on maps (B, H, W, C) or on a table (256, C) with `shares`."""
    conv, norm = block.conv, block.norm
    weights = [weight[:] for weight in (conv.bias, norm.gamma, norm.beta)]
    moving = [norm.moving_mean, norm.moving_variance]
    learning = training and norm.trainable
    statistics = None if learning else [weight[:] for weight in moving]

    is_table = len(maps.shape) == 2  # too small to repay compiling
    maps, statistics = (finish if is_table else finish_compiled)(
        maps, weights, statistics, shares, norm.epsilon, block.norm_first, pool
    )
    if learning:
        for average, now in zip(moving, statistics, strict=True):
            average.assign(average * norm.momentum + now * (1 - norm.momentum))
    if not block.skip:
        return maps
    return ops.concatenate([maps, ops.max_pool(image, 2, 2) if pool else image], axis=-1)


def finish(
    maps: Tensor,
    weights: list[Tensor],
    statistics: list[Tensor] | None,
    shares: Tensor | None,
    epsilon: float,
    norm_first: bool,
    pool: bool,
) -> tuple[Tensor, list[Tensor]]:
    """Bias, ReLU, batch normalisation and pooling. Without `statistics`, the batch's are used."""
    bias, gamma, beta = weights
    maps = maps + bias if norm_first else ops.relu(maps + bias)
    mean, variance = statistics or moments(ops.reshape(maps, (-1, maps.shape[-1])), shares)
    scale = gamma * ops.rsqrt(variance + epsilon)
    maps = maps * scale + (beta - mean * scale)
    maps = ops.relu(maps) if norm_first else maps
    if pool:
        height, width = maps.shape[1] // 2, maps.shape[2] // 2
        shape = (-1, height, 2, width, 2, maps.shape[3])
        maps = ops.max(ops.reshape(maps[:, : 2 * height, : 2 * width], shape), axis=(2, 4))
    return maps, [mean, variance]


finish_compiled = compiled(finish)


def moments(rows: Tensor, shares: Tensor | None) -> list[Tensor]:
    def average(values: Tensor) -> Tensor:
        return ops.mean(values, axis=0) if shares is None else ops.sum(shares * values, axis=0)

    mean = average(rows)
    # The variance is least at the mean, so its gradient through the mean is zero.
    return [mean, average(ops.square(rows - ops.stop_gradient(mean)))]

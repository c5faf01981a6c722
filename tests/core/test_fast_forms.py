"""The fast forms compute the same function as the plain ones, from the same weights."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from capslib import models
from capslib.data import phantoms
from capslib.fast.adam import FusedAdam


@pytest.fixture
def float64():
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    yield
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")


def pair(name, size):
    """Both forms with the same random weights, negative batch-norm scales among them."""
    rng = np.random.default_rng(0)
    forms = [models.build(name, size=size, width=0.125, fast=fast) for fast in (False, True)]
    weights = [
        rng.uniform(0.5, 2, w.shape) if w.name == "moving_variance"
        else rng.normal(size=w.shape) if w.ndim == 1
        else 2 * w.numpy()
        for w in forms[0].weights
    ]  # fmt: skip
    for model in forms:
        model.set_weights(weights)
        for state in (v for v in model.variables if "seed" in v.name):
            state.assign([7, 0])  # the same dropout masks
    return forms


def step(model, images, labels):
    with tf.GradientTape() as tape:
        lengths = model((images, labels), training=True)
        loss = model.compute_loss(y=labels, y_pred=lengths)
    return lengths, tape.gradient(loss, model.trainable_weights)


# e3scc has every kind of branch that the larger ensembles have. 23 px pools unevenly.
@pytest.mark.parametrize(
    ("name", "size"),
    [*((name, 24) for name in models.PAPER_NAMES[:8]), ("e3scc", 23), ("iscc", 23)],
)
def test_outputs_gradients_and_statistics_agree(float64, name, size):
    images = np.stack([phantoms.draw(size, seed).image for seed in range(4)])
    images[0, :8], images[1, :8] = 0, 255  # flat areas make ties in pooling
    labels = np.array([0, 1, 1, 0])
    plain, fast = pair(name, size)
    before = [weight.numpy() for weight in plain.non_trainable_weights]

    assert_allclose(fast(images), plain(images), rtol=1e-9)
    (expected, plain_gradients), (lengths, gradients) = (
        step(model, images, labels) for model in (plain, fast)
    )
    assert lengths.dtype == tf.float64
    assert_allclose(lengths, expected, rtol=1e-9)
    largest = max(np.abs(gradient).max() for gradient in plain_gradients)
    assert largest > 1e-4
    for ours, theirs in zip(gradients, plain_gradients, strict=True):
        assert_allclose(tf.convert_to_tensor(ours), theirs, rtol=1e-7, atol=1e-10 * largest)
    statistics = zip(fast.non_trainable_weights, plain.non_trainable_weights, before, strict=True)
    for ours, theirs, old in statistics:
        assert_allclose(ours, theirs, rtol=1e-9)
        assert not np.allclose(ours, old)


def test_a_frozen_stem_keeps_its_statistics():
    images = np.stack([phantoms.draw(24, seed).image for seed in range(2)])
    plain, fast = pair("capsnet-maxpool", 24)
    plain.trainable = fast.trainable = False
    before = fast.get_weights()
    assert_allclose(fast(images, training=True), plain(images), rtol=1e-3)
    assert all(map(np.array_equal, before, fast.get_weights()))


def test_only_the_plain_form_has_a_gradient_to_the_image():
    image = tf.constant(phantoms.draw(24).image[None], "float32")
    gradients = []
    for model in pair("lscapsnet", 24):
        with tf.GradientTape() as tape:
            tape.watch(image)
            capsules = model.encoder(image)
        gradients.append(tape.gradient(capsules, image))
    assert np.abs(gradients[0]).max() > 0
    assert gradients[1] is None


@pytest.mark.parametrize("options", [{}, {"weight_decay": 0.1}, {"amsgrad": True}])
def test_fused_adam_takes_the_same_steps(options):
    ends = []
    for kind in (keras.optimizers.Adam, FusedAdam):
        rng = np.random.default_rng(0)
        variable = keras.Variable(rng.normal(size=20), dtype="float32")
        optimizer = kind(keras.optimizers.schedules.CosineDecay(0.1, 10), **options)
        for _ in range(8):
            optimizer.apply([tf.constant(rng.normal(size=20), "float32")], [variable])
        ends.append(variable.numpy())
    assert_allclose(ends[1], ends[0], atol=2e-5)

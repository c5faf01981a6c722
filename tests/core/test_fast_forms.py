"""The fast forms compute the same function as the plain ones, from the same weights."""

from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from numpy.testing import assert_allclose

from capslib import capsules, models
from capslib.data import phantoms
from capslib.fast import accelerate, adam, compiling, recognising, routing, table, winograd


@pytest.fixture
def float64(monkeypatch):
    monkeypatch.setattr(compiling, "LARGE", 1000)  # so that small models take both ways
    monkeypatch.setattr(winograd, "MOVING", {"training": 1, "inference": 1})
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    yield
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")


def pair(name, size, **options):
    """Both forms with the same random weights, negative batch-norm scales among them."""
    rng = np.random.default_rng(0)
    options |= {"width": 0.125} if isinstance(name, str) else {}
    forms = [models.build(name, size=size, fast=fast, **options) for fast in (False, True)]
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
        lengths = keras.tree.flatten(model((images, labels), training=True))[0]
        loss = model.compute_loss(y=labels, y_pred=lengths)
    return lengths, tape.gradient(loss, model.trainable_weights)


def block(maps, **options):
    return layers.BatchNormalization()(
        layers.Conv2D(8, 1, **{"activation": "relu"} | options)(maps)
    )


def own(stem, images, classes):
    return capsules.ClassCapsules(classes)(capsules.PrimaryCapsules(2)(stem(images)))


def read_twice(images):
    maps = block(layers.Conv2D(4, 3)(images))
    return layers.MaxPooling2D()(maps) + layers.AveragePooling2D(2)(maps)


def one_block_used_twice(images):
    conv, norm = layers.Conv2D(4, 1, activation="relu"), layers.BatchNormalization()
    return norm(conv(layers.Conv2D(4, 3)(norm(conv(layers.Conv2D(4, 3)(images))))))


OWN_STEMS = {
    "a convolution in front": lambda x: layers.MaxPooling2D()(block(layers.Conv2D(3, 3)(x))),
    "pooling after two blocks": lambda x: layers.MaxPooling2D()(block(block(x))),
    "unrecognised settings": lambda x: layers.MaxPooling2D(3, 2)(
        layers.ReLU(max_value=1)(block(block(x, activation="tanh"), strides=2))
    ),
    "no bias, and a penalty": lambda x: block(
        block(layers.MaxPooling2D()(block(x)), use_bias=False), activity_regularizer="l2"
    ),
    "a result that is read twice": read_twice,
    "shared layers": one_block_used_twice,
}


# e3scc has every kind of branch that the larger ensembles have. 23 px pools unevenly.
@pytest.mark.parametrize(
    ("name", "size"),
    [
        *((name, 24) for name in models.PAPER_NAMES[:7]),
        ("e3scc", 23),
        ("iscc", 23),
        *(pytest.param(partial(own, stem), 16, id=about) for about, stem in OWN_STEMS.items()),
    ],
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


@pytest.mark.parametrize(
    ("size", "taps", "stride", "padding"),
    [
        (20, 9, 2, "valid"),
        (19, 9, 2, "valid"),
        (13, 3, 1, "same"),
        (11, 4, 1, "same"),
        (14, 5, 1, "valid"),
    ],
)
def test_winograds_convolution_is_the_direct_one(float64, size, taps, stride, padding):
    conv = layers.Conv2D(24, taps, stride, padding, use_bias=False)
    maps = np.random.default_rng(0).normal(size=(2, size, size, 20))
    expected = conv(maps)
    assert_allclose(winograd.convolve(conv, tf.constant(maps), False), expected, atol=1e-10)


def test_a_step_is_traced_once(monkeypatch):
    traces, step = [], keras.Model.train_step
    monkeypatch.setattr(keras.Model, "train_step", lambda *args: traces.append(1) or step(*args))
    model = models.build("cnn", size=20, width=0.1)
    model.fit(np.zeros((4, 20, 20, 1), "uint8"), [0, 1, 0, 1], verbose=0)
    assert traces == [1]


def test_a_frozen_stem_keeps_its_statistics():
    images = np.stack([phantoms.draw(24, seed).image for seed in range(2)])
    plain, fast = pair("capsnet-maxpool", 24)
    plain.trainable = fast.trainable = False
    before = fast.get_weights()
    assert_allclose(fast(images, training=True), plain(images), rtol=1e-3)
    assert all(map(np.array_equal, before, fast.get_weights()))


def test_the_gradient_to_the_image_is_the_plain_one(float64):
    image = tf.constant(np.stack([phantoms.draw(24).image] * 2) // 16 * 16.0)  # with many ties
    gradients = []
    for model in pair("iscc", 24):
        with tf.GradientTape() as tape:
            tape.watch(image)
            outputs = model.encoder(image)
        gradients.append(tape.gradient(outputs, image))
    assert np.abs(gradients[0]).max() > 0
    assert_allclose(gradients[1], gradients[0], rtol=1e-7, atol=1e-15)


@pytest.fixture
def forms_used(monkeypatch):
    used = set()
    for module, name in ((routing, "vote_and_route"), (table, "sum_of_rows_compiled")):
        form = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, f=form, n=name: used.add(n) or f(*a))
    return used


def test_the_fast_forms_know_the_capsule_files_as_they_are():
    assert recognising.capsule_hash() == recognising.CAPSULE_HASH


def test_an_own_network_gains_until_the_capsule_files_are_edited(forms_used, monkeypatch):
    model, images = models.build(partial(own, block), size=16), np.zeros((2, 16, 16, 1), "uint8")
    model(images)
    assert forms_used == {"vote_and_route", "sum_of_rows_compiled"}
    forms_used.clear()
    monkeypatch.setattr(recognising, "CAPSULE_HASH", "as before an edit")
    model(images)
    assert "vote_and_route" not in forms_used


def test_one_image_is_scored_as_in_a_batch_with_nothing_traced_or_compiled(forms_used):
    images = np.stack([phantoms.draw(16, seed).image for seed in range(2)])
    _, model = pair(partial(own, block), 16)
    alone = [model.score(image) for image in images]
    assert (forms_used, model.predict_function) == (set(), None)
    assert_allclose(alone, model.score(images), atol=1e-5)
    assert forms_used


def test_any_keras_model_gains_and_is_saved_plain(forms_used, tmp_path):
    stack = [layers.Conv2D(8, 1), capsules.PrimaryCapsules(2), capsules.ClassCapsules(3)]
    model = keras.Sequential([keras.Input((12, 12, 1)), *stack, layers.Dropout(0.5)])
    images = np.random.default_rng(0).random((2, 12, 12, 1), "float32")
    expected = model(images)
    assert_allclose(accelerate(model)(images), expected, atol=1e-6)
    assert forms_used == {"vote_and_route"}
    assert (model(images, training=True).numpy() == 0).any()
    model.save(tmp_path / "model.keras")
    assert_allclose(keras.saving.load_model(tmp_path / "model.keras")(images), expected, atol=1e-6)


def test_adam_takes_the_public_way_in_a_keras_without_the_private_names(monkeypatch):
    monkeypatch.setattr(adam, "PRIVATE", ("_absent",))
    monkeypatch.setattr(tf.raw_ops, "ResourceApplyAdam", None)
    variable, optimizer = keras.Variable([1.0]), keras.optimizers.Adam(0.5)
    adam.fuse(optimizer)
    optimizer.apply([tf.constant([3.0])], [variable])
    assert_allclose(variable, 0.5, rtol=1e-4)


@pytest.mark.parametrize("options", [{}, {"weight_decay": 0.1}, {"amsgrad": True}])
def test_fused_adam_takes_the_same_steps(options):
    ends = []
    for change in (id, adam.fuse):
        rng = np.random.default_rng(0)
        variable = keras.Variable(rng.normal(size=20), dtype="float32")
        optimizer = keras.optimizers.Adam(
            keras.optimizers.schedules.CosineDecay(0.1, 10), **options
        )
        change(optimizer)
        for _ in range(8):
            optimizer.apply([tf.constant(rng.normal(size=20), "float32")], [variable])
        ends.append(variable.numpy())
    assert_allclose(ends[1], ends[0], atol=2e-5)

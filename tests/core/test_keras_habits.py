"""What Keras users expect of any model, and models that earlier versions saved."""

import tarfile
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from capslib import models, training
from capslib.data import phantoms
from capslib.errors import InputError

SMALL = {"size": 20, "width": 0.125}


@pytest.fixture(scope="module")
def images():
    return np.stack([phantoms.draw(20, seed).image for seed in range(4)])


@pytest.fixture(scope="module")
def model():
    return models.build("compact-caps", **SMALL, decoder="sabour")


@pytest.mark.parametrize("name", ["s-cccapsule", "escc", "cnn"])
def test_export_and_conversion_to_litert(name, images, tmp_path):
    keras.utils.set_random_seed(0)
    model = models.build(name, size=20, width=0.25)
    model.set_weights([2 * weight for weight in model.get_weights()])
    expected = np.asarray(model(images))
    assert np.ptp(expected, axis=0).max() > 1e-4
    model.export(tmp_path / "exported", verbose=False)
    exported = tf.saved_model.load(tmp_path / "exported")
    assert_allclose(exported.serve(images), expected, atol=1e-5)
    model.export(tmp_path / "model.tflite", format="litert", verbose=False)
    converted = [
        (tmp_path / "model.tflite").read_bytes(),
        tf.lite.TFLiteConverter.from_saved_model(str(tmp_path / "exported")).convert(),
        tf.lite.TFLiteConverter.from_keras_model(model).convert(),
    ]
    for content in converted:
        lite = tf.lite.Interpreter(model_content=content)
        lite.allocate_tensors()
        lite.set_tensor(lite.get_input_details()[0]["index"], images[:1])
        lite.invoke()
        assert_allclose(
            lite.get_tensor(lite.get_output_details()[0]["index"]), expected[:1], atol=1e-5
        )


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_trains_and_reopens(policy):
    xrays = phantoms.dataset(20, train=32, val=8, test=8)
    keras.config.set_dtype_policy(policy)
    try:
        run = training.train("lscapsnet", xrays, epochs=3, width=0.05)
    finally:
        keras.config.set_dtype_policy("float32")
    assert run.history.loss.iloc[-1] < run.history.loss.iloc[0]
    stored = run.scores.query("split == 'test'").score
    assert_allclose(training.Run(run.folder).model.score(xrays.test.images), stored, atol=1e-3)


def test_labels_of_every_shape_in_turn(model, images):
    labels, start = np.array([0, 1, 1, 0]), model.get_weights()
    losses = []
    for form in (labels, labels[:, None], np.eye(2)[labels], labels.tolist()):
        model.set_weights(start)
        losses.append(model.fit(images, form, verbose=0).history["loss"][0])
    assert_allclose(losses, losses[0], rtol=1e-5)


@pytest.mark.parametrize("labels", [[1, 2, 2, 2], [-1, 1, 1, -1], [0, 0.5, 1, 1], list("abab")])
def test_labels_that_are_no_classes_are_refused(model, images, labels):
    for use in (model.fit, model.evaluate):
        with pytest.raises(InputError, match="class numbers from 0 to 1"):
            use(images, np.array(labels))


def test_such_labels_inside_a_dataset_are_refused_too(images):
    batches = tf.data.Dataset.from_tensor_slices((images, [1, 2, 2, 2])).batch(4)
    with pytest.raises(InputError, match="a label outside 0 to 1"):
        models.build("cnn", **SMALL).fit(batches, verbose=0, shuffle=False)


def test_one_image_gets_one_score(model, images):
    assert model.score(images[2]) == pytest.approx(model.score(images)[2], abs=1e-6)
    assert model.classify(images[2]).shape == ()


@pytest.mark.filterwarnings("ignore:Skipping variable loading")  # of the optimiser
def test_h5_is_refused_and_weights_files_work(model, images, tmp_path):
    with pytest.raises(InputError, match=r"\.keras"):
        model.save(tmp_path / "model.h5")
    model.save_weights(tmp_path / "model.weights.h5")
    other = models.build("compact-caps", **SMALL, decoder="sabour")
    other.load_weights(tmp_path / "model.weights.h5")
    assert_allclose(other(images), model(images), atol=1e-6)


@pytest.mark.filterwarnings("ignore:Skipping variable loading")  # those that were never trained
def test_models_of_format_1_open_whole(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1-models.tar.xz")) as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    files, images = sorted(tmp_path.glob("*.keras")), np.load(tmp_path / "images.npy")
    assert len(files) == 6
    for file in files:
        model = models.load(file, fast=False)
        assert_allclose(model(images), np.load(file.with_suffix(".npy")), rtol=1e-4)
    assert model.optimizer.iterations == 1  # s-cccapsule was saved after one step
    assert np.abs(model.optimizer.variables[-1]).max() > 0


def test_predict_meets_one_size_of_batch_and_returns_a_row_for_each_image(model):
    images = np.random.default_rng(0).integers(256, size=(11, 20, 20, 1), dtype="uint8")
    labels, sizes = np.arange(11) % 2, []
    note = keras.callbacks.LambdaCallback(
        on_predict_batch_end=lambda batch, logs: sizes.append(len(logs["outputs"][0]))
    )
    found = model.predict((images, labels), 4, verbose=0, callbacks=[note])
    assert sizes == [4, 4, 4]
    for part, expected in zip(found, model((images, labels)), strict=True):
        assert_allclose(part, expected, atol=1e-5)
    assert_allclose(
        model.predict(images, batch_size=4, steps=2, verbose=0), found[0][:8], atol=1e-5
    )


def test_arrays_are_fed_without_the_autotuner_and_a_dataset_keeps_it(model, images, monkeypatch):
    tuning, iterate = [], tf.data.Dataset.__iter__

    def noted(dataset):
        tuning.append(dataset.options().autotune.enabled)
        return iterate(dataset)

    monkeypatch.setattr(tf.data.Dataset, "__iter__", noted)
    model.predict(images, verbose=0)
    assert set(tuning) == {False}
    model.predict(tf.data.Dataset.from_tensors(images), verbose=0)
    assert tuning[-1] is None

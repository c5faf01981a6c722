import json
import shutil
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from capslib import evaluation, training
from capslib.capsules import squashing
from capslib.data import phantoms
from capslib.errors import InputError
from capslib.training import RECIPES, Augmentation, Run, loop

# This model has dropout and batch normalisation, so it has every kind of state.
SETTINGS = {"epochs": 3, "width": 0.125}


def train(xrays, out=None, **changes):
    return training.train("capsnet-maxpool", xrays, out=out, **SETTINGS | changes)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != ".lock"}


@pytest.fixture(scope="module")
def xrays():
    drawn = phantoms.dataset(24, train=150, val=32, test=32, opacity_strength=1.0)
    names = np.array(["=1+1.png", "NA", "007", *drawn.test.names[3:]])
    return replace(drawn, test=replace(drawn.test, names=names), origins={"kermany": "official"})


@pytest.fixture(scope="module")
def run(xrays, tmp_path_factory):
    return train(xrays, tmp_path_factory.mktemp("run"))


def test_the_folder_is_complete_and_consistent(run, xrays):
    assert list(run.history.epoch) == [1, 2, 3]
    assert run.history.val_auc[run.record["best_epoch"] - 1] == run.history.val_auc.max()
    assert run.record["data"]["fingerprint"] == xrays.fingerprint()
    assert run.record["device"] == training.device()
    assert run.record["threshold"] == run.model.threshold != 0.5
    for side, scores in run.scores.groupby("split"):
        assert_allclose(scores.score, run.model.score(xrays.splits[side].images), atol=1e-6)
        again = evaluation.metrics(scores.label, scores.score, run.model.threshold)
        assert json.loads(json.dumps(again)) == run.metrics[side]
    assert list(run.scores.query("split == 'test'").file[:3]) == ["'=1+1.png", "NA", "007"]


def test_the_best_epoch_is_kept_and_the_paper_decides_at_one_half(xrays):
    backwards = replace(xrays, val=replace(xrays.val, labels=1 - xrays.val.labels))
    run = train(backwards, recipe=replace(RECIPES["paper"], learning_rate=3e-3), epochs=5)
    assert run.record["best_epoch"] < 5
    assert run.metrics["val"]["auc"] == pytest.approx(run.history.val_auc.max())
    assert run.model.threshold == 0.5


def test_the_test_set_chooses_nothing_and_a_seed_repeats(run, xrays):
    other = train(replace(xrays, test=phantoms.dataset(24, seed=5, train=8, val=8, test=20).test))
    assert other.folder != run.folder
    assert other.metrics["val"] == run.metrics["val"]
    assert other.model.threshold == run.model.threshold


def test_an_audit_records_each_epochs_test_accuracy_and_changes_nothing(xrays):
    plain, audited = (train(xrays, recipe="paper", audit=audit) for audit in (False, True))
    assert "test_accuracy" not in plain.history
    assert audited.scores.equals(plain.scores)
    chosen = audited.history.set_index("epoch").test_accuracy[audited.record["best_epoch"]]
    assert chosen == pytest.approx(plain.metrics["test"]["accuracy"])


def test_a_broken_run_resumes_to_the_same_result(run, xrays, tmp_path, capsys):
    fit = keras.Model.fit

    def interrupted_in_the_second_epoch(*args, **kwargs):
        history = fit(*args, **kwargs)
        if (tmp_path / "checkpoint.npz").exists():
            raise KeyboardInterrupt
        return history

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(keras.Model, "fit", interrupted_in_the_second_epoch)
        train(xrays, tmp_path)
    with pytest.raises(InputError, match="unfinished"):
        Run(tmp_path)
    resumed = train(xrays, tmp_path)
    assert "after epoch 1" in capsys.readouterr().out
    assert_allclose(resumed.history.loss, run.history.loss, rtol=1e-6)
    assert_allclose(resumed.scores.score, run.scores.score, atol=1e-6)
    assert not (tmp_path / "checkpoint.npz").exists()


@pytest.mark.parametrize(("seconds", "expected"), [(0, [1, 2, 3]), (3600, [1, 3])])
def test_quick_epochs_share_a_checkpoint(seconds, expected, xrays, tmp_path, monkeypatch):
    stored, savez = [], np.savez

    def noted(*args, history):
        stored.append(len(json.loads(history)))
        savez(*args, history=history)

    monkeypatch.setattr(np, "savez", noted)
    monkeypatch.setattr(loop, "SAVE_EVERY", seconds)
    training.train("cnn", xrays, "paper", epochs=3, width=0.125, out=tmp_path)
    assert stored == expected


def test_a_finished_run_is_reused_and_says_so(run, xrays, capsys):
    before = contents(run.folder)
    train(xrays, run.folder, k=0.5, seed=np.int64(0))
    assert "Reusing" in capsys.readouterr().out
    assert contents(run.folder) == before


def test_a_finished_run_is_never_replaced_unasked(run, xrays, monkeypatch):
    before = contents(run.folder)
    for change in ({"k": 0.25}, {"seed": 1}, {"epochs": 4}, {"recipe": "paper"}):
        with pytest.raises(InputError, match="other settings"):
            train(xrays, run.folder, **change)
    with pytest.raises(InputError, match="other data"):
        train(xrays.capped(100, 32), run.folder)
    with pytest.raises(InputError, match="0 < k"):
        train(xrays, run.folder, k=7, overwrite=True)
    monkeypatch.setattr(squashing, "TINY", 1e-3)
    with pytest.raises(InputError, match="other code"):
        train(xrays, run.folder)
    assert contents(run.folder) == before


def test_overwrite_replaces_the_run_and_nothing_else(run, xrays, tmp_path):
    shutil.copytree(run.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "notes.txt").write_text("mine")
    assert len(train(xrays, tmp_path, epochs=1, overwrite=True).history) == 1
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_users_own_file_is_not_overwritten(xrays, tmp_path):
    (tmp_path / "model.keras").write_text("mine")
    with pytest.raises(InputError, match="not part of a run"):
        train(xrays, tmp_path)
    assert contents(tmp_path) == {"model.keras": b"mine"}


def test_a_loaded_model_trains_on(run, xrays):
    model = Run(run.folder).model
    before = model.get_weights()[0]
    model.fit(xrays.val.images, xrays.val.labels, verbose=0)
    assert not np.array_equal(model.get_weights()[0], before)


def test_a_run_of_format_1_opens_whole():
    run = Run(Path(__file__).parent / "format-1-run")  # escc, on synthetic images
    scores = run.scores.query("split == 'test'").score
    assert np.ptp(scores) > 0.02
    assert_allclose(run.model.score(np.load(run.folder / "test-images.npy")), scores, atol=1e-5)
    assert run.model.threshold == run.record["threshold"] != 0.5
    assert len(run.history) == run.record["settings"]["recipe"]["epochs"]
    assert run.report().shape == (5, 2)


def test_only_new_images_count_as_held_out(run, xrays):
    assert run.evaluate(xrays)["auc"] == pytest.approx(run.metrics["test"]["auc"])
    with pytest.raises(InputError, match="split the same patients differently"):
        run.evaluate(replace(xrays, origins={"kermany": "resplit"}))
    for side in (xrays.train, xrays.val):
        with pytest.raises(InputError, match="were used to train or choose"):
            run.evaluate(replace(xrays, test=side, origins={}))


def test_an_epoch_has_every_image_and_balanced_classes(xrays):
    images, labels, weights = loop.epoch_of(xrays.train, RECIPES["paper"], np.random.default_rng(0))
    assert len(images) == 160
    assert {image.tobytes() for image in images} == {i.tobytes() for i in xrays.train.images}
    assert (weights == 1).all()
    images, labels, weights = loop.epoch_of(xrays.val, RECIPES["course"], np.random.default_rng(0))
    assert weights[labels == 0].sum() == pytest.approx(weights[labels == 1].sum())
    assert images.dtype == np.uint8
    assert not {image.tobytes() for image in images} & {i.tobytes() for i in xrays.val.images}


def test_augmentation_moves_pixels_as_stated(xrays):
    still = Augmentation((1, 1), 1, 0, 0, gamma=1, sharpness=0, shading=0, noise=0, erase=0)
    rng = np.random.default_rng(0)
    assert np.array_equal(still(xrays.val.images, rng), xrays.val.images)
    square = np.zeros((1, 48, 48, 1), "uint8")
    square[0, 18:30, 18:30] = 255
    bright = replace(still, zoom=(2, 2))(square, rng)[0, ..., 0] > 127
    assert np.flatnonzero(bright[24]).tolist() == list(range(12, 36))


def test_bad_requests(xrays):
    for change, message in [({"recipe": "x"}, "paper, course"), ({"epochs": 0}, "1 or more")]:
        with pytest.raises(InputError, match=message):
            train(xrays, **change)
    with pytest.raises(InputError, match="both classes"):
        train(replace(xrays, val=xrays.val.take(np.flatnonzero(xrays.val.labels))))


@pytest.mark.slow
def test_s_cccapsule_learns_real_xrays_at_the_papers_size(gwcmc):
    assert training.train("s-cccapsule", gwcmc, "paper", epochs=3).metrics["val"]["auc"] >= 0.98

import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from capslib.data import phantoms
from capslib.errors import InputError

UPRIGHT = {"rotation": 0, "shift_x": 0, "shift_y": 0, "zoom": 1}
TINY = {"train": 20, "val": 10, "test": 10}


@pytest.fixture(scope="module")
def default():
    return phantoms.dataset()


def pixels(size=48, seed=0, **controls):
    return phantoms.draw(size, seed, **controls).image[..., 0].astype(float)


def flat(split):
    return split.images.reshape(len(split), -1) / 255 - 0.5


def linear_auc(train, test):
    model = LogisticRegression(max_iter=500).fit(flat(train), train.labels)
    return roc_auc_score(test.labels, model.decision_function(flat(test)))


def test_default_data_set(default):
    assert (default.name, default.title) == ("phantoms", "synthetic phantoms")
    for split, count in zip(default.splits.values(), (1200, 300, 300), strict=True):
        assert split.images.shape == (count, 48, 48, 1)
        assert split.images.dtype == np.uint8
        assert split.labels.mean() == pytest.approx(0.7)
        assert len(split.names) == len(split.meta) == count
        assert set(split.meta.opacity[split.labels == 0]) == {"none"}
        assert set(split.meta.opacity[split.labels == 1]) == set(phantoms.OPACITIES)
        assert not split.meta.marked.any()


def test_no_image_patient_or_name_repeats(default):
    splits = default.splits.values()
    assert len({image.tobytes() for split in splits for image in split.images}) == 1800
    assert len({patient for split in splits for patient in split.meta.patient}) == 1800
    assert len({name for split in splits for name in split.names}) == 1800


def test_a_split_does_not_depend_on_any_split_size(default):
    small = phantoms.dataset(train=7, val=2, test=5)
    for name, split in small.splits.items():
        np.testing.assert_array_equal(split.images, default.splits[name].images[: len(split)])
        assert set(split.labels) == {0, 1}


def test_the_seed_decides_the_pixels_in_any_process():
    code = (
        "import sys; from capslib.data import phantoms; "
        f"print(phantoms.dataset(seed=3, **{TINY}).fingerprint(), 'keras' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert printed == [phantoms.dataset(seed=3, **TINY).fingerprint(), "False"]
    assert printed[0] != phantoms.dataset(seed=4, **TINY).fingerprint()


def test_a_row_can_be_drawn_again(default):
    for row in range(5):
        again = phantoms.draw(seed=default.val.meta.seed[row], pneumonia=default.val.labels[row])
        np.testing.assert_array_equal(again.image, default.val.images[row])


def test_brightness_is_a_weak_classifier(default):
    assert roc_auc_score(default.train.labels, flat(default.train).mean(axis=1)) < 0.7


def test_a_linear_model_is_middling(default):
    assert 0.8 < linear_auc(default.train, default.test) < 0.94


@pytest.mark.parametrize("seed", range(4))
def test_every_size_shows_the_same_chest(seed):
    shrunk = pixels(192, seed, pneumonia=True).reshape(48, 4, 48, 4).mean(axis=(1, 3))
    assert np.abs(shrunk - pixels(48, seed, pneumonia=True)).mean() < 4


@pytest.mark.parametrize("seed", range(4))
def test_lungs_are_dark_and_the_heart_is_on_the_images_right(seed):
    phantom = phantoms.draw(seed=seed, **UPRIGHT)
    image, lungs = phantom.image[..., 0], phantom.lung_mask
    assert image[lungs > 0.9].mean() < 0.6 * image[:, 22:26].mean()
    assert lungs[24:34, 24:].sum() < 0.85 * lungs[24:34, :24].sum()


def test_pose_moves_the_picture_as_documented():
    upright = pixels(**UPRIGHT)
    turned = pixels(**UPRIGHT | {"rotation": 90})
    shifted = pixels(**UPRIGHT | {"shift_x": 0.25, "shift_y": 0.125})
    zoomed = pixels(96, **UPRIGHT | {"zoom": 0.5})
    # What is left is the film's grain, which does not move with the body.
    assert np.abs(turned - np.rot90(upright)).mean() < 4
    assert np.abs(shifted[6:, 12:] - upright[:-6, :-12]).mean() < 4
    assert np.abs(zoomed[24:72, 24:72] - upright).mean() < 4


def test_a_range_gives_each_image_its_own_value():
    rotations = phantoms.dataset(rotation=(10, 40), **TINY).train.meta.rotation
    assert rotations.between(10, 40).all()
    assert rotations.std() > 4


def test_fixing_controls_at_their_drawn_values_changes_nothing():
    free = phantoms.draw(seed=5, opacity="lobar")
    for name in (*UPRIGHT, "opacity_strength", "opacity_place"):
        fixed = phantoms.draw(seed=5, opacity="lobar", **{name: free.meta[name]})
        np.testing.assert_array_equal(fixed.image, free.image)


@pytest.mark.parametrize("kind", phantoms.OPACITIES)
def test_an_opacity_brightens_its_mask_and_nothing_else(kind):
    healthy = pixels()
    faded, mild, dense = (pixels(opacity=kind, opacity_strength=s) for s in (0, 0.5, 1))
    mask = phantoms.draw(opacity=kind).opacity_mask
    np.testing.assert_array_equal(faded, healthy)
    assert (dense >= mild).all() and (mild >= healthy).all()
    assert (dense - healthy)[mask > 0.5].mean() > 30
    assert (dense - healthy)[mask < 0.001].max() <= 1
    assert not phantoms.draw(opacity=kind, pneumonia=False).opacity_mask.any()


@pytest.mark.parametrize(("side", "half"), [("right", 0), ("left", 1)])
def test_a_lobar_opacity_is_where_it_was_put(side, half):
    masks = [
        phantoms.draw(opacity="lobar", opacity_place=f"{side} {level}", **UPRIGHT).opacity_mask
        for level in ("upper", "middle", "lower")
    ]
    rows, columns = np.transpose([ndimage.center_of_mass(mask) for mask in masks])
    assert (np.diff(rows) > 3).all()
    assert (columns // 24 == half).all()


@pytest.mark.parametrize(
    ("part", "offset", "untouched"),
    [
        ("heart", (0.15, 0), np.s_[:, :12]),
        ("right_lung", (0, -0.1), np.s_[:, 25:]),
        ("left_lung", (0, -0.1), np.s_[:, :23]),
        ("diaphragm", (0, -0.1), np.s_[:24]),
    ],
)
def test_a_part_moves_alone(part, offset, untouched):
    change = np.abs(pixels(**UPRIGHT, **{part: offset}) - pixels(**UPRIGHT))
    assert (change > 30).sum() > 20
    assert change[untouched].max() <= 1


def test_a_lung_takes_its_opacity_along():
    ill = {"opacity": "lobar", "opacity_place": "right upper", "heart": (1, 1), **UPRIGHT}
    before = ndimage.center_of_mass(phantoms.draw(**ill).opacity_mask)
    after = ndimage.center_of_mass(phantoms.draw(right_lung=(0.25, 0.125), **ill).opacity_mask)
    np.testing.assert_allclose(np.subtract(after, before), (6, 12), atol=0.2)


def test_scrambling_changes_every_image_and_no_label():
    plain, scrambled = (phantoms.dataset(scramble=s, **TINY).train for s in (0, 1))
    assert np.abs(flat(plain) - flat(scrambled)).mean(axis=1).min() > 0.03
    np.testing.assert_array_equal(plain.labels, scrambled.labels)


def test_a_mark_changes_only_its_corner():
    change = pixels(mark_strength=1, mark_tie=-1) - pixels()
    assert change[:9, :9].max() > 80
    change[:9, :9] = 0
    assert not change.any()


@pytest.mark.parametrize(("tie", "normal", "ill"), [(1, 0, 1), (0, 0.5, 0.5), (-0.6, 0.8, 0.2)])
def test_mark_tie_sets_who_is_marked(tie, normal, ill):
    split = phantoms.dataset(8, mark_strength=1, mark_tie=tie, **TINY | {"train": 600}).train
    shares = split.meta.marked.groupby(split.labels).mean()
    np.testing.assert_allclose(shares, (normal, ill), atol=0.1)


def test_a_tied_mark_is_a_shortcut():
    tied = phantoms.dataset(train=300, val=2, test=100, mark_strength=1, mark_tie=1)
    opposite = phantoms.dataset(train=2, val=2, test=100, mark_strength=1, mark_tie=-1)
    assert linear_auc(tied.train, tied.test) > 0.99
    assert linear_auc(tied.train, opposite.test) < 0.3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("end", [-1, 1])
def test_extreme_controls_still_draw(end):
    parts = dict.fromkeys(phantoms.PARTS, (end, end))
    pose = {"rotation": 135 * end, "shift_x": 0.5 * end, "shift_y": 0.5 * end, "zoom": 2.0**end}
    assert pixels(9, pneumonia=True, scramble=1, **parts, **pose).std() > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rotate": 5}, "one of rotation, shift_x"),
        ({"opacity": "viral"}, "any, lobar, diffuse"),
        ({"opacity_place": "top"}, "right upper"),
        ({"zoom": 0}, "from 0.5 to 2"),
        ({"rotation": (10, -10)}, "rotation must"),
        ({"rotation": "10"}, "rotation must"),
        ({"shift_x": float("nan")}, "shift_x must"),
        ({"mark_tie": (0, 0.5, 1)}, "mark_tie must"),
        ({"heart": 0.2}, r"\(x, y\) pair"),
        ({"size": 4}, "8 or more"),
        ({"seed": -1}, "seed must"),
    ],
)
@pytest.mark.parametrize("function", [phantoms.draw, phantoms.dataset])
def test_bad_input_says_what_is_allowed(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(**arguments)


def test_bad_counts_and_labels():
    with pytest.raises(InputError, match="val must"):
        phantoms.dataset(val=0)
    with pytest.raises(InputError, match="pneumonia must"):
        phantoms.draw(pneumonia="yes")
